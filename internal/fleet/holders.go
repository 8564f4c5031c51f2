package fleet

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	// holdersShown bounds each list of Holders. Every submission of a server may hold its default reward model.
	holdersShown = 20
	// artifactsPerRead bounds the arguments of one statement.
	artifactsPerRead = 200
)

// Holders is what keeps an artifact. Each list has the newest few, and Count is of them all.
type Holders struct {
	Count   int
	Holds   []*ent.Hold
	Rewards []*ent.LearnedReward
	Runs    []*ent.PipelineRun
}

type holdersField struct{}

// Holders returns nil for all but admins, since artifacts are shared across accounts.
func (s *Service) Holders(ctx context.Context, a *ent.Artifact) (*Holders, error) {
	if !viewer.From(ctx).IsAdmin() {
		return nil, nil
	}
	return store.Load(store.BatchOf[*ent.Artifact](ctx), holdersField{}, a, func(artifacts []*ent.Artifact) ([]*Holders, error) {
		return s.holdersOf(ctx, artifacts[:min(len(artifacts), artifactsPerRead)])
	})
}

func (s *Service) holdersOf(ctx context.Context, artifacts []*ent.Artifact) ([]*Holders, error) {
	ids := make([]string, len(artifacts))
	for i, a := range artifacts {
		ids[i] = a.ID
	}
	loaded, err := s.db.Read.Artifact.Query().Where(artifact.IDIn(ids...)).
		WithHolds(func(q *ent.HoldQuery) { q.Order(ent.Desc(hold.FieldID)) }).
		WithRewards(func(q *ent.LearnedRewardQuery) {
			q.Where(learnedreward.StatusEQ(learnedreward.StatusREADY)).Order(ent.Desc(learnedreward.FieldID))
		}).
		WithPins(func(q *ent.PipelineRunQuery) { q.Where(run.Unfinished()).Order(ent.Desc(pipelinerun.FieldID)) }).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read what holds artifacts: %w", err)
	}

	all := make([]*Holders, len(ids))
	var shown []*ent.Hold
	for i, a := range store.InOrder(ids, loaded, func(a *ent.Artifact) string { return a.ID }) {
		all[i] = &Holders{}
		if a == nil {
			continue // It was deleted meanwhile.
		}
		holds, rewards, runs := a.Edges.Holds, a.Edges.Rewards, a.Edges.Pins
		all[i] = &Holders{len(holds) + len(rewards) + len(runs), newest(holds), newest(rewards), newest(runs)}
		for _, h := range all[i].Holds {
			h.Edges.Artifact = a
		}
		shown = append(shown, all[i].Holds...)
	}
	return all, s.loadSubmissions(ctx, shown)
}

func newest[Row any](rows []Row) []Row { return rows[:min(len(rows), holdersShown)] }

func (s *Service) loadSubmissions(ctx context.Context, holds []*ent.Hold) error {
	ids := make([]string, len(holds))
	for i, h := range holds {
		ids[i] = h.SubmissionID
	}
	subs, err := s.db.Read.Submission.Query().Where(submission.IDIn(ids...)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the submissions that hold artifacts: %w", err)
	}
	for i, sub := range store.InOrder(ids, subs, func(sub *ent.Submission) string { return sub.ID }) {
		holds[i].Edges.Submission = sub
	}
	return nil
}
