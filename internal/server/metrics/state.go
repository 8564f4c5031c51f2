package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// scrapeTimeout is within Prometheus's default of 10 s.
const scrapeTimeout = 5 * time.Second

var (
	queueRuns      = prometheus.NewDesc("tiltyard_queue_runs", "Unfinished runs.", []string{"queue", "status"}, nil)
	queueWait      = prometheus.NewDesc("tiltyard_queue_oldest_seconds", "The age of the oldest run that no worker has taken.", []string{"queue"}, nil)
	submissions    = prometheus.NewDesc("tiltyard_submissions", "Submissions.", []string{"status"}, nil)
	deviceMemory   = prometheus.NewDesc("tiltyard_device_memory_bytes", "A device's memory: total, free, reserved or available.", []string{"device", "name", "part"}, nil)
	deviceEngines  = prometheus.NewDesc("tiltyard_device_engines", "The engines on a device.", []string{"device", "name"}, nil)
	deviceRequests = prometheus.NewDesc("tiltyard_device_requests", "The requests that are using them.", []string{"device", "name"}, nil)
)

// state is read at each scrape.
type state struct {
	db      *store.DB
	devices func(context.Context) []local.DeviceUse
}

// Watch adds the queues, the submissions and the devices. devices may be nil.
func (m *Metrics) Watch(db *store.DB, devices func(context.Context) []local.DeviceUse) {
	m.registry.MustRegister(state{db, devices})
}

func (state) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{queueRuns, queueWait, submissions, deviceMemory, deviceEngines, deviceRequests} {
		out <- desc
	}
}

type gauges func(desc *prometheus.Desc, value float64, labels ...string)

func (s state) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(viewer.System(context.Background()), scrapeTimeout)
	defer cancel()
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	if s.devices != nil {
		readDevices(s.devices(ctx), set)
	}
	if err := errors.Join(s.readQueues(ctx, set), s.readSubmissions(ctx, set)); err != nil {
		out <- prometheus.NewInvalidMetric(queueRuns, err)
	}
}

func (s state) readQueues(ctx context.Context, set gauges) error {
	runs, err := s.db.Read.PipelineRun.Query().Where(run.Unfinished()).
		Select(pipelinerun.FieldKind, pipelinerun.FieldStatus, pipelinerun.FieldCreatedAt).All(ctx)
	if err != nil {
		return err
	}
	for _, queue := range run.Queues() {
		var queued, running, oldest float64
		for _, r := range runs {
			switch {
			case run.QueueOf(r.Kind) != queue:
			case r.Status == pipelinerun.StatusQUEUED:
				queued, oldest = queued+1, max(oldest, time.Since(r.CreatedAt).Seconds())
			default:
				running++
			}
		}
		set(queueRuns, queued, string(queue), string(pipelinerun.StatusQUEUED))
		set(queueRuns, running, string(queue), string(pipelinerun.StatusRUNNING))
		set(queueWait, oldest, string(queue))
	}
	return nil
}

func (s state) readSubmissions(ctx context.Context, set gauges) error {
	var counts []struct {
		Status string `json:"status"`
		Count  int    `json:"count"`
	}
	err := s.db.Read.Submission.Query().GroupBy(submission.FieldStatus).Aggregate(ent.Count()).Scan(ctx, &counts)
	for _, c := range counts {
		set(submissions, float64(c.Count), c.Status)
	}
	return err
}

func readDevices(devices []local.DeviceUse, set gauges) {
	for _, d := range devices {
		for part, bytes := range map[string]int64{"total": d.Total, "free": d.Free, "reserved": d.Reserved, "available": d.Available} {
			set(deviceMemory, float64(bytes), d.ID, d.Name, part)
		}
		requests := 0
		for _, engine := range d.Engines {
			requests += engine.Requests
		}
		set(deviceEngines, float64(len(d.Engines)), d.ID, d.Name)
		set(deviceRequests, float64(requests), d.ID, d.Name)
	}
}
