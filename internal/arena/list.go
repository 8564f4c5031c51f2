package arena

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/segment"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Result is how a battle ended for one of its two submissions.
type Result string

// The results. Tied includes BothBad.
const (
	Won     Result = "WON"
	Lost    Result = "LOST"
	Tied    Result = "TIED"
	BothBad Result = "BOTH_BAD"
)

// outcomes has the votes that give each result to the first seat, and to the second.
var outcomes = map[Result][2][]rating.Outcome{
	Won:     {{rating.OutcomeA}, {rating.OutcomeB}},
	Lost:    {{rating.OutcomeB}, {rating.OutcomeA}},
	Tied:    {{rating.OutcomeTie, rating.OutcomeBothBad}, {rating.OutcomeTie, rating.OutcomeBothBad}},
	BothBad: {{rating.OutcomeBothBad}, {rating.OutcomeBothBad}},
}

// BattleFilter picks battles. Outcome and Opponent are as the submission of the list sees them.
type BattleFilter struct {
	Outcome  *Result
	Opponent *string
	Tags     []string
}

// BattleList asks for a page of battles that have a vote. No filter ever meets an open one.
type BattleList struct {
	BattleFilter
	// Submission, unless empty, names one that has a seat.
	Submission string
	// Opened lists the battles of the viewer's account, in place of those that are shared with it.
	Opened bool
	// BeforeID, unless empty, is the last battle of the previous page.
	BeforeID string
	Limit    int
}

// Battles returns a page of battles, newest first.
func (s *Service) Battles(ctx context.Context, list BattleList) ([]*Battle, error) {
	readable, err := s.readableBattles(ctx, list)
	if err != nil {
		return nil, err
	}
	where, tagErr := s.withTags(ctx, list.Tags)
	if err := errors.Join(s.narrowSeats(ctx, readable, list), tagErr); err != nil {
		return nil, err
	}
	if list.BeforeID != "" {
		where = append(where, battle.IDLT(list.BeforeID))
	}
	rows, err := readable.Page(ctx, true, list.Limit, where...)
	return s.show(rows...), err
}

func (s *Service) readableBattles(ctx context.Context, list BattleList) (*SharedBattles, error) {
	if !list.Opened {
		return NewSharedBattles(ctx, s.db.Read, s.submissions, list.Submission)
	}
	if err := viewer.RequireKey(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	opened := &SharedBattles{
		client: s.db.Read, seats: []predicate.Battle{battle.IDGT("")},
		readable: battle.HasVoterWith(voter.DeveloperID(viewer.From(ctx).DeveloperID), voter.ErasedAtIsNil()),
	}
	if list.Submission == "" {
		return opened, nil
	}
	sub, err := s.submissions.Visible(ctx, list.Submission)
	if err != nil {
		return nil, err
	}
	opened.seats = []predicate.Battle{battle.AID(sub.ID), battle.BID(sub.ID)}
	return opened, nil
}

// narrowSeats adds the outcome and the opponent to the conditions for the first and the second seat.
func (s *Service) narrowSeats(ctx context.Context, battles *SharedBattles, list BattleList) error {
	if list.Outcome == nil && list.Opponent == nil {
		return nil
	}
	if list.Submission == "" {
		return fault.New(fault.InvalidInput, "An outcome and an opponent are those of one submission, and none is named.").
			WithHint("Name it.").At("submission")
	}
	if list.Outcome != nil {
		wanted, ok := outcomes[*list.Outcome]
		if !ok {
			return fault.New(fault.InvalidInput, "%.80q is no outcome.", *list.Outcome).WithHint("Use WON, LOST, TIED or BOTH_BAD.").At("where.outcome")
		}
		for seat := range battles.seats {
			battles.seats[seat] = battle.And(battles.seats[seat], battle.OutcomeIn(wanted[seat]...))
		}
	}
	if list.Opponent == nil {
		return nil
	}
	opponent, err := s.submissions.Visible(ctx, *list.Opponent)
	if err != nil {
		return fault.At(err, "where.opponent")
	}
	for seat, across := range []predicate.Battle{battle.BID(opponent.ID), battle.AID(opponent.ID)} {
		battles.seats[seat] = battle.And(battles.seats[seat], across)
	}
	return nil
}

func (s *Service) withTags(ctx context.Context, tags []string) ([]predicate.Battle, error) {
	if len(tags) > tag.MaxCount+1 {
		return nil, fault.New(fault.LimitExceeded, "No battle has %d tags.", len(tags)).WithHint("Use at most %d.", tag.MaxCount+1).At("where.tags")
	}
	var where []predicate.Battle
	for i, text := range tags {
		parsed, err := tag.Parse(text)
		if err != nil {
			return nil, fault.At(err, fmt.Sprintf("where.tags.%d", i))
		}
		hasTag, err := segment.HasTag(ctx, s.db.Read, parsed)
		if err != nil {
			return nil, err
		}
		where = append(where, hasTag)
	}
	return where, nil
}
