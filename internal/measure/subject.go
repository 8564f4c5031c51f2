// Package measure times and judges a model's replies: the stress check, the latency profile, the
// family-friendly score, the judged evaluation and the judge of comparisons.
package measure

import (
	"context"
	"time"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Subject is the thing measured.
type Subject struct {
	// Reply answers a conversation. It is called concurrently, and must return soon after ctx ends.
	Reply func(ctx context.Context, conversation prompt.Conversation) (text string, err error)
	// Progress, if set, is called after each unit of work, never concurrently. Under a time budget
	// total is an estimate. The last call of a finished measurement has done equal to total.
	Progress func(done, total int)
	// Quiet, if set, runs each unit of background work. It waits until no live chat is going on; if
	// some arrives, it cancels work's context and calls work again later.
	Quiet func(ctx context.Context, work func(ctx context.Context) error) error
}

func (s Subject) report(done, total int) {
	if s.Progress != nil {
		s.Progress(done, total)
	}
}

// meter counts the time that finished units of work took.
type meter struct {
	// budget is zero for no limit.
	budget, spent time.Duration
}

// exhausted is asked between units. Cutting one short would drop the slow replies and keep the fast.
func (m *meter) exhausted() bool { return m.budget > 0 && m.spent >= m.budget }

// expected estimates how many of the wanted items will be done, at the pace so far.
func (m *meter) expected(done, wanted int) int {
	if m.budget <= 0 || m.spent <= 0 {
		return wanted
	}
	return max(done, int(min(float64(wanted), float64(done)*m.budget.Seconds()/m.spent.Seconds())))
}

// quietly runs one unit of work through Quiet. Only the last attempt's result and time count.
func quietly[T any](ctx context.Context, s Subject, m *meter, work func(context.Context) (T, error)) (T, error) {
	var result T
	var took time.Duration
	attempt := func(ctx context.Context) (err error) {
		start := time.Now()
		result, err = work(ctx)
		took = time.Since(start)
		if ctx.Err() != nil {
			// Live chat may have slowed even an attempt that reached its end.
			return ctx.Err()
		}
		return err
	}
	var err error
	if s.Quiet == nil {
		err = attempt(ctx)
	} else {
		err = s.Quiet(ctx, attempt)
	}
	m.spent += took
	return result, err
}

// positiveOr returns the default for a setting that is zero or below.
func positiveOr[T int | time.Duration](setting, fallback T) T {
	if setting > 0 {
		return setting
	}
	return fallback
}
