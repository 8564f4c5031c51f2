package arena

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// SkipInput closes a battle without a vote.
type SkipInput struct {
	Battle string
	Voter  *string
	// Shareable, if false, withdraws the consent that the battle was opened with. True gives none.
	Shareable *bool
}

// VoteInput is a vote.
type VoteInput struct {
	Battle  string
	Voter   *string
	Outcome rating.Outcome
	// Shareable is as in SkipInput.
	Shareable *bool
}

// Vote casts a battle's one vote, and returns when it is durable. It is counted after that: see AwaitCount.
// The same vote again changes nothing.
func (s *Service) Vote(ctx context.Context, in VoteInput) (*Battle, error) {
	who, err := identify(ctx, in.Voter)
	if err := errors.Join(err, CheckOutcome(in.Outcome)); err != nil {
		return nil, err
	}
	return s.cast(ctx, &ballot{battleID: in.Battle, who: who, outcome: in.Outcome, unshare: isFalse(in.Shareable)})
}

// CheckOutcome refuses what is no outcome.
func CheckOutcome(outcome rating.Outcome) error {
	if outcome.Valid() {
		return nil
	}
	return fault.New(fault.InvalidInput, "%.20q is no outcome.", outcome).WithHint("Use A, B, TIE or BOTH_BAD.").At("outcome")
}

// Skip closes a battle without a vote.
func (s *Service) Skip(ctx context.Context, in SkipInput) (*Battle, error) {
	who, err := identify(ctx, in.Voter)
	if err != nil {
		return nil, err
	}
	return s.cast(ctx, &ballot{battleID: in.Battle, who: who, unshare: isFalse(in.Shareable)})
}

func isFalse(b *bool) bool { return b != nil && !*b }

// AwaitCount returns when the votes that this process has acknowledged are in the counts. If counting is held up
// for seconds, it returns without them.
func (s *Service) AwaitCount(ctx context.Context) { s.counter.Await(ctx) }

// A ballot is a vote or a skip on its way into the database.
type ballot struct {
	battleID string
	who      identity
	// outcome is empty for a skip.
	outcome rating.Outcome
	unshare bool

	// The result may be read once done is closed. It is the battle or an error, or neither if its rows were locked.
	battle *ent.Battle
	err    error
	done   chan struct{}
}

func (s *Service) cast(ctx context.Context, b *ballot) (*Battle, error) {
	// An id that the database might refuse would fail the votes that share its commit.
	if CheckName("battle", b.battleID) != nil {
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
	<-b.done
	if b.battle == nil && b.err == nil {
		// It waits for its rows by itself, so that it holds up no other voter.
		s.record(ctx, []*ballot{b}, true)
	}
	if b.err != nil {
		return nil, fmt.Errorf("record a vote: %w", b.err)
	}
	return s.show(b.battle)[0], nil
}

// check reports whether the ballot closes the battle. With no error either, it is a harmless repeat.
func (b *ballot) check(row *ent.Battle, v *ent.Voter) (closes bool, err error) {
	if row == nil || !b.who.is(v) {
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

func errNoBattle(battleID string) error {
	return fault.New(fault.NotFound, "This voter has no battle %.80q.", battleID).WithHint("Name the voter that it was opened for.").At("battle")
}
