package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/submission"
)

func (r *aliasResolver) Warnings(ctx context.Context, obj *ent.SubmissionAlias) ([]string, error) {
	return r.s.Submissions.AliasWarnings(ctx, obj)
}

func (r *submissionResolver) SafetyGate(ctx context.Context, obj *ent.Submission) (*submission.GateStatus, error) {
	status, err := r.s.Submissions.GateStatus(ctx, obj)
	if status == "" {
		return nil, err
	}
	return &status, nil
}
