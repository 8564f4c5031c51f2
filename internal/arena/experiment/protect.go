package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// deploy takes one step toward a submission that answers, and says what it still waits for. Where voters decide, it
// brings the submission back if need be, and makes it PROTECTED.
func (s *Service) deploy(ctx context.Context, st *state, id string) (wait string, err error) {
	sub, err := st.tx.Submission.Get(ctx, id)
	if err != nil || sub.Status == entsub.StatusPROTECTED {
		return "", err
	}
	if sub.Status == entsub.StatusPENDING {
		return deploying(sub), nil
	}
	ready, err := canAnswer(ctx, st.tx.Client, sub)
	switch {
	case err != nil:
		return "", err
	case !ready && sub.ExperimentID == st.ID:
		return "", whyNotDeployed(ctx, sub)
	case !ready && !isLive(st.ABTest):
		return "", errCannotAnswer(sub)
	case !isLive(st.ABTest):
		return "", nil
	}
	return s.protect(ctx, st, sub, ready)
}

func deploying(sub *ent.Submission) string {
	return fmt.Sprintf("Waiting for %s to be deployed.", sub.Slug)
}

// whyNotDeployed returns the fault of a variant that cannot answer.
func whyNotDeployed(ctx context.Context, sub *ent.Submission) error {
	change, err := sub.QueryStatusChanges().Where(statuschange.ToEQ(statuschange.ToFAILED), statuschange.DetailNotNil()).First(ctx)
	if ent.IsNotFound(err) {
		return errCannotAnswer(sub)
	}
	if err != nil {
		return err
	}
	return fault.New(fault.InvalidState, "%s could not be deployed. %s", sub.Slug, *change.Detail)
}

func (s *Service) protect(ctx context.Context, st *state, sub *ent.Submission, ready bool) (wait string, err error) {
	leaving, err := sub.QueryRuns().Where(pipelinerun.KindEQ(pipelinerun.KindTEARDOWN), run.Unfinished()).Exist(ctx)
	if err != nil || leaving {
		return fmt.Sprintf("Waiting for the teardown of %s to end.", sub.Slug), err
	}
	if !ready && slices.Contains(st.BroughtBack, sub.ID) {
		return "", fault.New(fault.InvalidState, "%s could not be deployed again. Its newest run says why.", sub.Slug)
	}

	if sub.ReturnsTo == nil {
		returnsTo := entsub.ReturnsToINACTIVE
		if sub.Status == entsub.StatusDEPLOYED {
			returnsTo = entsub.ReturnsToDEPLOYED
		}
		if err := st.tx.Submission.Update().Where(entsub.ID(sub.ID)).SetReturnsTo(returnsTo).Exec(ctx); err != nil {
			return "", err
		}
	}
	cause := submission.Cause{Reason: statuschange.ReasonABTest, Detail: fmt.Sprintf("The experiment %s needs it.", st.ID)}
	if ready {
		return "", submission.Move(ctx, st.tx, sub.ID, entsub.StatusPROTECTED, cause)
	}
	st.BroughtBack = append(st.BroughtBack, sub.ID)
	return deploying(sub), s.bringBack(ctx, st.tx, sub.ID, cause)
}

// bringBack undoes a redeploy that is refused halfway, as that of a blend without its members is, so that the rest can commit.
func (s *Service) bringBack(ctx context.Context, tx *store.Tx, id string, cause submission.Cause) error {
	if _, err := tx.ExecContext(ctx, "SAVEPOINT bring_back"); err != nil {
		return err
	}
	_, err := s.submissions.BringBack(ctx, tx, id, cause)
	if fault.As(err) != nil {
		if _, err := tx.ExecContext(ctx, "ROLLBACK TO SAVEPOINT bring_back"); err != nil {
			return err
		}
	}
	return err
}
