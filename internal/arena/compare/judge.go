package compare

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
)

// A judge returns an outcome for each match of a round, or the empty one where it cannot tell.
type judge func(context.Context, *round, []*ent.ComparisonMatch) ([]record.Outcome, error)

// AwaitsOwner reports whether the comparison has no judge for a run to ask.
func (s *Service) AwaitsOwner(ctx context.Context, id string) (bool, error) {
	c, err := s.Get(ctx, id)
	return err == nil && c.Judge == comparison.JudgeOwner, err
}

// Judge decides the matches that have no outcome, and ranks the submissions. The context must see every row.
func (s *Service) Judge(ctx context.Context, w Work) (summary string, err error) {
	c, err := s.begin(ctx, w)
	if err != nil {
		return "", err
	}
	decide, err := s.judgeOf(ctx, c)
	if err != nil {
		return "", err
	}
	open, err := s.db.Read.ComparisonMatch.Query().Where(comparisonmatch.ComparisonID(c.ID), comparisonmatch.OutcomeIsNil()).All(ctx)
	if err != nil {
		return "", fmt.Errorf("read the open matches: %w", err)
	}
	done, rounds := c.NumMatches-len(open), byRound(open)
	for _, number := range slices.Sorted(maps.Keys(rounds)) {
		w.Progress(done, c.NumMatches)
		if err := s.judgeRound(ctx, w, decide, rounds[number]); err != nil {
			return "", fmt.Errorf("judge conversation %d: %w", number+1, err)
		}
		done += len(rounds[number])
	}
	w.Progress(done, c.NumMatches)

	standings, judged, err := rank(ctx, s.db.Read, c.ID)
	if err != nil {
		return "", err
	}
	if judged == 0 {
		return "", errUnreadable(c)
	}
	if judged < c.NumMatches {
		w.Log(ctx, "%d matches are left out, since the judge's answer could not be read.", c.NumMatches-judged)
	}
	best := contestant(c, standings[0].SubmissionID)
	summary = fmt.Sprintf("%s judged %d matches, and %s is rated highest.", c.JudgeName, judged, best.Slug)
	return summary, w.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.Comparison.Update().Where(comparison.ID(c.ID)).SetStandings(standings).Exec(ctx)
	})
}

func errUnreadable(c *ent.Comparison) error {
	return fault.New(fault.EngineFailed, "None of the answers of %s could be read.", c.JudgeName).WithHint("Use another judge.")
}

func byRound(matches []*ent.ComparisonMatch) map[int][]*ent.ComparisonMatch {
	rounds := map[int][]*ent.ComparisonMatch{}
	for _, m := range matches {
		rounds[m.Number] = append(rounds[m.Number], m)
	}
	return rounds
}

func (s *Service) judgeRound(ctx context.Context, w Work, decide judge, matches []*ent.ComparisonMatch) error {
	r, err := s.round(ctx, matches[0])
	if err != nil {
		return err
	}
	// In an experiment, most of a round's replies have been judged before.
	maps.DeleteFunc(r.replies, func(id, _ string) bool {
		return !slices.ContainsFunc(matches, func(m *ent.ComparisonMatch) bool { return m.AID == id || m.BID == id })
	})
	outcomes, err := decide(ctx, r, matches)
	if err != nil {
		return err
	}
	return w.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		judged := 0
		for i, m := range matches {
			if outcomes[i] == "" {
				continue
			}
			if err := s.saveOutcome(ctx, tx, m, outcomes[i]); err != nil {
				return err
			}
			judged++
		}
		return tx.Comparison.Update().Where(comparison.ID(w.ComparisonID)).AddNumJudged(judged).Exec(ctx)
	})
}

func (s *Service) saveOutcome(ctx context.Context, tx *store.Tx, m *ent.ComparisonMatch, outcome record.Outcome) error {
	if err := tx.ComparisonMatch.Update().Where(comparisonmatch.ID(m.ID)).SetOutcome(outcome).Exec(ctx); err != nil {
		return err
	}
	return s.config.Experiments.CountMatch(ctx, tx, m, outcome)
}

func (s *Service) judgeOf(ctx context.Context, c *ent.Comparison) (judge, error) {
	if c.Judge == comparison.JudgeRewardModel && c.RewardOf == "" {
		return s.learnedJudge(ctx, c.ID, c.JudgeName)
	}
	if c.Judge == comparison.JudgeRewardModel {
		return s.rewardJudge(ctx, c.RewardOf)
	}
	if s.config.Judge == nil || s.config.Judge.Name() != c.JudgeName {
		return nil, fault.New(fault.InvalidState, "The server no longer has the judge %s.", c.JudgeName).WithHint("Start another comparison.")
	}
	return s.askChatModel, nil
}

func (s *Service) askChatModel(ctx context.Context, r *round, matches []*ent.ComparisonMatch) (outcomes []record.Outcome, err error) {
	for some := range slices.Chunk(matches, atOnce) {
		more, err := parallel.Map(ctx, len(some), func(ctx context.Context, i int) (record.Outcome, error) {
			return s.config.Judge.Compare(ctx, r.conversation, r.replies[some[i].AID], r.replies[some[i].BID])
		})
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
	}
	return outcomes, nil
}

// rewardJudge scores replies as the holder's best-of-N scores its candidates.
func (s *Service) rewardJudge(ctx context.Context, holderID string) (judge, error) {
	holder, err := s.db.Read.Submission.Get(ctx, holderID)
	if err != nil {
		return nil, fmt.Errorf("read the judge's submission: %w", err)
	}
	artifacts, err := s.fleet.Held(ctx, holderID, hold.RoleEQ(hold.RoleREWARD))
	if err != nil {
		return nil, err
	}
	if len(artifacts) == 0 {
		return nil, fault.New(fault.InvalidState, "%s, whose reward model is the judge, has been torn down.", holder.Slug).
			WithHint("Redeploy it, then retry the run.")
	}
	return byScore(func(ctx context.Context, c prompt.Conversation, texts []string) ([]fleet.Reward, error) {
		return s.fleet.Rewards(ctx, artifacts[0], holder, c, texts)
	}), nil
}

// byScore returns the judge that prefers the higher score.
func byScore(score func(context.Context, prompt.Conversation, []string) ([]fleet.Reward, error)) judge {
	return func(ctx context.Context, r *round, matches []*ent.ComparisonMatch) ([]record.Outcome, error) {
		// Equal replies are scored once, so that rounding cannot tell them apart.
		texts := slices.Compact(slices.Sorted(maps.Values(r.replies)))
		rewards, err := score(ctx, r.conversation, texts)
		if err != nil {
			return nil, err
		}
		outcomes := make([]record.Outcome, len(matches))
		for i, m := range matches {
			a, b := r.replies[m.AID], r.replies[m.BID]
			outcomes[i] = higher(a, b, rewards[slices.Index(texts, a)].Score, rewards[slices.Index(texts, b)].Score)
		}
		return outcomes, nil
	}
}

// higher never lets an empty reply beat a full one.
func higher(a, b string, scoreA, scoreB float64) record.Outcome {
	switch {
	case a != "" && (b == "" || scoreA > scoreB):
		return record.OutcomeA
	case b != "" && (a == "" || scoreB > scoreA):
		return record.OutcomeB
	}
	return record.OutcomeTie
}
