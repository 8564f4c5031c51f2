package run

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
)

// ErrLost means that the run was canceled or has gone to another worker.
var ErrLost = errors.New("the run is no longer this worker's")

// progressInterval is the least time between two progress events of a run.
const progressInterval = 250 * time.Millisecond

// Lease is a worker's sole right to write to a run.
//
// Its methods are safe for concurrent use. Every write compares the run's fencing number inside its
// transaction, so after a cancel or a takeover each one fails with ErrLost and stores nothing. A stage's
// progress is stored in the order of its reports, of which only the newest is kept while they wait.
type Lease struct {
	// Run is the run as it stood when the lease was taken.
	Run *ent.PipelineRun

	service *Service
	// writing keeps progress in order: it is held from taking a report until it is stored.
	writing sync.Mutex
	mu      sync.Mutex
	// pending holds each stage's newest unwritten progress, the longest waiting first.
	pending []report
}

type report struct {
	stage    record.StageName
	progress record.Progress
}

// Claim takes the lease that a job offers. It returns ErrLost for a job that is out of date.
func (s *Service) Claim(ctx context.Context, args Args) (*Lease, error) {
	return store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*Lease, error) {
		j, err := openJournal(ctx, tx, args.RunID)
		if err != nil {
			return nil, err
		}
		if j.Run.Fence != args.Fence {
			return nil, ErrLost
		}
		j.Run.Fence++
		j.Run.Leased, j.Run.DueAt = true, new(time.Now().Add(s.config.Lease))
		j.start()
		return &Lease{Run: j.Run, service: s}, j.save(ctx)
	})
}

// Write runs fn in a transaction if the lease still holds, and renews it. Progress that has been
// reported is written first.
func (l *Lease) Write(ctx context.Context, fn func(context.Context, *store.Tx, *Journal) error) error {
	return l.write(ctx, len(l.Run.Stages), fn)
}

func (l *Lease) write(ctx context.Context, reports int, fn func(context.Context, *store.Tx, *Journal) error) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	var j *Journal
	err := l.service.db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		j, err = openJournal(ctx, tx, l.Run.ID)
		if err != nil {
			return err
		}
		if j.Run.Fence != l.Run.Fence {
			return ErrLost
		}
		j.Run.DueAt = new(time.Now().Add(l.service.config.Lease))
		for _, r := range l.take(reports) {
			if Stage(j.Run, r.stage).Status == record.StageRunning {
				j.progress(r.stage, r.progress)
			}
		}
		if fn != nil {
			if err := fn(ctx, tx, j); err != nil {
				return err
			}
		}
		return j.save(ctx)
	})
	if err != nil {
		return err
	}
	l.service.announce(ctx, j)
	return nil
}

// announce tells the log and the metrics what a committed transaction has ended.
func (s *Service) announce(ctx context.Context, j *Journal) {
	for _, stage := range j.ended {
		slog.InfoContext(ctx, "a stage has ended", "run", j.Run.ID, "stage", stage.Name, "status", stage.Status)
		if s.config.OnStage != nil {
			s.config.OnStage(j.Run.Kind, stage)
		}
	}
}

// Release gives the run back, to be taken up again after the delay. note may record why.
func (l *Lease) Release(ctx context.Context, delay time.Duration, note func(*Journal)) error {
	return l.Write(ctx, func(ctx context.Context, _ *store.Tx, j *Journal) error {
		note(j)
		return l.service.enqueue(ctx, j, delay)
	})
}

// Progress reports how far a stage has come. It never blocks, and may be called at any rate.
func (l *Lease) Progress(stage record.StageName, done, total int64, unit string) {
	r := report{stage, record.Progress{Done: float64(done), Total: float64(total), Unit: unit}}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.pending, func(p report) bool { return p.stage == stage }); i >= 0 {
		l.pending[i] = r
	} else {
		l.pending = append(l.pending, r)
	}
}

func (l *Lease) take(n int) []report {
	l.mu.Lock()
	defer l.mu.Unlock()
	n = min(n, len(l.pending))
	taken := slices.Clone(l.pending[:n])
	l.pending = slices.Delete(l.pending, 0, n)
	return taken
}

func (l *Lease) hasProgress() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.pending) > 0
}

// Keep renews the lease and writes progress until stop is called. The context that it returns is
// canceled, with the cause ErrLost, as soon as the lease is gone.
func (l *Lease) Keep(ctx context.Context) (held context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	ended, stopListening := l.service.db.Listen(endTopic(l.Run.ID))
	var keeper sync.WaitGroup
	keeper.Go(func() {
		defer stopListening()
		recovery.Loop(ctx, "renew a lease", func() { l.renew(ctx, ended, cancel) })
	})
	return ctx, func() {
		cancel(nil)
		keeper.Wait()
	}
}

func (l *Lease) renew(ctx context.Context, ended <-chan struct{}, lose context.CancelCauseFunc) {
	heartbeat, reports := time.NewTicker(l.service.config.Lease/3), time.NewTicker(progressInterval)
	defer heartbeat.Stop()
	defer reports.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ended:
		case <-heartbeat.C:
		case <-reports.C:
			if !l.hasProgress() {
				continue
			}
		}
		if err := l.write(ctx, 1, nil); errors.Is(err, ErrLost) {
			lose(err)
		} else if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "renewing a lease failed", "run", l.Run.ID, "error", err)
		}
	}
}
