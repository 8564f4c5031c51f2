package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
)

// nodes loads each type of Node by the prefix of its ids. The row's policy decides who gets it.
var nodes = map[string]func(ctx context.Context, s Services, id string) (ent.Noder, error){
	"abt": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.Arena.Experiments.ABTests().Where(abtest.ID(id)).Only(ctx)
	},
	"art": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.Artifact.Get(ctx, id)
	},
	"btl": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.Arena.Battle(ctx, id)
	},
	"cmp": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.Comparisons.Query().Where(comparison.ID(id)).Only(ctx)
	},
	"dep": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.Deployment.Get(ctx, id)
	},
	"dev": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.Developer.Get(ctx, id)
	},
	"imp": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.BattleImport.Get(ctx, id)
	},
	"key": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.APIKey.Get(ctx, id)
	},
	"rpl": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.Feedback.Reply(ctx, id)
	},
	"run": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.PipelineRun.Get(ctx, id)
	},
	"rwd": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.Training.Query().Where(learnedreward.ID(id)).Only(ctx)
	},
	"sub": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.Submission.Get(ctx, id)
	},
	"upl": func(ctx context.Context, s Services, id string) (ent.Noder, error) {
		return s.DB.Read.Upload.Get(ctx, id)
	},
}
