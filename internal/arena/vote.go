package arena

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
)

// A ballot is a vote or a skip on its way into the database.
type ballot struct {
	battleID string
	who      identity
	// outcome is empty for a skip.
	outcome record.Outcome

	// The result may be read once done is closed.
	battle *ent.Battle
	err    error
	done   chan struct{}
}

// Vote casts a battle's one vote, and returns when it is durable. The same vote again changes nothing.
func (s *Service) Vote(ctx context.Context, battleID string, voter *string, outcome record.Outcome) (*Battle, error) {
	who, err := identify(ctx, voter)
	if err := errors.Join(err, CheckOutcome(outcome)); err != nil {
		return nil, err
	}
	return s.cast(ctx, &ballot{battleID: battleID, who: who, outcome: outcome})
}

// CheckOutcome refuses what is no outcome.
func CheckOutcome(outcome record.Outcome) error {
	if outcome.Valid() {
		return nil
	}
	return fault.New(fault.InvalidInput, "%.20q is no outcome.", outcome).WithHint("Use A, B, TIE or BOTH_BAD.").At("outcome")
}

// Skip closes a battle without a vote.
func (s *Service) Skip(ctx context.Context, battleID string, voter *string) (*Battle, error) {
	who, err := identify(ctx, voter)
	if err != nil {
		return nil, err
	}
	return s.cast(ctx, &ballot{battleID: battleID, who: who})
}

func (s *Service) cast(ctx context.Context, b *ballot) (*Battle, error) {
	// An id that the database might refuse would fail the votes that share its commit.
	if checkName("battle", b.battleID) != nil {
		return nil, errNoBattle(b.battleID)
	}
	b.done = make(chan struct{})
	select {
	case s.ballots <- b:
	case <-s.life.Done():
		return nil, fault.New(fault.Unavailable, "The server is stopping.").WithHint("Send the vote again.").Retry(time.Second)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if <-b.done; b.err != nil {
		return nil, b.err
	}
	return s.show(b.battle)[0], nil
}

// commitVotes is the group commit: the ballots that arrive during one transaction share the next.
// None waits for company.
func (s *Service) commitVotes() {
	for {
		select {
		case first := <-s.ballots:
			s.commit(s.gather(first))
		case <-s.life.Done():
			return
		}
	}
}

func (s *Service) gather(first *ballot) []*ballot {
	ballots := []*ballot{first}
	for yielded := false; len(ballots) < s.config.VoteBatch; {
		select {
		case b := <-s.ballots:
			ballots = append(ballots, b)
		default:
			if yielded {
				return ballots
			}
			// On a busy machine, requests that have arrived are still waiting for a processor.
			runtime.Gosched()
			yielded = true
		}
	}
	return ballots
}

func (s *Service) commit(ballots []*ballot) {
	var c *count
	ratings, err := s.Boards.Last(s.life)
	if err == nil {
		err = s.db.Write(context.WithoutCancel(s.life), func(ctx context.Context, tx *store.Tx) error {
			c = &count{tx: tx, dialect: s.db.Dialect(), config: &s.config, ratings: ratings, now: time.Now()}
			return c.run(ctx, ballots)
		})
	}
	if err == nil && s.config.OnVote != nil {
		for _, b := range c.voted {
			s.config.OnVote(string(b.Outcome), b.UnratedReason == "")
		}
	}
	for _, b := range ballots {
		if err != nil {
			b.err = err
		}
		close(b.done)
	}
}

// check reports whether the ballot closes the battle. With no error either, it is a harmless repeat.
func (b *ballot) check(row *ent.Battle) (closes bool, err error) {
	if row == nil || !b.who.is(row.Edges.Voter) {
		return false, errNoBattle(b.battleID)
	}
	switch status := statusOf(row); {
	case status == battle.StatusOPEN:
		return true, nil
	case status == battle.StatusVOTED && row.Outcome != b.outcome:
		return false, fault.New(fault.Conflict, "The battle already has the vote %s.", row.Outcome).WithHint("A vote cannot be changed.").At("battle")
	case status == battle.StatusEXPIRED && b.outcome != "":
		return false, fault.New(fault.Expired, "The battle expired at %s.", row.ExpiresAt.UTC().Format(time.RFC3339)).WithHint("Open another.").At("battle")
	case status == battle.StatusSKIPPED && b.outcome != "":
		return false, fault.New(fault.InvalidState, "The battle was skipped.").WithHint("Open another.").At("battle")
	}
	return false, nil
}

func errNoBattle(id string) error {
	return fault.New(fault.NotFound, "This voter has no battle %.80q.", id).WithHint("Name the voter that it was opened for.").At("battle")
}
