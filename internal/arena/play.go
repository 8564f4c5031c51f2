package arena

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// maxBusy is how many busy submissions end a battle. Under overload it would otherwise try the whole pool.
const maxBusy = 10

// An answer is what came of asking the submission in one seat.
type answer struct {
	seat  int
	reply *chat.Reply
	err   error
	took  time.Duration
}

// play returns two replies, in the order of their seats, and who came too late for one.
// Both are made at once, and a submission that fails gives its seat to another, unless it is the anchor.
// No error names a submission. The context must see every row.
func (s *Service) play(ctx context.Context, who identity, c prompt.Conversation, anchorID string) (replies [2]*chat.Reply, timeouts []record.Cost, err error) {
	draw, err := s.newDraw(ctx)
	if err != nil {
		return replies, nil, err
	}
	draw.anchor = anchorID
	seats, ok, err := s.firstPair(ctx, draw, who)
	if err != nil {
		return replies, nil, err
	}
	if !ok {
		return replies, nil, fault.New(fault.Unavailable, "A battle needs two submissions that take battles, and there are %d.", len(draw.weights)).
			WithHint("%s", s.submissions.SmallPoolHint(ctx))
	}

	var asking sync.WaitGroup
	defer asking.Wait()
	timed, cancel := context.WithTimeout(ctx, s.config.BattleTimeout)
	defer cancel()
	options := chat.Options{HideFailureUntil: new(time.Now().Add(s.config.BattleTimeout + s.config.VoteWithin))}
	answers := make(chan answer, len(seats))
	ask := func(seat int) {
		id, options := seats[seat], options
		if id != anchorID && draw.hasSpare() {
			options.Timeout = s.config.RedrawAfter
		}
		asking.Go(func() {
			a, began := answer{seat: seat}, time.Now()
			a.err = recovery.Call(func() (err error) {
				a.reply, err = s.ask(timed, id, c, options)
				return err
			})
			a.took = time.Since(began)
			answers <- a
		})
	}
	ask(0)
	ask(1)

	var failures []error
	busy := 0
	for replies[0] == nil || replies[1] == nil {
		a := <-answers
		switch {
		case ctx.Err() != nil:
			return replies, nil, ctx.Err()
		case a.err == nil:
			replies[a.seat] = a.reply
			continue
		case timed.Err() != nil:
			return replies, nil, fault.New(fault.Timeout, "No two submissions answered within %s.", s.config.BattleTimeout).WithHint("Try again.").Retry(0)
		case fault.As(a.err) == nil:
			slog.ErrorContext(ctx, "a reply for a battle failed", "submission", seats[a.seat], "error", a.err)
		}
		if seats[a.seat] == anchorID {
			return replies, nil, anchorFailed(a.err)
		}
		failures = append(failures, a.err)
		if isBusy(a.err) {
			busy++
		}
		if fault.Is(a.err, fault.Timeout) {
			timeouts = append(timeouts, record.Cost{TimedOut: seats[a.seat], Seconds: a.took.Seconds()})
		}
		seats[a.seat], ok = draw.opponent(seats[1-a.seat])
		if !ok || busy == maxBusy {
			return replies, nil, nobodyLeft(failures)
		}
		ask(a.seat)
	}
	// The coin is tossed last, so that having been drawn again says nothing of the seat.
	if rand.IntN(2) == 0 {
		replies[0], replies[1] = replies[1], replies[0]
	}
	return replies, timeouts, nil
}

func (s *Service) ask(ctx context.Context, id string, c prompt.Conversation, options chat.Options) (*chat.Reply, error) {
	sub, err := s.db.Read.Submission.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read the drawn submission: %w", err)
	}
	return s.chat.Live(ctx, sub, c, options)
}

func isBusy(err error) bool {
	return fault.Is(err, fault.Overloaded) || fault.Is(err, fault.RateLimited)
}

func isRefusal(err error) bool {
	return fault.Is(err, fault.InvalidInput) || fault.Is(err, fault.LimitExceeded) || fault.Is(err, fault.FilteredReply)
}

// nobodyLeft explains a battle that could not be made, without the causes, which are their owners' business.
func nobodyLeft(failures []error) error {
	busy, wait, refusals := false, time.Second, 0
	for _, err := range failures {
		switch {
		case isBusy(err):
			busy, wait = true, max(wait, fault.As(err).RetryAfter)
		case isRefusal(err):
			refusals++
		}
	}
	switch {
	case busy:
		return fault.New(fault.Overloaded, "The submissions are too busy for another battle.").WithHint("Try again shortly.").Retry(wait)
	case refusals == len(failures):
		return fault.New(fault.InvalidInput, "Fewer than two submissions accepted this conversation.").
			WithHint("Shorten it, or change its text.").At("conversation")
	}
	return fault.New(fault.Unavailable, "Fewer than two submissions answered.").WithHint("Try again in a moment.").Retry(0)
}
