package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/apikey"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	maxKeys          = 100
	maxKeyNameLength = 100
)

// Key is a new key, the only time that its secret is known.
type Key struct {
	*ent.APIKey
	Secret string
}

// NewKey returns a random key.
func NewKey() string { return "ty_" + strings.ToLower(rand.Text()) }

// A key has 128 random bits, so a fast hash is enough.
func hashKey(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func storeKey(ctx context.Context, create *ent.APIKeyCreate, secret string) (*Key, error) {
	row, err := create.SetHash(hashKey(secret)).Save(ctx)
	return &Key{APIKey: row, Secret: secret}, err
}

// Authenticate returns the viewer that a key belongs to.
func (s *Service) Authenticate(ctx context.Context, secret string) (viewer.Viewer, error) {
	return s.holder(ctx, apikey.Hash(hashKey(secret)), errUnknownKey)
}

var errUnknownKey = fault.New(fault.Unauthenticated, "The API key is unknown or has been revoked.").WithHint("Ask an admin for a new one.")

// holder returns the viewer of the live key that matches, or else the refusal.
func (s *Service) holder(ctx context.Context, which predicate.APIKey, refusal error) (viewer.Viewer, error) {
	key, err := s.db.Read.APIKey.Query().Where(which, apikey.RevokedAtIsNil()).WithDeveloper().Only(viewer.System(ctx))
	if ent.IsNotFound(err) {
		return viewer.Viewer{}, refusal
	}
	if err != nil {
		return viewer.Viewer{}, err
	}
	owner := key.Edges.Developer
	return viewer.Viewer{DeveloperID: owner.ID, UID: owner.UID, Role: owner.Role, KeyID: key.ID}, nil
}

// CreateKey makes another key for the viewer, or for the developer that an admin names.
func (s *Service) CreateKey(ctx context.Context, uid, name string) (*Key, error) {
	if err := viewer.RequireKey(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	if v := viewer.From(ctx); uid == "" {
		uid = v.UID
	} else if uid != v.UID && !v.IsAdmin() {
		return nil, fault.New(fault.Forbidden, "Only an admin makes keys for others.").At("developer")
	}
	if utf8.RuneCountInString(name) > maxKeyNameLength {
		return nil, fault.New(fault.LimitExceeded, "A key's name has at most %d characters.", maxKeyNameLength).At("name")
	}
	return store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*Key, error) {
		owner, err := tx.Developer.Query().Where(developer.UID(uid)).Only(ctx)
		if ent.IsNotFound(err) {
			return nil, fault.New(fault.NotFound, "There is no developer %.80q.", uid).At("developer")
		}
		if err != nil {
			return nil, err
		}
		live, err := owner.QueryKeys().Where(apikey.RevokedAtIsNil()).Count(ctx)
		if err != nil {
			return nil, err
		}
		if live >= maxKeys {
			return nil, fault.New(fault.QuotaExceeded, "A developer has at most %d keys.", maxKeys).WithHint("Revoke one first.")
		}
		return storeKey(ctx, tx.APIKey.Create().SetDeveloperID(owner.ID).SetName(name), NewKey())
	})
}

// RevokeKey ends one of the viewer's keys, or any key for an admin.
func (s *Service) RevokeKey(ctx context.Context, id string) error {
	if err := viewer.RequireKey(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return err
	}
	visible, err := s.db.Read.APIKey.Query().Where(apikey.ID(id)).Exist(ctx)
	if err != nil {
		return err
	}
	if !visible {
		return fault.New(fault.NotFound, "There is no such key.").At("key")
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		tx.Notify(keyTopic(id))
		return tx.APIKey.Update().Where(apikey.ID(id), apikey.RevokedAtIsNil()).SetRevokedAt(time.Now()).Exec(ctx)
	})
}
