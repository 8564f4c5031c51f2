// Package viewer says who is asking. It is a leaf, so that ent's privacy policies can import it.
package viewer

import (
	"context"
	"slices"
	"strings"
	"time"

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
	// Voter is set for a token: it is the one end user that the viewer may act for.
	Voter string
	// Visitor is set for a token that was had without a key.
	Visitor bool
	// ExpiresAt is zero for a key.
	ExpiresAt time.Time
	// Teammates are the other accounts of the key's team. A token has none.
	Teammates Teammates
	// ShutOut is set for a visitor and for a caller without a key, on a server whose board is closed.
	ShutOut bool
}

// Teammates is a list of accounts' ids that can be compared, as a Viewer must be.
type Teammates struct{ joined string }

// NewTeammates returns the list of these ids.
func NewTeammates(ids []string) Teammates { return Teammates{strings.Join(ids, " ")} }

// IDs returns the ids.
func (t Teammates) IDs() []string { return strings.Fields(t.joined) }

// IsToken reports whether the viewer is an end user, who has none of the rights of the account.
func (v Viewer) IsToken() bool { return v.Voter != "" }

// OwnerID is the account whose private rows the viewer may see. It is empty for a token and without a key.
func (v Viewer) OwnerID() string {
	if v.IsToken() {
		return ""
	}
	return v.DeveloperID
}

// Reader returns a viewer who sees the same submissions, runs and accounts, and is equal for all keys of
// an account. For a token it has no key, and so sees none of the voter's battles.
func (v Viewer) Reader() Viewer {
	if v.IsToken() {
		return Viewer{}
	}
	return Viewer{DeveloperID: v.DeveloperID, UID: v.UID, Role: v.Role, Teammates: v.Teammates, ShutOut: v.ShutOut}
}

// IsAdmin reports whether the viewer may do everything.
func (v Viewer) IsAdmin() bool { return v.Role == Admin }

// Owns reports whether the viewer is that developer or an admin.
func (v Viewer) Owns(developerID string) bool {
	return v.IsAdmin() || (developerID != "" && v.OwnerID() == developerID)
}

// TeamIDs lists OwnerID and the viewer's teammates.
func (v Viewer) TeamIDs() []string { return append(v.Teammates.IDs(), v.OwnerID()) }

// Reads reports whether the viewer may read what is private to that developer: as its owner, a teammate or an admin.
func (v Viewer) Reads(developerID string) bool {
	return v.Owns(developerID) || slices.Contains(v.Teammates.IDs(), developerID)
}

type (
	viewerKey struct{}
	systemKey struct{}
)

// With returns a context that carries the viewer.
func With(ctx context.Context, v Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, v)
}

// As is With for work on a viewer's behalf: the context's queries see only what that viewer may, even under System.
func As(ctx context.Context, v Viewer) context.Context {
	return context.WithValue(With(ctx, v), systemKey{}, nil)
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

var errToken = fault.New(fault.Forbidden, "A voter's token may not do this.").WithHint("Use an API key.")

// RequireKey is Require for what a frontend may do and its end users may not.
func RequireKey(ctx context.Context, roles ...Role) error {
	if From(ctx).IsToken() {
		return errToken
	}
	return Require(ctx, roles...)
}

// Require returns a fault unless the viewer is an admin or has one of the roles. A token's is Frontend.
func Require(ctx context.Context, roles ...Role) error {
	v := From(ctx)
	switch {
	case v.Role == "":
		return fault.New(fault.Unauthenticated, "This needs an API key.").
			WithHint("Send it in the header Authorization: Bearer KEY.")
	case v.IsAdmin() || slices.Contains(roles, v.Role):
		return nil
	case v.IsToken():
		return errToken
	}
	return fault.New(fault.Forbidden, "A %s key may not do this.", v.Role).
		WithHint("Use a key with one of the roles %v.", append(slices.Clone(roles), Admin))
}
