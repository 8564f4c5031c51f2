package chat

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// idleLaneLife is how long an idle lane remembers its limit. Under overload it is idle for moments too.
const idleLaneLife = 10 * time.Minute

// admission decides how many live replies run at once in each lane, queues a few more, and sheds the rest.
//
// Without it, every reply under overload gets a share of the model that is too small to finish in
// time, and all fail. Each lane therefore has a concurrency limit, which adapts as TCP's window does:
// it grows while replies take less than half of their timeout, and halves when they run out of it.
// A reply waits for at most a quarter of its timeout, and is refused at once if it would wait longer.
//
// One mutex guards all lanes and their tickets, and is never held while a reply waits or runs. The
// state is one process's own.
type admission struct {
	mu    sync.Mutex
	lanes map[string]*lane
}

// A request asks for a place in a lane.
type request struct {
	lane, speaker string
	timeout       time.Duration
	// exempt is set for the server's own replies, whose number is bounded elsewhere. They never wait.
	exempt bool
	// maxReplies bounds the speaker's live replies, running and waiting. Zero is no bound.
	maxReplies int
	// expected is the reply's likely duration, for a lane that has seen none. It may be zero.
	expected time.Duration
	// coldLimits is the range of the limit of a lane that has not been under load.
	coldLimits [2]int
}

// A lane is what replies compete for: an endpoint, an engine, or the CPU that all engines share.
type lane struct {
	// limit is zero until the first live request.
	limit int
	// typical is a moving average of the time that live replies run.
	typical       time.Duration
	live, waiting []*ticket
	exempt        int
	// shared adds up the time, until changedAt, in which more than one reply was running.
	shared    time.Duration
	changedAt time.Time
}

// A ticket is a request's place in its lane.
type ticket struct {
	request
	lane *lane
	// started is closed when it may run.
	started              chan struct{}
	arrivedAt, startedAt time.Time
	// rank is the number of live replies that were running once it had started.
	rank          int
	sharedAtStart time.Duration
}

// enter returns once the reply may run. The caller must then call leave.
func (a *admission) enter(ctx context.Context, r request) (*ticket, error) {
	t, err := a.enqueue(r)
	if err != nil {
		return nil, err
	}
	select {
	case <-t.started:
		return t, nil
	case <-ctx.Done():
	case <-time.After(r.maxWait()):
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(t.lane.waiting, t) {
		return t, nil
	}
	t.lane.waiting = without(t.lane.waiting, t)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, t.lane.tooBusy()
}

func (r request) maxWait() time.Duration { return r.timeout / 4 }

// target is the duration that the limit aims at.
func (r request) target() time.Duration { return r.timeout / 2 }

func (a *admission) enqueue(r request) (*ticket, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	l := a.lane(r.lane)
	t := &ticket{request: r, lane: l, started: make(chan struct{}), arrivedAt: time.Now()}
	if r.exempt {
		l.start(t)
		return t, nil
	}
	if l.limit == 0 {
		l.typical = r.expected
		l.limit = l.coldLimit(r)
	}
	switch {
	case r.maxReplies > 0 && countOf(r.speaker, l.live)+countOf(r.speaker, l.waiting) >= r.maxReplies:
		return nil, l.overloaded("The model has %d replies under way (--max-replies).", r.maxReplies)
	case l.hasRoomFor(t):
		l.start(t)
	case l.expectedWait() > r.maxWait():
		return nil, l.tooBusy()
	default:
		l.waiting = append(l.waiting, t)
	}
	return t, nil
}

func (a *admission) lane(name string) *lane {
	if l := a.lanes[name]; l != nil && !l.stale() {
		return l
	}
	if a.lanes == nil {
		a.lanes = map[string]*lane{}
	}
	maps.DeleteFunc(a.lanes, func(_ string, l *lane) bool { return l.stale() })
	a.lanes[name] = &lane{changedAt: time.Now()}
	return a.lanes[name]
}

// leave frees the ticket's place, and learns from how its reply ended. engineWait is the part of its
// time that went into waking an engine. It returns all the time that the reply lost to waiting.
func (a *admission) leave(t *ticket, outcome error, engineWait time.Duration) (waited time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	l := t.lane
	l.advanceClock()
	if t.exempt {
		l.exempt--
	} else {
		l.adapt(t, outcome, time.Since(t.startedAt)-engineWait)
		l.live = without(l.live, t)
	}
	for _, next := range slices.Clone(l.waiting) {
		if l.hasRoomFor(next) {
			l.waiting = without(l.waiting, next)
			l.start(next)
		}
	}
	return t.startedAt.Sub(t.arrivedAt) + engineWait + l.shared - t.sharedAtStart
}

// hasRoomFor lets a speaker with nothing running go past the limit, so that neither a flood of chats
// with one model nor the loading of its engine shuts the others out of a shared CPU.
func (l *lane) hasRoomFor(t *ticket) bool {
	return len(l.live) < l.limit || len(l.live) < 2*l.limit && countOf(t.speaker, l.live) == 0
}

func (l *lane) start(t *ticket) {
	l.advanceClock()
	if t.exempt {
		l.exempt++
	} else {
		l.live = append(l.live, t)
	}
	t.startedAt, t.rank, t.sharedAtStart = time.Now(), len(l.live), l.shared
	close(t.started)
}

// advanceClock must be called before the number of running replies changes.
func (l *lane) advanceClock() {
	if len(l.live)+l.exempt > 1 {
		l.shared += time.Since(l.changedAt)
	}
	l.changedAt = time.Now()
}

func (l *lane) adapt(t *ticket, outcome error, ran time.Duration) {
	crowd := max(t.rank, len(l.live))
	timedOut := fault.Is(outcome, fault.Timeout) && ran > t.target()
	refused := fault.Is(outcome, fault.Overloaded) || fault.Is(outcome, fault.RateLimited)
	if outcome == nil || timedOut {
		l.typical += (ran - l.typical) / 4
	}
	switch {
	case outcome == nil:
		// At worst a model makes one reply at a time, and then this many would have met the target.
		safe := float64(t.rank) * t.target().Seconds() / ran.Seconds()
		if safe >= float64(l.limit+1) {
			l.limit++
		}
		// A limit that is not being used is not being tested either.
		l.limit = min(l.limit, max(l.coldLimit(t.request), 2*crowd))
	case (timedOut || refused) && crowd > 1:
		l.limit = min(l.limit, crowd/2)
	}
}

// coldLimit is how many typical replies would meet the target one after another.
func (l *lane) coldLimit(r request) int {
	least, most := r.coldLimits[0], r.coldLimits[1]
	if l.typical <= 0 {
		return most
	}
	return int(min(max(r.target()/l.typical, time.Duration(least)), time.Duration(most)))
}

func (l *lane) expectedWait() time.Duration {
	return l.typical * time.Duration(len(l.waiting)+1) / time.Duration(l.limit)
}

func (l *lane) stale() bool {
	return len(l.live)+l.exempt == 0 && time.Since(l.changedAt) > idleLaneLife
}

func (l *lane) tooBusy() error {
	return l.overloaded("The model is too busy to answer in time.")
}

func (l *lane) overloaded(format string, args ...any) error {
	return fault.New(fault.Overloaded, format, args...).WithHint("Try again shortly.").Retry(min(max(l.expectedWait(), time.Second), time.Minute))
}

func countOf(speaker string, tickets []*ticket) (n int) {
	for _, t := range tickets {
		if t.speaker == speaker {
			n++
		}
	}
	return n
}

func without(tickets []*ticket, t *ticket) []*ticket {
	return slices.DeleteFunc(tickets, func(other *ticket) bool { return other == t })
}
