package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/retry"
)

const (
	// reconnectFor is how long Follow tries to get a lost connection back.
	reconnectFor      = 5 * time.Minute
	maxReconnectDelay = 3 * time.Second
)

// An Observer is told of a run's events, each once and in order.
type Observer interface {
	Event(Event)
	// Lost is called once for each time that the connection is lost.
	Lost(cause error)
}

// Follow passes on the events after the cursor, which may be nil, and returns the run once it has ended.
// After a lost connection it goes on from the last event.
func (c *Client) Follow(ctx context.Context, id string, after *string, observer Observer) (*Run, error) {
	return reconnecting(ctx, observer.Lost, func(connected func()) (*Run, error) {
		each := func(e Event) {
			after = &e.Cursor
			observer.Event(e)
			connected()
		}
		for {
			run, err := c.Run(ctx, id)
			if err != nil {
				return nil, err
			}
			if run.Ended() {
				return run, c.Replay(ctx, id, after, each)
			}
			opened := time.Now()
			err = c.stream(ctx, id, after, each)
			// A stream that held for a while was a connection, even if the run had nothing to say.
			if time.Since(opened) > maxReconnectDelay {
				connected()
			}
			if err != nil {
				return nil, err
			}
		}
	})
}

// reconnecting repeats an attempt whose connection is lost. The attempt calls connected whenever it has had an answer.
func reconnecting[T any](ctx context.Context, lost func(cause error), attempt func(connected func()) (*T, error)) (*T, error) {
	var lostAt time.Time
	retrier := retry.Policy{
		FirstDelay: 100 * time.Millisecond, MaxDelay: maxReconnectDelay, Jitter: 0.5, MaxWait: reconnectFor,
		Transient: func(err error) bool { return passing(err) && (lostAt.IsZero() || time.Since(lostAt) <= reconnectFor) },
		OnWait: func(cause error, _ time.Duration) {
			if lostAt.IsZero() {
				lostAt = time.Now()
				lost(cause)
			}
		},
	}.Start()
	connected := func() {
		lostAt = time.Time{}
		retrier.Reset()
	}
	for {
		result, err := attempt(connected)
		if err == nil {
			return result, nil
		}
		if err := retrier.Wait(ctx, err); err != nil {
			return nil, err
		}
	}
}

// stream succeeds if it reaches the run's last event.
func (c *Client) stream(ctx context.Context, id string, after *string, each func(Event)) error {
	for response, err := range subscribe[RunEventsResponse](ctx, c, RunEvents_Operation, &__RunEventsInput{Run: id, After: after}) {
		if err != nil {
			return err
		}
		each(response.RunEvents)
		if response.RunEvents.Kind == RunEventKindRunFinished {
			return nil
		}
	}
	return c.unreachable(ctx, errors.New("the events ended before the run"))
}

// Replay passes on the events that are stored after the cursor.
func (c *Client) Replay(ctx context.Context, id string, after *string, each func(Event)) error {
	for {
		page, err := ListEvents(ctx, c, id, after)
		if err != nil || page.Run == nil || len(page.Run.Events) == 0 {
			return err
		}
		for _, event := range page.Run.Events {
			each(event)
			after = &event.Cursor
		}
	}
}

// Run returns a run as it stands.
func (c *Client) Run(ctx context.Context, id string) (*Run, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxSilence, errSilent)
	defer cancel()
	response, err := GetRun(ctx, c, id)
	if err != nil {
		return nil, err
	}
	if response.Run == nil {
		return nil, Refusal{{Code: ErrorCodeNotFound, Message: fmt.Sprintf("You have no submission or run %.60q.", id)}}
	}
	return response.Run, nil
}

// FindRun returns the newest run of that kind if the name is a slug or an alias, and else the run with that id.
func (c *Client) FindRun(ctx context.Context, name string, kind RunKind) (*Run, error) {
	response, err := ListRuns(ctx, c, name)
	switch {
	case err != nil:
		return nil, err
	case response.Submission == nil:
		return c.Run(ctx, name)
	case response.Submission.Runs == nil:
		return nil, fmt.Errorf("only the owner of %s, their teammates and admins see its runs: put their key in TILTYARD_API_KEY", name)
	}
	for _, run := range slices.Backward(response.Submission.Runs) {
		if run.Kind == kind {
			return &run, nil
		}
	}
	return nil, fmt.Errorf("%s has no %s run", name, kind)
}

// Ended reports whether the run is over.
func (r *Run) Ended() bool { return r.Status != RunStatusQueued && r.Status != RunStatusRunning }

// Failure says why a run did not succeed, and is nil if it did or has not ended. A stage's fault is a Refusal.
func (r *Run) Failure() error {
	if !r.Ended() || r.Status == RunStatusSucceeded {
		return nil
	}
	for _, stage := range r.Stages {
		if e := stage.Error; e != nil {
			return fmt.Errorf("%s failed (%s): %w", stage.Name, e.Code, Refusal{{Code: e.Code, Message: strings.TrimSpace(e.Message + " " + e.Hint)}})
		}
	}
	return fmt.Errorf("the %s run ended as %s", r.Kind, r.Status)
}
