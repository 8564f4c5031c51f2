package auth

import (
	"context"
	"fmt"
	"regexp"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxTeamSize bounds the ids that every query of a member carries.
const maxTeamSize = 100

var teamPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,63}$`)

// An app's key passes its users' requests on, so in a team it would open every private submission to them.
var errFrontendInTeam = fault.New(fault.InvalidState, "A FRONTEND account cannot be in a team.")

// SetTeam puts an account into the team of that name, or with nil into none.
func (s *Service) SetTeam(ctx context.Context, uid string, team *string) (*ent.Developer, error) {
	return s.change(ctx, uid, func(ctx context.Context, tx *store.Tx, account *ent.Developer) error {
		if err := checkTeam(team, account.Role); err != nil {
			return err
		}
		if err := notifyTeam(ctx, tx, account.ID); err != nil {
			return err
		}
		if team == nil {
			return account.Update().ClearTeam().Exec(ctx)
		}
		return joinTeam(ctx, tx, account, *team)
	})
}

func checkTeam(team *string, role viewer.Role) error {
	switch {
	case team == nil:
		return nil
	case !teamPattern.MatchString(*team):
		return fault.New(fault.InvalidInput, "%.80q is no name for a team.", *team).
			WithHint("Use 1 to 64 small letters, digits, dots and hyphens, starting with a letter or digit.").At("team")
	case role == viewer.Frontend:
		return errFrontendInTeam.WithHint("Teams are for developers and admins.").At("team")
	}
	return nil
}

func joinTeam(ctx context.Context, tx *store.Tx, account *ent.Developer, team string) error {
	others, err := tx.Developer.Query().Where(developer.Team(team), developer.IDNEQ(account.ID)).Count(ctx)
	if err != nil {
		return fmt.Errorf("count the team's members: %w", err)
	}
	if others >= maxTeamSize {
		return fault.New(fault.QuotaExceeded, "A team has at most %d members.", maxTeamSize).At("team")
	}
	if err := account.Update().SetTeam(team).Exec(ctx); err != nil {
		return fmt.Errorf("join the team: %w", err)
	}
	return notifyTeam(ctx, tx, account.ID)
}

// notifyTeam has the open connections of an account and of its present teammates look at their rights again.
func notifyTeam(ctx context.Context, tx *store.Tx, developerID string) error {
	members, err := tx.Developer.Query().Where(TeamOf(developerID)).IDs(ctx)
	if err != nil {
		return fmt.Errorf("list the team's members: %w", err)
	}
	for _, id := range members {
		tx.Notify(accountTopic(id))
	}
	return nil
}

// TeamOf matches an account and its teammates. It is for work that has no viewer to ask.
func TeamOf(developerID string) predicate.Developer {
	return func(s *sql.Selector) {
		team := sql.Select(developer.FieldTeam).From(sql.Table(developer.Table)).Where(sql.EQ(developer.FieldID, developerID))
		s.Where(sql.Or(sql.EQ(s.C(developer.FieldID), developerID), sql.In(s.C(developer.FieldTeam), team)))
	}
}

// Teammates returns the other accounts of an account's team. The context must see them.
func Teammates(ctx context.Context, client *ent.Client, account *ent.Developer) (viewer.Teammates, error) {
	if account.Team == nil {
		return viewer.Teammates{}, nil
	}
	ids, err := client.Developer.Query().Where(developer.Team(*account.Team), developer.IDNEQ(account.ID)).Order(developer.ByID()).IDs(ctx)
	if err != nil {
		return viewer.Teammates{}, fmt.Errorf("list the teammates: %w", err)
	}
	return viewer.NewTeammates(ids), nil
}
