package run

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Developer returns a run's owner, and reads those of all the runs of a query at once.
func (s *Service) Developer(ctx context.Context, r *ent.PipelineRun) (*ent.Developer, error) {
	return auth.LoadDeveloper(ctx, s.db.Read, store.BatchOf[*ent.PipelineRun](ctx), r, func(r *ent.PipelineRun) string { return r.DeveloperID })
}
