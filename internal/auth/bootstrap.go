package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/apikey"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// AdminUID names the account that every installation has.
const AdminUID = "admin"

// VisitorsUID names the frontend account that visitors vote under. No admin can give an account this uid.
const VisitorsUID = "_visitors"

// ErrKeyUnusable means that the admin key was revoked, or is the key of another account.
var ErrKeyUnusable = errors.New("the admin key has been revoked or belongs to another account: choose a new one")

// Bootstrap makes secret the admin account's key from the server's settings, and revokes the one
// that was so before.
func (s *Service) Bootstrap(ctx context.Context, secret string) error {
	if secret == "" || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the admin key must be printable ASCII with no spaces, since it travels in a header")
	}
	if strings.HasPrefix(secret, tokenPrefix) {
		return errors.New("the admin key must not begin with " + tokenPrefix + ", which marks a voter's token")
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		admin, err := tx.Developer.Query().Where(developer.UID(AdminUID)).Only(ctx)
		if ent.IsNotFound(err) {
			admin, err = tx.Developer.Create().SetUID(AdminUID).SetRole(viewer.Admin).SetIsInternal(true).Save(ctx)
		}
		if err != nil {
			return err
		}

		known, err := tx.APIKey.Query().Where(apikey.Hash(hashKey(secret))).Only(ctx)
		if err == nil && (known.RevokedAt != nil || known.DeveloperID != admin.ID) {
			return ErrKeyUnusable
		}
		if !ent.IsNotFound(err) {
			return err
		}

		err = tx.APIKey.Update().Where(apikey.Bootstrap(true), apikey.RevokedAtIsNil()).SetRevokedAt(time.Now()).Exec(ctx)
		if err != nil {
			return err
		}
		_, err = storeKey(ctx, tx.APIKey.Create().SetDeveloperID(admin.ID).SetName("bootstrap").SetBootstrap(true), secret)
		return err
	})
}

// visitorsAccount returns the id of the visitors' account, which its first use makes.
func (s *Service) visitorsAccount(ctx context.Context) (string, error) {
	return store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (string, error) {
		account, err := tx.Developer.Query().Where(developer.UID(VisitorsUID)).Only(ctx)
		if ent.IsNotFound(err) {
			account, err = tx.Developer.Create().SetUID(VisitorsUID).SetRole(viewer.Frontend).SetIsInternal(true).Save(ctx)
		}
		if err != nil {
			return "", err
		}
		return account.ID, nil
	})
}
