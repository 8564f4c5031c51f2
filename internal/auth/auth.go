// Package auth manages accounts, their teams and keys, voters' tokens, and secrets at rest.
package auth

import (
	"context"
	"errors"
	"regexp"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Service manages accounts and keys.
type Service struct {
	db      *store.DB
	watches watches
}

// New returns a Service.
func New(db *store.DB) *Service { return &Service{db: db} }

// NewDeveloper describes an account to create.
type NewDeveloper struct {
	UID        string
	Role       viewer.Role
	IsInternal bool
	Team       *string
}

var uidPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$`)

// CreateDeveloper makes an account with its first key. It is for admins.
func (s *Service) CreateDeveloper(ctx context.Context, in NewDeveloper) (*ent.Developer, *Key, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, nil, err
	}
	if err := in.validate(); err != nil {
		return nil, nil, err
	}
	var account *ent.Developer
	key, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*Key, error) {
		taken, err := tx.Developer.Query().Where(developer.UIDEqualFold(in.UID)).Exist(ctx)
		if err != nil {
			return nil, err
		}
		if taken {
			return nil, fault.New(fault.Conflict, "The uid %q is taken.", in.UID).
				WithHint("Choose another, or give that developer a new key with apiKeyCreate.").At("uid")
		}
		account, err = tx.Developer.Create().SetUID(in.UID).SetRole(in.Role).SetIsInternal(in.IsInternal).Save(ctx)
		if err != nil {
			return nil, err
		}
		if in.Team != nil {
			if err := joinTeam(ctx, tx, account, *in.Team); err != nil {
				return nil, err
			}
		}
		return storeKey(ctx, tx.APIKey.Create().SetDeveloperID(account.ID).SetName("first"), NewKey())
	})
	return account, key, err
}

func (in NewDeveloper) validate() error {
	var faults []error
	if !uidPattern.MatchString(in.UID) {
		faults = append(faults, fault.New(fault.InvalidInput, "%.80q is not a valid uid.", in.UID).
			WithHint("Use 1 to 64 letters, digits, _, ., @ and -, starting with a letter or digit.").At("uid"))
	}
	return errors.Join(append(faults, checkRole(in.Role), checkTeam(in.Team, in.Role))...)
}
