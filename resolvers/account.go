package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *developerResolver) Keys(ctx context.Context, obj *ent.Developer) ([]*ent.APIKey, error) {
	keys, err := obj.Keys(ctx)
	return oldestFirst(keys, func(k *ent.APIKey) string { return k.ID }), err
}

func (r *mutationResolver) DeveloperCreate(ctx context.Context, input auth.NewDeveloper) (*graph.DeveloperCreatePayload, error) {
	account, key, err := r.s.Auth.CreateDeveloper(ctx, input)
	if err != nil {
		faults, err := userErrors(err)
		return &graph.DeveloperCreatePayload{UserErrors: faults}, err
	}
	account, err = r.s.DB.Read.Developer.Get(ctx, account.ID)
	return &graph.DeveloperCreatePayload{Developer: account, APIKey: &key.Secret}, err
}

func (r *mutationResolver) APIKeyCreate(ctx context.Context, input graph.APIKeyCreateInput) (*graph.APIKeyCreatePayload, error) {
	key, err := r.s.Auth.CreateKey(ctx, orEmpty(input.Developer), input.Name)
	if err != nil {
		faults, err := userErrors(err)
		return &graph.APIKeyCreatePayload{UserErrors: faults}, err
	}
	return &graph.APIKeyCreatePayload{Key: key.APIKey, APIKey: &key.Secret}, nil
}

func (r *mutationResolver) APIKeyRevoke(ctx context.Context, input graph.APIKeyRevokeInput) (*graph.APIKeyRevokePayload, error) {
	if err := r.s.Auth.RevokeKey(ctx, input.Key); err != nil {
		faults, err := userErrors(err)
		return &graph.APIKeyRevokePayload{UserErrors: faults}, err
	}
	key, err := r.s.DB.Read.APIKey.Get(ctx, input.Key)
	return &graph.APIKeyRevokePayload{Key: key}, err
}

func (r *mutationResolver) DeveloperDisable(ctx context.Context, input graph.DeveloperInput) (*graph.DeveloperPayload, error) {
	return developerPayload(r.s.Auth.Disable(ctx, input.Developer))
}

func (r *mutationResolver) DeveloperEnable(ctx context.Context, input graph.DeveloperInput) (*graph.DeveloperPayload, error) {
	return developerPayload(r.s.Auth.Enable(ctx, input.Developer))
}

func (r *mutationResolver) DeveloperSetRole(ctx context.Context, input graph.DeveloperSetRoleInput) (*graph.DeveloperPayload, error) {
	return developerPayload(r.s.Auth.SetRole(ctx, input.Developer, input.Role))
}

func (r *mutationResolver) DeveloperSetTeam(ctx context.Context, input graph.DeveloperSetTeamInput) (*graph.DeveloperPayload, error) {
	return developerPayload(r.s.Auth.SetTeam(ctx, input.Developer, input.Team))
}

func (r *mutationResolver) SubmissionsTransfer(ctx context.Context, input graph.SubmissionsTransferInput) (*graph.SubmissionsTransferPayload, error) {
	n, err := r.s.Submissions.Transfer(ctx, input.From, input.To)
	if err != nil {
		faults, err := userErrors(err)
		return &graph.SubmissionsTransferPayload{UserErrors: faults}, err
	}
	return &graph.SubmissionsTransferPayload{NumSubmissions: &n}, nil
}

func (r *queryResolver) Viewer(ctx context.Context) (*viewer.Viewer, error) {
	if v := viewer.From(ctx); v.Role != "" {
		return &v, nil
	}
	return nil, nil
}

func (r *queryResolver) Developer(ctx context.Context, uid string) (*ent.Developer, error) {
	return orNull(r.s.DB.Read.Developer.Query().Where(developer.UID(uid)).Only(ctx))
}

func (r *queryResolver) Developers(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string]) (*ent.DeveloperConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx), err); err != nil {
		return nil, err
	}
	return r.s.DB.Read.Developer.Query().Paginate(ctx, after, first, before, last)
}

func (r *viewerResolver) Developer(ctx context.Context, obj *viewer.Viewer) (*ent.Developer, error) {
	return orNull(r.s.DB.Read.Developer.Get(ctx, obj.DeveloperID))
}

func (r *viewerResolver) Voter(ctx context.Context, obj *viewer.Viewer) (*string, error) {
	if !obj.IsToken() {
		return nil, nil
	}
	return &obj.Voter, nil
}

func (r *viewerResolver) Teammates(ctx context.Context, obj *viewer.Viewer) ([]*ent.Developer, error) {
	return r.s.DB.Read.Developer.Query().Where(developer.IDIn(obj.Teammates.IDs()...)).Order(developer.ByID()).All(ctx)
}

func (r *Resolver) Developer() graph.DeveloperResolver { return &developerResolver{r} }

func (r *Resolver) Viewer() graph.ViewerResolver { return &viewerResolver{r} }

type (
	developerResolver struct{ *Resolver }
	viewerResolver    struct{ *Resolver }
)
