// Package app holds a server's settings, and wires its parts together in one place.
package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/blob/s3"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/fleet/upload"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/model/basecache"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/server"
	"github.com/tiltyard/tiltyard/internal/server/metrics"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/usage"
	"github.com/tiltyard/tiltyard/internal/webhook"
	"github.com/tiltyard/tiltyard/jobs"
	"github.com/tiltyard/tiltyard/resolvers"
)

// App is a server that listens and has everything open.
type App struct {
	// URL is where it answers.
	URL      string
	AdminKey string
	Services resolvers.Services

	config   Config
	data     *dataFolder
	scratch  string
	onGPU    bool
	listener net.Listener
	workers  *jobs.Workers
	metrics  *metrics.Metrics
	closers  []func() error

	secretKey string
	// measurements holds the one chat judge, which comparisons share with what it has learned of its server.
	measurements jobs.Measurements
	// bucket is nil while artifacts are in the data folder.
	bucket *s3.Store
	// joined is set when an earlier process has set up the PostgreSQL database.
	joined bool
}

// Open makes a server ready to Run. The caller must Close it.
func Open(ctx context.Context, config Config) (*App, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	a := &App{config: config, metrics: metrics.New()}
	for _, step := range []func(context.Context) error{a.listen, a.openData, a.warnOfUnreadableSecrets, a.openFleet, a.wireServices, a.wireArena, a.wireWorkers} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// queueHeadStart is how long requests wait for the job queue to start, so that they do not slow it.
const queueHeadStart = 5 * time.Second

// lastFlushTimeout is how long a server that stops waits for a connection to store its last usage.
const lastFlushTimeout = 5 * time.Second

// Run answers requests and carries out runs until the context ends, and then drains.
func (a *App) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	keepRunning := func(task string, fn func()) {
		group.Go(func() error {
			recovery.Loop(ctx, task, fn)
			return nil
		})
	}
	http := a.config.HTTP.server()
	http.BoardInterval, http.ProbesOnly = a.config.Arena.BoardInterval, a.config.Cluster.Role == "worker"
	if a.config.Cluster.Role != "api" {
		started, monitor := make(chan struct{}), a.healthMonitor()
		a.workers.OnStart, http.QueueStarted = func() { close(started) }, started
		group.Go(func() error { return a.workers.Run(ctx) }) // River and the workers recover from their own panics.
		keepRunning("check health", func() { monitor.Run(ctx, a.config.Runs.SweepInterval) })
		select {
		case <-started:
		case <-time.After(queueHeadStart):
		case <-ctx.Done():
		}
	}
	keepRunning("store usage", func() { a.Services.Usage.Run(ctx, a.config.Runs.SweepInterval) })
	keepRunning("free undeployed engines", func() { a.freeUndeployed(ctx) })
	group.Go(func() error { return server.New(a.Services, a.metrics, http).Serve(ctx, a.listener) }) // Each request recovers from its own panic.
	return group.Wait()
}

// Close stops the engines and closes the database.
func (a *App) Close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (a *App) onClose(closer func() error) { a.closers = append(a.closers, closer) }

func (a *App) listen(ctx context.Context) (err error) {
	a.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", a.config.Listen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	a.URL = "http://" + a.listener.Addr().String()
	a.onClose(func() error {
		_ = a.listener.Close() // Serving closes it too.
		return nil
	})
	return nil
}

func (a *App) openData(ctx context.Context) (err error) {
	a.data, err = lockDataFolder(ctx, a.config.Data)
	if err != nil {
		return err
	}
	a.onClose(a.data.lock.Unlock)
	a.scratch, err = a.data.emptyScratch()
	if err != nil {
		return fmt.Errorf("empty the scratch folder: %w", err)
	}
	if a.config.Cluster.Database != "" {
		return a.openPostgres(ctx)
	}
	a.Services.DB, err = store.OpenSQLite(ctx, a.data.join(DatabaseFile))
	if err != nil {
		return err
	}
	a.onClose(a.Services.DB.Close)
	return a.openSecretKey(ctx)
}

