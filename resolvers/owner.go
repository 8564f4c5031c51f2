package resolvers

import (
	"context"
	"fmt"

	"github.com/99designs/gqlgen/graphql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ownerOnly is the @owner directive. Privacy policies guard rows, and this guards their fields.
func ownerOnly(ctx context.Context, obj any, next graphql.Resolver) (any, error) {
	v, allowed := viewer.From(ctx), false
	switch o := obj.(type) {
	case *ent.Developer:
		allowed = v.Owns(o.ID)
	case *ent.Submission:
		allowed = v.Reads(o.DeveloperID)
	case *chat.Reply:
		allowed = v.Reads(o.Submission.DeveloperID)
	default:
		return nil, fmt.Errorf("@owner does not know who owns a %T", obj)
	}
	if !allowed {
		return nil, nil
	}
	return next(ctx)
}
