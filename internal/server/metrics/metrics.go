// Package metrics counts what a server does, for Prometheus. No label holds text that a caller chose,
// so their number is bounded and none can carry a secret.
package metrics

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/version"
)

// Metrics holds the counts of one process.
type Metrics struct {
	registry *prometheus.Registry

	requests, fields, replies, tokens, votes   *prometheus.CounterVec
	requestSeconds, stageSeconds, replySeconds *prometheus.HistogramVec
	subscriptions, websockets                  prometheus.Gauge
}

// New returns Metrics with nothing counted.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("tiltyard_", registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, least, most float64, labels ...string) *prometheus.HistogramVec {
		var buckets []float64
		for _, bound := range []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800, 3600} {
			if bound >= least && bound <= most {
				buckets = append(buckets, bound)
			}
		}
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	factory.NewGauge(prometheus.GaugeOpts{Name: "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.String()}}).Set(1)

	return &Metrics{
		registry:       registry,
		requests:       counter("http_requests_total", "HTTP requests that have ended.", "route", "status"),
		requestSeconds: seconds("http_request_seconds", "The time of a request, streams left out.", .001, 60, "route"),
		fields:         counter("graphql_operations_total", "GraphQL operations, once for each root field that they have.", "type", "field"),
		subscriptions:  factory.NewGauge(prometheus.GaugeOpts{Name: "subscriptions", Help: "Open subscriptions."}),
		websockets:     factory.NewGauge(prometheus.GaugeOpts{Name: "websockets", Help: "Open websockets."}),
		stageSeconds:   seconds("stage_seconds", "The time of a stage that has ended.", .1, 3600, "kind", "stage", "status"),
		replies:        counter("replies_total", "Replies to chats, battles and stress checks, by OK or the error code.", "kind", "result"),
		replySeconds:   seconds("reply_seconds", "The time of such a reply that succeeded.", .025, 180, "kind"),
		tokens:         counter("reply_tokens_total", "The tokens of their prompts and of their texts.", "direction"),
		votes:          counter("votes_total", "Votes that have been stored.", "outcome", "rated"),
	}
}

// Handler serves the metrics. What cannot be read at present is left out, and logged.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	})
}

// Route makes a route's series exist before its first request.
func (m *Metrics) Route(route string) { m.requestSeconds.WithLabelValues(route) }

// Request counts a request that has ended.
func (m *Metrics) Request(route string, status int, took time.Duration, stream bool) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	if !stream {
		m.requestSeconds.WithLabelValues(route).Observe(took.Seconds())
	}
}

// Operation counts a valid GraphQL operation. A subscription is open until end is called.
func (m *Metrics) Operation(kind string, fields []string) (end func()) {
	for _, field := range slices.Compact(slices.Sorted(slices.Values(fields))) {
		m.fields.WithLabelValues(kind, field).Inc()
	}
	if kind != "subscription" {
		return func() {}
	}
	m.subscriptions.Inc()
	return m.subscriptions.Dec
}

// Websocket counts a websocket as open until end is called.
func (m *Metrics) Websocket() (end func()) {
	m.websockets.Inc()
	return m.websockets.Dec
}

// Stage counts a stage that has ended.
func (m *Metrics) Stage(kind pipelinerun.Kind, stage record.Stage) {
	var seconds float64
	if stage.Seconds != nil {
		seconds = *stage.Seconds
	}
	m.stageSeconds.WithLabelValues(string(kind), string(stage.Name), string(stage.Status)).Observe(seconds)
}

// Reply counts an attempt at a live reply.
func (m *Metrics) Reply(speaker *ent.Submission, reply *chat.Reply, err error) {
	result := fault.Internal
	switch f := fault.As(err); {
	case err == nil:
		result = "OK"
		m.replySeconds.WithLabelValues(string(speaker.Kind)).Observe(reply.Seconds)
		m.tokens.WithLabelValues("input").Add(float64(max(0, reply.InputTokens)))
		m.tokens.WithLabelValues("output").Add(float64(max(0, reply.OutputTokens)))
	case f != nil:
		result = f.Code
	case errors.Is(err, context.Canceled):
		result = fault.Canceled
	}
	m.replies.WithLabelValues(string(speaker.Kind), string(result)).Inc()
}

// Vote counts a vote that has been stored.
func (m *Metrics) Vote(outcome string, rated bool) {
	m.votes.WithLabelValues(outcome, strconv.FormatBool(rated)).Inc()
}
