package arena

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const maxNameBytes = 200

// An identity is a voter: a name within one account. The empty name is the account itself.
type identity struct{ developerID, name string }

func (who identity) row() predicate.Voter {
	return voter.And(voter.DeveloperID(who.developerID), voter.Name(who.name))
}

// battles matches the voter's battles by an index. With ent's HasVoterWith, SQLite would look at every battle.
func (who identity) battles() predicate.Battle {
	return func(s *sql.Selector) {
		voters := sql.Dialect(s.Dialect()).Select(voter.FieldID).From(sql.Table(voter.Table))
		who.row()(voters)
		s.Where(sql.In(s.C(battle.FieldVoterID), voters))
	}
}

func (who identity) is(v *ent.Voter) bool {
	return v != nil && v.DeveloperID == who.developerID && v.Name == who.name
}

// Identity names a voter for the packages under this one.
type Identity struct{ DeveloperID, Name string }

// Identify returns the voter that the viewer acts for, by the same rules as in a battle.
func Identify(ctx context.Context, named *string) (Identity, error) {
	who, err := identify(ctx, named)
	return Identity{who.developerID, who.name}, err
}

// identify returns the voter that the viewer acts for.
func identify(ctx context.Context, named *string) (identity, error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return identity{}, err
	}
	v, name := viewer.From(ctx), orEmpty(named)
	switch {
	case erasedName.MatchString(name) || erasedName.MatchString(v.Voter):
		return identity{}, fault.New(fault.InvalidInput, "Names of this form are kept for erased voters.").WithHint("Use your own id for the user.").At("voter")
	case v.Voter != "":
		if name != "" && name != v.Voter {
			return identity{}, fault.New(fault.Forbidden, "This token is bound to another voter.").WithHint("Leave voter out.").At("voter")
		}
		return identity{v.DeveloperID, v.Voter}, nil
	case v.Role == viewer.Developer:
		if name != "" && name != v.UID {
			return identity{}, fault.New(fault.Forbidden, "A developer votes only as themselves.").
				WithHint("Leave voter out, or use a FRONTEND key.").At("voter")
		}
		return identity{developerID: v.DeveloperID}, nil
	case v.Role == viewer.Frontend && name == "":
		return identity{}, fault.New(fault.InvalidInput, "A FRONTEND key acts for an end user, and none is named.").
			WithHint("Set voter to your own id for that user.").At("voter")
	}
	return identity{v.DeveloperID, name}, CheckName("voter", name)
}

// CheckName refuses a name or a key that is too long, or is not printable text.
func CheckName(field, name string) error {
	if len(name) > maxNameBytes {
		return fault.New(fault.LimitExceeded, "%s has %d bytes.", field, len(name)).WithHint("Use at most %d.", maxNameBytes).At(field)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.InvalidInput, "%s has a control character.", field).WithHint("Use printable text.").At(field)
	}
	return nil
}

// managedVoter returns the voter that the viewer asks to erase, void or restore.
func (s *Service) managedVoter(ctx context.Context, name, uid string) (identity, error) {
	developerID, err := ManagedAccount(ctx, s.db.Read, uid)
	if err != nil {
		return identity{}, err
	}
	return identity{developerID, name}, CheckName("voter", name)
}

// ManagedAccount returns the id of the account with the uid, or with none the viewer's, if the viewer may manage its voters.
func ManagedAccount(ctx context.Context, client *ent.Client, uid string) (string, error) {
	v := viewer.From(ctx)
	if err := viewer.Require(ctx, viewer.Frontend); err != nil {
		return "", err
	}
	switch {
	case v.Voter != "":
		// Erasure resets the voter's limits, and restoring ends a void.
		return "", fault.New(fault.Forbidden, "A voter's token cannot list, erase, void or restore voters.").WithHint("Use the FRONTEND key itself.")
	case uid == "" || uid == v.UID:
		return v.DeveloperID, nil
	case !v.IsAdmin():
		return "", fault.New(fault.Forbidden, "Only an admin may name the voters of another account.").At("developer")
	}
	developerID, err := client.Developer.Query().Where(developer.UID(uid)).OnlyID(ctx)
	if ent.IsNotFound(err) {
		return "", fault.New(fault.NotFound, "There is no developer %.80q.", uid).At("developer")
	}
	if err != nil {
		return "", fmt.Errorf("find a voter's account: %w", err)
	}
	return developerID, nil
}

func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
