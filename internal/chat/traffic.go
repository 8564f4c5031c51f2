package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
)

// patience is how long one unit of background work gives way before it runs beside live chat.
// Without a bound, a busy arena would never measure a newcomer.
const patience = 15 * time.Second

var errGaveWay = errors.New("live chat has arrived")

// Quiet runs a unit of background work on a submission while nobody chats with its engines. If live
// chat arrives, work's context is canceled, and work is called again once the chat is over.
func (s *Service) Quiet(ctx context.Context, sub *ent.Submission, work func(context.Context) error) error {
	lanes, err := s.lanes(ctx, sub)
	if err != nil {
		return err
	}
	for _, lane := range slices.Clone(lanes) {
		lanes = append(lanes, awaited+lane)
	}
	return s.traffic.quiet(ctx, lanes, work)
}

// Awaited is Quiet for work that a person waits for, such as a comparison. It gives way to live chat,
// and other background work gives way to it.
func (s *Service) Awaited(ctx context.Context, sub *ent.Submission, work func(context.Context) error) error {
	lanes, err := s.lanes(ctx, sub)
	if err != nil {
		return err
	}
	for _, lane := range lanes {
		defer s.traffic.enter(awaited + lane)()
	}
	return s.traffic.quiet(ctx, lanes, work)
}

// awaited goes before a lane's name to count the awaited work in it.
const awaited = "awaited "

func (s *Service) lanes(ctx context.Context, sub *ent.Submission) ([]string, error) {
	speakers, err := s.speakers(ctx, sub)
	lanes := make([]string, len(speakers))
	for i, speaker := range speakers {
		lanes[i] = s.lane(speaker)
	}
	return lanes, err
}

// lane names what a speaker's replies compete for.
func (s *Service) lane(speaker *ent.Submission) string {
	switch {
	case speaker.Kind == submission.KindENDPOINT:
		return speaker.EndpointURL
	case s.config.SharedProcessor:
		return "processor"
	}
	return fmt.Sprint(*speaker.ModelRepo, "@", *speaker.Revision, ":", *speaker.Quantization)
}

// traffic counts live replies by lane.
type traffic struct {
	mu    sync.Mutex
	live  map[string]int
	units map[*unit]bool
}

// A unit is background work that runs, or waits to.
type unit struct {
	lanes []string
	// interrupt is set while it runs.
	interrupt context.CancelCauseFunc
	// wake receives when one of its lanes has emptied.
	wake chan struct{}
}

func (t *traffic) enter(lane string) (leave func()) {
	t.change(lane, +1)
	return func() { t.change(lane, -1) }
}

func (t *traffic) change(lane string, by int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live == nil {
		t.live = map[string]int{}
	}
	if t.live[lane] += by; t.live[lane] == 0 {
		delete(t.live, lane)
	}
	for u := range t.units {
		switch {
		case !slices.Contains(u.lanes, lane):
		case t.live[lane] == 0:
			select {
			case u.wake <- struct{}{}:
			default:
			}
		case u.interrupt != nil:
			u.interrupt(errGaveWay)
		}
	}
}

func (t *traffic) quiet(ctx context.Context, lanes []string, work func(context.Context) error) error {
	u := &unit{lanes: lanes, wake: make(chan struct{}, 1)}
	defer t.forget(u)
	var impatient <-chan time.Time
	for {
		attempt, interrupt := context.WithCancelCause(ctx)
		if t.begin(u, interrupt) {
			if err := work(attempt); !errors.Is(context.Cause(attempt), errGaveWay) {
				interrupt(nil)
				return err
			}
		}
		interrupt(nil)
		if impatient == nil {
			impatient = time.After(patience)
		}
		select {
		case <-u.wake:
		case <-impatient:
			return work(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// begin registers the unit, and reports whether its lanes are free.
func (t *traffic) begin(u *unit, interrupt context.CancelCauseFunc) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.units == nil {
		t.units = map[*unit]bool{}
	}
	t.units[u], u.interrupt = true, interrupt
	return !slices.ContainsFunc(u.lanes, func(lane string) bool { return t.live[lane] > 0 })
}

func (t *traffic) forget(u *unit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.units, u)
}
