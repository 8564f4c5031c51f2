// Package counter turns recorded votes into counts: those behind the ratings, each submission's counters, the
// evidence for retirement and the experiments. It also recounts when a voter is voided or restored.
package counter

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/backfill"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/arena/retirement"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
)

const (
	// maxWait is how long readers wait for a counter that is held up. After that they read the counts as they are.
	maxWait = 5 * time.Second
	// pollEvery is how soon a batch that failed, or the votes of a replica that died, are made up for.
	pollEvery = 2 * time.Second
	// pause follows a batch unless a reader or a recount waits. Under load it makes batches large, and their commits few.
	pause = 100 * time.Millisecond
)

// Counter is the loop that counts. Every process runs one, and any of them may count any vote.
//
// What is left to do is in the tables. Each batch does a bounded part of it in one transaction under the write
// lock, and crosses that part off in the same transaction. A vote therefore counts once, whatever crashes and
// however many processes count. A batch that fails or panics changes nothing, and is tried again.
//
// Its methods may be called from any goroutine. Await covers the calls of Request in this process only.
type Counter struct {
	db          *store.DB
	boards      *board.Cache
	retirements *retirement.Service
	experiments *experiment.Service
	// wake starts a batch, and hurry ends the pause before it.
	wake, hurry chan struct{}

	mu sync.Mutex
	// serving is the request that the loop works on, and waiting the one that came since. Either may be nil.
	serving, waiting *request
}

// A request is done when the votes that were recorded before it have been counted, or counting has failed.
type request struct {
	at   time.Time
	done chan struct{}
}

// New returns a Counter that, once it runs, first counts what an earlier process has left.
func New(db *store.DB, boards *board.Cache, retirements *retirement.Service, experiments *experiment.Service) *Counter {
	c := &Counter{db: db, boards: boards, retirements: retirements, experiments: experiments, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1)}
	c.Request()
	return c
}

// Request has the loop count what has been committed so far.
func (c *Counter) Request() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		c.waiting = &request{at: time.Now(), done: make(chan struct{})}
	}
	signal(c.wake)
}

// Await returns when every earlier Request is done, or the oldest that is not has waited for maxWait.
func (c *Counter) Await(ctx context.Context) {
	c.mu.Lock()
	oldest, newest := cmp.Or(c.serving, c.waiting), cmp.Or(c.waiting, c.serving)
	if c.waiting != nil {
		signal(c.hurry)
	}
	c.mu.Unlock()
	if newest == nil {
		return
	}
	select {
	case <-newest.done:
	case <-time.After(time.Until(oldest.at.Add(maxWait))):
	case <-ctx.Done():
	}
}

func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// Run counts until the context ends. The context must see every row.
func (c *Counter) Run(ctx context.Context) {
	defer c.serve(func() {})
	for c.awaitWork(ctx) {
		c.serve(func() { c.countAll(ctx) })
		select {
		case <-time.After(pause):
		case <-c.hurry:
		case <-ctx.Done():
		}
	}
}

// awaitWork reports false once the context has ended.
func (c *Counter) awaitWork(ctx context.Context) bool {
	for {
		select {
		case <-c.wake:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(pollEvery):
		}
		// Looking first spares an idle arena the write lock.
		found, err := hasWork(ctx, c.db.Read)
		logging.Failure(ctx, "counting votes failed, and will be tried again", err)
		if found {
			return true
		}
	}
}

// serve does the work for the waiting request, if there is one, and then releases its readers.
func (c *Counter) serve(work func()) {
	c.mu.Lock()
	c.serving, c.waiting = c.waiting, nil
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.serving != nil {
			close(c.serving.done)
		}
		c.serving = nil
	}()
	work()
}

// countAll goes on until it has caught up with the votes. Recounts and the backfill may be left for later batches.
func (c *Counter) countAll(ctx context.Context) {
	for {
		var b *batch
		err := recovery.Call(func() (err error) {
			b, err = c.runBatch(ctx)
			return err
		})
		if err != nil {
			logging.Failure(ctx, "counting votes failed, and will be tried again", err)
			return
		}
		if b.moreUpkeep {
			signal(c.wake)
			signal(c.hurry)
		}
		if !b.moreVotes {
			return
		}
	}
}

func (c *Counter) runBatch(ctx context.Context) (*batch, error) {
	ratings, err := c.boards.Last(ctx)
	if err != nil {
		return nil, err
	}
	return store.Transact(ctx, c.db, func(ctx context.Context, tx *store.Tx) (*batch, error) {
		b := &batch{tx: tx, dialect: c.db.Dialect(), retirements: c.retirements, experiments: c.experiments, ratings: ratings}
		return b, b.run(ctx)
	})
}

func hasWork(ctx context.Context, client *ent.Client) (bool, error) {
	for _, exist := range []func(context.Context) (bool, error){client.UncountedVote.Query().Exist, client.Recount.Query().Exist} {
		found, err := exist(ctx)
		if err != nil || found {
			return found, err
		}
	}
	backfilled, err := client.Backfill.Query().Where(backfill.Done(true)).Exist(ctx)
	return err == nil && !backfilled, err
}
