// Package viewer says who is asking. It is a leaf, so that ent's privacy policies can import it.
package viewer

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Role is what a developer's keys may do.
type Role string

// The roles.
const (
	Admin     Role = "ADMIN"
	Developer Role = "DEVELOPER"
	Frontend  Role = "FRONTEND"
)

// Valid reports whether there is such a role.
func (r Role) Valid() bool { return r == Admin || r == Developer || r == Frontend }

// Viewer is the caller. The zero value has no key.
type Viewer struct {
	DeveloperID string
	UID         string
	Role        Role
	KeyID       string
	// Voter, if set, is the one end user that the viewer may act for.
	Voter string
}

// IsAdmin reports whether the viewer may do everything.
func (v Viewer) IsAdmin() bool { return v.Role == Admin }

// Owns reports whether the viewer is that developer or an admin.
func (v Viewer) Owns(developerID string) bool {
	return v.IsAdmin() || (v.DeveloperID != "" && v.DeveloperID == developerID)
}

type (
	viewerKey struct{}
	systemKey struct{}
)

// With returns a context that carries the viewer.
func With(ctx context.Context, v Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, v)
}

// From returns the context's viewer.
func From(ctx context.Context) Viewer {
	v, _ := ctx.Value(viewerKey{}).(Viewer)
	return v
}

// System returns a context whose queries see every row. Its viewer stays what it was.
func System(ctx context.Context) context.Context {
	return context.WithValue(ctx, systemKey{}, true)
}

// IsSystem reports whether the context came from System.
func IsSystem(ctx context.Context) bool { return ctx.Value(systemKey{}) != nil }

// Require returns a fault unless the viewer is an admin or has one of the roles.
func Require(ctx context.Context, roles ...Role) error {
	v := From(ctx)
	switch {
	case v.Role == "":
		return fault.New(fault.Unauthenticated, "This needs an API key.").
			WithHint("Send it in the header Authorization: Bearer KEY.")
	case v.IsAdmin() || slices.Contains(roles, v.Role):
		return nil
	}
	return fault.New(fault.Forbidden, "A %s key may not do this.", v.Role).
		WithHint("Use a key with one of the roles %v.", append(slices.Clone(roles), Admin))
}
