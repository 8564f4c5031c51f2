package auth

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/apikey"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// FindDeveloper returns the account of that uid. Its fault is at "developer".
func FindDeveloper(ctx context.Context, client *ent.Client, uid string) (*ent.Developer, error) {
	account, err := client.Developer.Query().Where(developer.UID(uid)).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "There is no developer %.80q.", uid).At("developer")
	}
	if err != nil {
		return nil, fmt.Errorf("find an account: %w", err)
	}
	return account, nil
}

// Disable stops an account's keys and tokens, and ends the connections that are open under them.
func (s *Service) Disable(ctx context.Context, uid string) (*ent.Developer, error) {
	return s.change(ctx, uid, func(ctx context.Context, tx *store.Tx, account *ent.Developer) error {
		if account.DisabledAt != nil {
			return nil
		}
		if err := checkAdminRemains(ctx, tx, account); err != nil {
			return err
		}
		return account.Update().SetDisabledAt(time.Now()).Exec(ctx)
	})
}

// Enable undoes Disable.
func (s *Service) Enable(ctx context.Context, uid string) (*ent.Developer, error) {
	return s.change(ctx, uid, func(ctx context.Context, _ *store.Tx, account *ent.Developer) error {
		return account.Update().ClearDisabledAt().Exec(ctx)
	})
}

// SetRole changes what an account's keys may do.
func (s *Service) SetRole(ctx context.Context, uid string, role viewer.Role) (*ent.Developer, error) {
	return s.change(ctx, uid, func(ctx context.Context, tx *store.Tx, account *ent.Developer) error {
		if err := checkRole(role); err != nil || role == account.Role {
			return err
		}
		if role == viewer.Frontend {
			if err := checkMayBeFrontend(ctx, tx, account); err != nil {
				return fault.At(err, "role")
			}
		}
		if err := checkAdminRemains(ctx, tx, account); err != nil {
			return err
		}
		return account.Update().SetRole(role).Exec(ctx)
	})
}

func checkMayBeFrontend(ctx context.Context, tx *store.Tx, account *ent.Developer) error {
	if account.Team != nil {
		return errFrontendInTeam.WithHint("Take it out of its team first.")
	}
	owns, err := tx.Submission.Query().Where(submission.DeveloperID(account.ID), submission.KindNEQ(submission.KindIMPORTED)).Exist(ctx)
	if err != nil {
		return fmt.Errorf("look for the submissions of %s: %w", account.UID, err)
	}
	if owns {
		return fault.New(fault.InvalidState, "%s owns submissions, which a FRONTEND account cannot.", account.UID).WithHint("Hand them on with submissionsTransfer first.")
	}
	return nil
}

// change runs an admin's transaction on one account, whose open connections then look at their rights again.
func (s *Service) change(ctx context.Context, uid string, fn func(context.Context, *store.Tx, *ent.Developer) error) (*ent.Developer, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	if uid == VisitorsUID {
		return nil, fault.New(fault.InvalidState, "%s is the server's own account for visitors.", uid).
			WithHint("To end their tokens, start the server without --visitors.").At("developer")
	}
	err := s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		account, err := FindDeveloper(ctx, tx.Client, uid)
		if err != nil {
			return err
		}
		tx.Notify(accountTopic(account.ID))
		return fn(ctx, tx, account)
	})
	if err != nil {
		return nil, err
	}
	return FindDeveloper(ctx, s.db.Read, uid)
}

// checkAdminRemains refuses to take an admin's rights from the account that the operator can always get a key for,
// or from the last admin who has a key.
func checkAdminRemains(ctx context.Context, tx *store.Tx, account *ent.Developer) error {
	if account.Role != viewer.Admin {
		return nil
	}
	if account.UID == AdminUID {
		return fault.New(fault.InvalidState, "%s is the operator's way in, and stays an admin who is enabled.", AdminUID).
			WithHint("To stop its keys, revoke them.").At("developer")
	}
	another, err := tx.Developer.Query().Where(
		developer.IDNEQ(account.ID), developer.Role(viewer.Admin), developer.DisabledAtIsNil(), developer.HasKeysWith(apikey.RevokedAtIsNil()),
	).Exist(ctx)
	if err != nil {
		return fmt.Errorf("look for another admin: %w", err)
	}
	if !another {
		return fault.New(fault.InvalidState, "%s is the last admin who has a key.", account.UID).WithHint("Make another admin first.").At("developer")
	}
	return nil
}

func checkRole(role viewer.Role) error {
	if role.Valid() {
		return nil
	}
	return fault.New(fault.InvalidInput, "%q is no role.", role).WithHint("Use ADMIN, DEVELOPER or FRONTEND.").At("role")
}
