package resolvers

import (
	"context"
	"time"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/fleet/upload"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *mutationResolver) UploadCreate(ctx context.Context, input upload.Input) (*graph.UploadCreatePayload, error) {
	announced, err := r.s.Uploads.Create(ctx, input)
	faults, err := userErrors(err)
	return &graph.UploadCreatePayload{Upload: announced.Upload, Created: announced.Created, MissingParts: announced.Missing, UserErrors: faults}, err
}

func (r *mutationResolver) UploadDelete(ctx context.Context, input graph.UploadDeleteInput) (*graph.UploadDeletePayload, error) {
	faults, err := userErrors(r.s.Uploads.Delete(ctx, input.Upload))
	return &graph.UploadDeletePayload{UserErrors: faults}, err
}

func (r *queryResolver) Uploads(ctx context.Context, first *int, after *entgql.Cursor[string]) (*ent.UploadConnection, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	first, err := r.pageSize(first, nil, after)
	if err != nil {
		return nil, err
	}
	return r.s.DB.Read.Upload.Query().Paginate(ctx, after, first, nil, nil)
}

func (r *uploadResolver) Files(ctx context.Context, obj *ent.Upload) ([]*manifest.File, error) {
	files := make([]*manifest.File, len(obj.Files))
	for i := range files {
		files[i] = &obj.Files[i]
	}
	return files, nil
}

func (r *uploadResolver) ExpiresAt(ctx context.Context, obj *ent.Upload) (*time.Time, error) {
	return new(r.s.Uploads.ExpiresAt(obj)), nil
}

func (r *Resolver) Upload() graph.UploadResolver { return &uploadResolver{r} }

type uploadResolver struct{ *Resolver }
