// Package schedule decides which tokens go into each decode step, and what stays in the cache. It
// knows the model only as a Backend.
package schedule

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// The reasons for which a job is not run.
var (
	ErrQueueFull = errors.New("the queue is full")
	ErrTooLarge  = errors.New("the job can never fit the cache")
	ErrStopped   = errors.New("the scheduler has stopped")
)

// Limits sizes a Scheduler.
type Limits struct {
	// Cells is the size of the cache. A job starts only when the most that it may need is set aside,
	// so none fails halfway for want of room.
	Cells int
	// Lanes is how many branches run at once.
	Lanes int
	// SequenceIDs is how many sequences the backend tells apart, at least twice Lanes. Those that
	// running jobs leave over name cached prefixes.
	SequenceIDs int
	// BatchTokens is the most tokens in a step, at least Lanes. Longer steps read prompts faster, and
	// make running replies wait longer for each token meanwhile.
	BatchTokens int
	// Queue is how many jobs may wait for their start.
	Queue int
	// Encoder is set for a model that keeps no cache, takes each input whole in one step, and gives
	// its output at the first token.
	Encoder bool
}

// Scheduler runs jobs in shared batches, starting them in order of arrival.
type Scheduler struct {
	backend Backend
	limits  Limits
	wake    chan struct{}

	// Only Run's goroutine touches these.
	cache  *cache
	active []*task

	mu      sync.Mutex
	queue   []*task
	stopped bool
	// pending counts queued and active tasks; progress is when they last got further.
	pending  int
	progress time.Time
}

// New returns a scheduler. Jobs wait until Run is called.
func New(backend Backend, limits Limits) *Scheduler {
	return &Scheduler{
		backend: backend,
		limits:  limits,
		wake:    make(chan struct{}, 1),
		cache:   newCache(backend, limits.Cells, limits.SequenceIDs),
	}
}

// Do runs a job and returns once its branches will not be called again. When ctx ends, a queued job
// leaves at once and a running one after the present step.
func (s *Scheduler) Do(ctx context.Context, job Job) (Usage, error) {
	if len(job.Prefix)+job.BranchCells > s.limits.Cells || s.limits.Encoder && job.BranchCells > s.limits.BatchTokens {
		return Usage{}, ErrTooLarge
	}
	t := &task{Job: job, ctx: ctx, done: make(chan struct{})}
	if err := s.enqueue(t); err != nil {
		return Usage{}, err
	}
	defer context.AfterFunc(ctx, func() { s.withdraw(t) })()
	<-t.done
	return t.usage, t.err
}

// Run decodes until ctx ends, and then fails the jobs that are left.
func (s *Scheduler) Run(ctx context.Context) {
	defer s.stop()
	for ctx.Err() == nil {
		s.retire()
		s.admit()
		if len(s.active) > 0 {
			s.step()
			continue
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

// Pending returns the number of jobs that are queued or running.
func (s *Scheduler) Pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending
}

// Stalled returns how long pending work has made no progress, or 0 when there is none.
func (s *Scheduler) Stalled() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == 0 {
		return 0
	}
	return min(time.Since(s.progress), time.Since(s.backend.LastProgress()))
}

func (s *Scheduler) enqueue(t *task) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return ErrStopped
	}
	if len(s.queue) >= s.limits.Queue {
		return ErrQueueFull
	}
	if s.pending == 0 {
		s.progress = time.Now()
	}
	s.pending++
	s.queue = append(s.queue, t)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return nil
}

func (s *Scheduler) withdraw(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.queue, t); i >= 0 {
		s.queue = slices.Delete(s.queue, i, i+1)
		t.err = t.ctx.Err()
		s.finishLocked(t)
	}
}

func (s *Scheduler) finishLocked(t *task) {
	s.pending--
	close(t.done)
}

// retire ends the tasks that are done, failed or canceled. Their prefixes stay in the cache.
func (s *Scheduler) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress = time.Now()
	s.active = slices.DeleteFunc(s.active, func(t *task) bool {
		if t.err == nil && t.unfinished() > 0 {
			t.err = t.ctx.Err()
			if t.err == nil {
				return false
			}
		}
		for _, branch := range t.running {
			s.closeStrand(t, branch)
		}
		if t.root != nil && s.limits.Encoder {
			s.cache.drop(t.root)
		} else if t.root != nil {
			s.cache.keep(t.root)
		}
		s.finishLocked(t)
		return true
	})
}

// admit hands free lanes and cells to the oldest tasks first. A task starts with as few as one lane,
// and no younger one starts until it has all that it can use.
func (s *Scheduler) admit() {
	lanes, cells := s.limits.Lanes, s.limits.Cells
	for _, t := range s.active {
		t.lanes = min(t.lanes, t.unfinished())
		lanes -= t.lanes
		cells -= len(t.Prefix) + t.lanes*t.BranchCells
	}
	widen := func(t *task) (satisfied bool) {
		for t.lanes < t.unfinished() && lanes > 0 && cells >= t.BranchCells {
			t.lanes++
			lanes, cells = lanes-1, cells-t.BranchCells
		}
		return t.lanes == t.unfinished()
	}
	for _, t := range s.active {
		if !widen(t) {
			return
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		t := s.queue[0]
		if lanes == 0 || cells < len(t.Prefix)+t.BranchCells {
			return
		}
		s.queue, s.active = slices.Delete(s.queue, 0, 1), append(s.active, t)
		cells -= len(t.Prefix)
		if !widen(t) {
			return
		}
	}
}

func (s *Scheduler) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for _, t := range slices.Concat(s.active, s.queue) {
		if t.err == nil && t.unfinished() > 0 {
			t.err = ErrStopped
		}
		s.finishLocked(t)
	}
	s.active, s.queue = nil, nil
}
