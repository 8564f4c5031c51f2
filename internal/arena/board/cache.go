package board

import (
	"context"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// lookEvery is how soon a fit that failed, or a part of a board that lags, is made up for.
const lookEvery = 5 * time.Second

// Cache keeps this process's Board up to date. Any goroutine may call its methods.
//
// One goroutine does all the fitting. It wakes when the ledger or a submission changes, and rests between fits
// unless a reader waits. A Board never changes, and a later call never returns an older one. Fresh returns a board
// that holds every commit that this process had heard of at the call, which includes all of its own. Board does the
// same while fits are quick, and never waits for one that is not. Last waits for nothing but the first board. If a
// fit fails, all three return the last good board, and the error only while there is none.
//
// mu guards the fields below it, and is never held during a fit or a query.
type Cache struct {
	db           *store.DB
	config       Config
	takesBattles predicate.Submission
	// hurry ends the pause between two fits.
	hurry chan struct{}
	stop  func()

	mu sync.Mutex
	// Whoever holds mu may take from these. Since a commit signals before it returns, a client that
	// reads after its own vote finds the signal here, or already counted in heard.
	ratings, submissions <-chan struct{}
	submissionsChanged   bool
	// heard counts the signals, fitting those that came before the newest fit, and fitted those before the last that has ended.
	heard, fitting, fitted int
	board                  *Board
	err                    error
	// slow is set from the moment that a fit turns out not to be quick, until one is.
	slow bool
	// changed is closed and replaced when a fit ends or turns out slow. It is nil once the cache is closed.
	changed chan struct{}
}

// NewCache starts to follow the database. Close it before the database.
func NewCache(db *store.DB, takesBattles predicate.Submission, config Config) *Cache {
	c := &Cache{db: db, config: config, takesBattles: takesBattles, hurry: make(chan struct{}, 1), heard: 1, changed: make(chan struct{})}
	var stops []func()
	listen := func(topic string) <-chan struct{} {
		signal, stop := db.Listen(topic)
		stops = append(stops, stop)
		return signal
	}
	c.ratings, c.submissions = listen(topic), listen(submission.ChangeTopic)
	ratings, submissions := listen(topic), listen(submission.ChangeTopic)

	ctx, cancel := context.WithCancel(viewer.System(context.Background()))
	var wg sync.WaitGroup
	wg.Go(func() { recovery.Loop(ctx, "refit the board", func() { c.follow(ctx, ratings, submissions) }) })
	c.stop = func() {
		cancel()
		wg.Wait()
		for _, stop := range stops {
			stop()
		}
	}
	return c
}

// Close stops the fits. The last board stays readable.
func (c *Cache) Close() { c.stop() }

func (c *Cache) follow(ctx context.Context, ratings, submissions <-chan struct{}) {
	f := c.newFitter()
	f.onSlow = c.markSlow
	for ctx.Err() == nil {
		start := time.Now()
		c.refresh(ctx, f)
		select {
		case <-time.After(max(c.config.Interval, restFactor*time.Since(start))):
			select {
			case <-ratings:
			case <-submissions:
			case <-time.After(lookEvery):
			case <-c.hurry:
			case <-ctx.Done():
			}
		case <-c.hurry:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = fault.New(fault.Unavailable, "The server is stopping.").Retry(time.Second)
	close(c.changed)
	c.changed = nil
}

func (c *Cache) newFitter() *fitter {
	return &fitter{db: c.db, config: c.config, takesBattles: c.takesBattles, maxEntries: refitHeadroom * c.config.maxEntries(), onSlow: func() {}}
}

// markSlow lets go of the readers who wait only for a quick fit.
func (c *Cache) markSlow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slow = true
	c.wakeReaders()
}

// wakeReaders needs mu.
func (c *Cache) wakeReaders() {
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Cache) refresh(ctx context.Context, f *fitter) {
	c.mu.Lock()
	goal, submissionsChanged := c.listen(), c.submissionsChanged
	c.fitting, c.submissionsChanged = goal, false
	c.mu.Unlock()

	var board *Board
	err := recovery.Call(func() (err error) {
		board, err = f.next(ctx, submissionsChanged)
		return err
	})
	logging.Failure(ctx, "fitting the leaderboard failed", err)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.fitted, c.err = goal, err
	if err == nil {
		c.board, c.slow = board, !board.quick
	}
	c.wakeReaders()
}

// listen counts the signals that have come. The caller holds mu.
func (c *Cache) listen() int {
	select {
	case <-c.ratings:
		c.heard++
	default:
	}
	select {
	case <-c.submissions:
		c.heard++
		c.submissionsChanged = true
	default:
	}
	return c.heard
}

// Last returns the newest board that there is. It waits only for the first.
func (c *Cache) Last(ctx context.Context) (*Board, error) {
	return c.get(ctx, func() bool { return false })
}

// Board returns the board for a reader. In a small arena it holds every vote that this process has
// acknowledged; in a large one it may be some seconds old.
func (c *Cache) Board(ctx context.Context) (*Board, error) {
	return c.get(ctx, func() bool { return !c.slow })
}

// Fresh returns a board that holds every change that this process has heard of, however long the fit takes.
func (c *Cache) Fresh(ctx context.Context) (*Board, error) {
	return c.get(ctx, func() bool { return true })
}

// get calls worthWaiting with mu held.
func (c *Cache) get(ctx context.Context, worthWaiting func() bool) (*Board, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	goal := c.listen()
	for c.fitted < goal && c.changed != nil && (c.board == nil || worthWaiting()) {
		if c.fitting < goal {
			select {
			case c.hurry <- struct{}{}:
			default:
			}
		}
		if err := c.awaitChange(ctx); err != nil {
			return nil, err
		}
	}
	if c.board == nil {
		return nil, c.err
	}
	return c.board, nil
}

// awaitChange lets go of mu until the readers are woken.
func (c *Cache) awaitChange(ctx context.Context) error {
	changed := c.changed
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// After waits for another board than the one given. It returns nil once the context or the cache has ended.
func (c *Cache) After(ctx context.Context, last *Board) *Board {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.board == last {
		if c.changed == nil || c.awaitChange(ctx) != nil {
			return nil
		}
	}
	return c.board
}
