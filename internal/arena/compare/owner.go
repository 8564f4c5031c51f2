package compare

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Vote stores the owner's choice and ranks again. The same vote again changes nothing.
func (s *Service) Vote(ctx context.Context, matchID string, outcome record.Outcome) (*ent.Comparison, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	if err := arena.CheckOutcome(outcome); err != nil {
		return nil, err
	}
	id, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (string, error) {
		m, err := tx.ComparisonMatch.Query().Where(comparisonmatch.ID(matchID)).WithComparison().Only(ctx)
		if ent.IsNotFound(err) || err == nil && !viewer.From(ctx).Owns(m.Edges.Comparison.DeveloperID) {
			return "", fault.New(fault.NotFound, "There is no match %.80q.", matchID).At("match")
		}
		if err != nil {
			return "", err
		}
		switch c := m.Edges.Comparison; {
		case c.Judge != comparison.JudgeOwner:
			return "", fault.New(fault.InvalidState, "The judge of this comparison is %s.", c.JudgeName).At("match")
		case m.Outcome == outcome:
			return c.ID, nil
		case m.Outcome != "":
			return "", fault.New(fault.Conflict, "The match already has the vote %s.", m.Outcome).WithHint("A vote cannot be changed.").At("match")
		}
		if err := s.saveOutcome(ctx, tx, m, outcome); err != nil {
			return "", err
		}
		if err := s.followRun(ctx, tx, m.ComparisonID, matchesForOwner/2); err != nil {
			return "", err
		}
		standings, judged, err := rank(ctx, tx.Client, m.ComparisonID)
		if err != nil {
			return "", err
		}
		return m.ComparisonID, tx.Comparison.Update().Where(comparison.ID(m.ComparisonID)).SetStandings(standings).SetNumJudged(judged).Exec(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("store the vote: %w", err)
	}
	return s.Get(ctx, id)
}

// Export streams the judged matches of one of the viewer's comparisons. An error is the last thing that it yields.
func (s *Service) Export(ctx context.Context, id string) (iter.Seq2[battlelog.Export, error], error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	c, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	matches, err := s.db.Read.ComparisonMatch.Query().Where(comparisonmatch.ComparisonID(id), comparisonmatch.OutcomeNotNil()).Order(comparisonmatch.ByID()).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the judged matches: %w", err)
	}
	slugs, rounds := map[string]string{}, byRound(matches)
	for _, sub := range c.Edges.Submissions {
		slugs[sub.ID] = sub.Slug
	}
	return func(yield func(battlelog.Export, error) bool) {
		for _, number := range slices.Sorted(maps.Keys(rounds)) {
			r, err := s.round(ctx, rounds[number][0])
			if err != nil {
				yield(battlelog.Export{}, err)
				return
			}
			for _, m := range rounds[number] {
				e := battlelog.Export{ID: m.ID, Time: m.CreatedAt, A: slugs[m.AID], B: slugs[m.BID], Outcome: m.Outcome}
				e.Conversation, e.ReplyA, e.ReplyB = json.RawMessage(r.encoded), r.replies[m.AID], r.replies[m.BID]
				if !yield(e, nil) {
					return
				}
			}
		}
	}, nil
}
