package compare

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
)

const (
	// matchesForOwner is how many matches a run makes in advance for an owner who judges. The next run starts at half of them.
	matchesForOwner = 4 * atOnce
	// mostUnreadable is how many matches a judge may fail to decide before it has decided any.
	mostUnreadable = 20
)

// Preparing says what the comparison's experiment waits for before it can be played. It is empty for any other comparison.
func (s *Service) Preparing(ctx context.Context, id string) (string, error) {
	e, err := experiment.OfComparison(ctx, s.db.Read, id)
	if e == nil || e.Status != entabtest.StatusPREPARING {
		return "", err
	}
	return "Waiting for the experiment's submissions.", nil
}

// An experimentPlay is a worker's turn at an experiment's comparison. In place of every pair on every conversation, it
// has the drawn challenger meet the incumbent on its next few, and judges those at once.
//
// Each challenger takes the conversations in the same order, and none twice. Its battles are thus independent of each other,
// as its evidence needs, and the incumbent answers each conversation once for all.
type experimentPlay struct {
	*Service
	w Work
	c *ent.Comparison
	// decide is nil if the owner judges.
	decide judge
	// played holds the number of each submission's matches.
	played map[string]int
}

func (s *Service) playExperiment(ctx context.Context, w Work, c *ent.Comparison) (summary string, err error) {
	p := &experimentPlay{Service: s, w: w, c: c, played: map[string]int{}}
	if err := p.resume(ctx); err != nil {
		return "", err
	}
	for summary == "" {
		summary, err = p.step(ctx)
		if err != nil {
			return "", err
		}
	}
	return summary, nil
}

// resume finds what earlier workers have played, and judges what they have left.
func (p *experimentPlay) resume(ctx context.Context) error {
	matches, err := p.db.Read.ComparisonMatch.Query().Where(comparisonmatch.ComparisonID(p.c.ID)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the matches: %w", err)
	}
	for _, m := range matches {
		p.played[m.AID]++
		p.played[m.BID]++
	}
	if p.c.Judge == comparison.JudgeOwner {
		return nil
	}
	p.decide, err = p.judgeOf(ctx, p.c)
	if err != nil {
		return err
	}
	return p.judgeAll(ctx, slices.DeleteFunc(matches, func(m *ent.ComparisonMatch) bool { return m.Outcome != "" }))
}

// step plays one challenger's next matches. It returns a summary when the run has nothing more to do.
func (p *experimentPlay) step(ctx context.Context) (summary string, err error) {
	e, err := experiment.OfComparison(ctx, p.db.Read, p.c.ID)
	if err != nil {
		return "", err
	}
	open, err := openMatches(p.db.Read, p.c.ID).Count(ctx)
	if err != nil {
		return "", fmt.Errorf("count the open matches: %w", err)
	}
	counted := e.AWins + e.BWins + e.Ties
	p.w.Progress(counted, min(e.MaxBattles, e.NumChallengers*p.c.NumConversations))
	arms := slices.DeleteFunc(experiment.Contending(e), func(arm *ent.ExperimentArm) bool { return p.played[arm.SubmissionID] == p.c.NumConversations })

	switch {
	case e.FinishedAt != nil && counted == 0:
		return "", fault.New(fault.InvalidState, "The experiment has ended before its first battle. %s", *e.Detail)
	case e.FinishedAt != nil:
		return *e.Detail, nil
	case p.decide == nil && (open >= matchesForOwner || open > 0 && len(arms) == 0):
		return fmt.Sprintf("%d matches wait for your votes. More are played as you judge.", open), nil
	case counted == 0 && open > 0 && (open >= mostUnreadable || len(arms) == 0):
		return "", errUnreadable(p.c)
	case len(arms) == 0:
		return "", p.w.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return experiment.RunOut(ctx, tx, p.c.ID, p.c.NumConversations)
		})
	}
	return "", p.meet(ctx, e, contestant(p.c, experiment.DrawArm(arms).SubmissionID))
}

func (p *experimentPlay) meet(ctx context.Context, e *ent.ABTest, challenger *ent.Submission) error {
	from, together := p.played[challenger.ID], atOnce
	to := min(from+atOnce, p.c.NumConversations)
	if e.MaxLatencySeconds != nil {
		// Replies that are made together slow each other down.
		together = 1
	}
	if err := p.answerUpTo(ctx, p.w, contestant(p.c, e.AID), to, together, func(int) {}); err != nil {
		return err
	}
	err := p.answerUpTo(ctx, p.w, challenger, to, together, func(int) {})
	if f := fault.As(err); f != nil && !f.Passing {
		return p.w.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return p.config.Experiments.DropFailed(ctx, tx, p.c.ID, challenger.ID, f.Message)
		})
	}
	if err != nil {
		return err
	}

	var matches []*ent.ComparisonMatch
	err = p.w.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		matches, err = tx.ComparisonMatch.MapCreateBulk(make([]struct{}, to-from), func(create *ent.ComparisonMatchCreate, i int) {
			seats, first := [2]string{e.AID, challenger.ID}, rand.IntN(2)
			create.SetComparisonID(p.c.ID).SetNumber(from + i).SetAID(seats[first]).SetBID(seats[1-first])
		}).Save(ctx)
		if err != nil {
			return err
		}
		experiment.Notify(tx, e.ID)
		return tx.Comparison.Update().Where(comparison.ID(p.c.ID)).AddNumMatches(len(matches)).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("pair the replies of %s: %w", challenger.Slug, err)
	}
	p.played[challenger.ID] = to
	if p.decide == nil {
		return nil
	}
	return p.judgeAll(ctx, matches)
}

func (p *experimentPlay) judgeAll(ctx context.Context, matches []*ent.ComparisonMatch) error {
	for _, m := range matches {
		if err := p.judgeRound(ctx, p.w, p.decide, []*ent.ComparisonMatch{m}); err != nil {
			return fmt.Errorf("judge conversation %d: %w", m.Number+1, err)
		}
	}
	return nil
}
