package submission

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Measure starts a SAFETY, PROFILE or EVALUATE run, or returns the one that is under way.
func (s *Service) Measure(ctx context.Context, slug string, kind pipelinerun.Kind) (Started, error) {
	return s.change(ctx, slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		return s.startBeside(ctx, tx, sub, run.For(kind, sub))
	})
}

// startBeside starts a run that leaves the status as it is.
func (s *Service) startBeside(ctx context.Context, tx *store.Tx, sub *ent.Submission, req run.Request) (*ent.PipelineRun, error) {
	if req.Kind == pipelinerun.KindEVALUATE && !s.config.CanEvaluate {
		return nil, fault.New(fault.Unavailable, "This server has no judge to evaluate with.").
			WithHint("Ask the operator to set --judge-url and --judge-model.").At("measurement")
	}
	if err := requireAnswer(ctx, tx.Client, sub); err != nil {
		return nil, err
	}
	return s.startOnce(ctx, tx, req)
}

func (s *Service) startOnce(ctx context.Context, tx *store.Tx, req run.Request) (*ent.PipelineRun, error) {
	same := tx.PipelineRun.Query().Where(pipelinerun.KindEQ(req.Kind), pipelinerun.Argument(req.Argument), run.Unfinished())
	if req.SubmissionID != "" {
		same.Where(pipelinerun.SubmissionID(req.SubmissionID))
	}
	if r, err := same.First(ctx); !ent.IsNotFound(err) {
		return r, err
	}
	return s.runs.Start(ctx, tx, req)
}

// CancelRun ends a run at once. A canceled deploy leaves its submission FAILED.
func (s *Service) CancelRun(ctx context.Context, id string) (Started, error) {
	r, err := s.runs.Own(ctx, id)
	if err != nil {
		return Started{}, err
	}
	if r.Kind == pipelinerun.KindTEARDOWN {
		return Started{}, fault.New(fault.InvalidState, "A teardown cannot be canceled, since its holds are already released.").
			WithHint("Redeploy the submission afterwards.").At("run")
	}
	return s.start(ctx, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
		if err := s.runs.Cancel(ctx, tx, id, fmt.Sprintf("Canceled by %s.", viewer.From(ctx).UID)); err != nil {
			return nil, fault.At(err, "run")
		}
		if r.Kind != pipelinerun.KindDEPLOY {
			return r, nil
		}
		cause := byViewer(ctx, r.DeveloperID)
		cause.Detail = "Its deploy was canceled."
		return r, Move(ctx, tx, r.SubmissionID, entsub.StatusFAILED, cause)
	})
}

// RetryRun starts a failed or canceled run again, as a new run that names it as its parent and
// skips the stages whose results have survived.
func (s *Service) RetryRun(ctx context.Context, id string, hubToken *string) (Started, error) {
	r, err := s.runs.Own(ctx, id)
	if err != nil {
		return Started{}, err
	}
	if r.Status != pipelinerun.StatusFAILED && r.Status != pipelinerun.StatusCANCELED {
		return Started{}, fault.New(fault.InvalidState, "The run is %s.", r.Status).WithHint("Only a FAILED or CANCELED run can be retried.").At("run")
	}
	again := run.Request{Kind: r.Kind, DeveloperID: r.DeveloperID, SubmissionID: r.SubmissionID, ParentID: r.ID, Argument: r.Argument}
	if r.Kind == pipelinerun.KindCOMPARE {
		// It would ask its submissions again, of which one may since have gone out of the viewer's sight.
		visible, err := s.db.Read.Comparison.Query().Where(comparison.ID(r.Argument)).Exist(ctx)
		if err != nil {
			return Started{}, fmt.Errorf("find the run's comparison: %w", err)
		}
		if !visible {
			return Started{}, fault.New(fault.InvalidState, "The run's comparison has been deleted, or has a submission that you can no longer see.").At("run")
		}
	}
	if r.SubmissionID == "" {
		return s.start(ctx, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) { return s.startOnce(ctx, tx, again) })
	}
	sub, err := s.db.Read.Submission.Get(ctx, r.SubmissionID)
	if err != nil {
		return Started{}, fmt.Errorf("read the run's submission: %w", err)
	}
	switch r.Kind {
	case pipelinerun.KindDEPLOY:
		return s.redeploy(ctx, sub.Slug, text(hubToken), r.ID)
	case pipelinerun.KindTEARDOWN:
		if err := requireDown(sub); err != nil {
			return Started{}, fault.New(fault.InvalidState, "%s has been redeployed since.", sub.Slug).WithHint("Use submissionTeardown.").At("run")
		}
		return s.Teardown(ctx, sub.Slug)
	}
	return s.change(ctx, sub.Slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		return s.startBeside(ctx, tx, sub, again)
	})
}