func (a *App) openFleet(ctx context.Context) (err error) {
	models, engines := a.config.Models, a.config.Engines
	config := fleet.Config{
		Scratch: a.scratch, ContextTokens: engines.EngineContext, Sequences: engines.EngineSequences,
		BuildThreads: models.BuildThreads, Limits: models.limits(),
	}
	config.Bases, err = basecache.Open(a.data.join(basesFolder), int64(models.BaseCacheSize))
	if err != nil {
		return err
	}
	config.Blobs, err = a.openArtifacts(ctx)
	if err != nil {
		return fmt.Errorf("open the artifact store: %w", err)
	}
	a.Services.Uploads = upload.New(a.Services.DB, a.config.Uploads.service(config.Blobs))
	config.Hub, err = models.hub(a.Services.Uploads)
	if err != nil {
		return err
	}
	if a.config.Runtime == "kserve" {
		if err := a.openKServe(ctx, &config); err != nil {
			return err
		}
	}
	if a.config.Runtime == "local" {
		runtime, err := engines.local(ctx, config.Blobs)
		if err != nil {
			return fmt.Errorf("set up the local runtime: %w", err)
		}
		a.onClose(func() error {
			runtime.Close()
			return nil
		})
		config.Runtime, config.StartTokenizer = runtime, runtime.Tokenizer
		a.Services.Devices, a.onGPU = runtime.Devices, runtime.Vendor() != ""
		config.VendorScheme = a.config.Submissions.schemeOf(runtime.Vendor())
	}
	a.Services.Fleet = fleet.New(a.Services.DB, config)
	return nil
}

func (a *App) queues() map[run.Queue]int {
	r := a.config.Runs
	return map[run.Queue]int{run.QueueBuild: r.BuildWorkers, run.QueueMeasure: r.MeasureWorkers, run.QueueCompare: r.CompareWorkers, run.QueueTrain: 1, run.QueueTeardown: 2}
}

func (a *App) wireServices(ctx context.Context) error {
	s, c := &a.Services, a.config
	vault, err := auth.NewVault(a.secretKey)
	if err != nil {
		return fmt.Errorf("use the secret key: %w", err)
	}
	s.MaxPage, s.Auth = c.HTTP.MaxPage, auth.New(s.DB)
	a.AdminKey, err = a.openAdminKey(ctx)
	if err != nil {
		return err
	}
	s.Runs = run.New(s.DB, run.Config{Lease: c.Runs.Lease, Workers: a.queues(), OnStage: a.metrics.Stage})
	s.Webhooks, s.Usage = webhook.New(s.DB, vault), usage.New(s.DB)
	a.onClose(func() error {
		// By now the requests have drained and the workers have stopped.
		ctx, cancel := context.WithTimeout(context.Background(), lastFlushTimeout)
		defer cancel()
		logging.Failure(ctx, "storing the last usage failed", s.Usage.Flush(ctx))
		return nil
	})
	if err := a.wireCallers(ctx, a.secretKey); err != nil {
		return err
	}
	s.Chat = chat.New(s.DB, s.Fleet, vault, chat.Config{
		Timeout: c.Engines.ReplyTimeout, Limits: c.HTTP.conversation(), SharedProcessor: c.Runtime == "local" && !a.onGPU,
		MaxReplies: c.HTTP.MaxReplies, OnReply: a.metrics.Reply, OnUsage: s.Usage.Record,
	})
	a.metrics.Watch(s.DB, s.Devices)
	a.measurements, err = c.measurements(a.onGPU)
	if err != nil {
		return err
	}
	s.Submissions = submission.New(s.DB, s.Runs, s.Fleet, vault, c.submissions(a.measurements.Scorer().Methods()))
	return nil
}

func (a *App) wireWorkers(ctx context.Context) error {
	s := a.Services
	a.workers = &jobs.Workers{
		DB: s.DB, Runs: s.Runs, Fleet: s.Fleet, Chat: s.Chat, Submissions: s.Submissions, Arena: s.Arena, Logs: s.Logs, Comparisons: s.Comparisons,
		Training: s.Training, Uploads: s.Uploads, Measurements: a.measurements, Queues: a.queues(), SweepInterval: a.config.Runs.SweepInterval,
		Webhooks: s.Webhooks,
	}
	if s.DB.Shared() {
		return nil
	}
	// The lock on the data folder shows that no worker of an earlier start is alive.
	if err := s.Runs.Recover(ctx); err != nil {
		return err
	}
	return s.Webhooks.Recover(ctx)
}
