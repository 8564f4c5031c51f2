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

// liveKey returns the key that matches with its account, unless it is revoked, which is the refusal, or the account is disabled.
func (s *Service) liveKey(ctx context.Context, which predicate.APIKey, refusal error) (*ent.APIKey, error) {
	key, err := s.db.Read.APIKey.Query().Where(which, apikey.RevokedAtIsNil()).WithDeveloper().Only(viewer.System(ctx))
	if ent.IsNotFound(err) {
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}
	if key.Edges.Developer.DisabledAt != nil {
		return nil, fault.New(fault.Unauthenticated, "The account has been disabled.").WithHint("Ask an admin.")
	}
	return key, nil
}

// holder returns the viewer of a live key.
func (s *Service) holder(ctx context.Context, which predicate.APIKey, refusal error) (viewer.Viewer, error) {
	key, err := s.liveKey(ctx, which, refusal)
	if err != nil {
		return viewer.Viewer{}, err
	}
	owner := key.Edges.Developer
	teammates, err := Teammates(ctx, s.db.Read, owner)
	if err != nil {
		return viewer.Viewer{}, err
	}
	return viewer.Viewer{DeveloperID: owner.ID, UID: owner.UID, Role: owner.Role, KeyID: key.ID, Teammates: teammates}, nil
}

// tokenMaker returns the account whose key made a token, while that key could still make one.
func (s *Service) tokenMaker(ctx context.Context, keyID string) (*ent.Developer, error) {
	key, err := s.liveKey(ctx, apikey.ID(keyID), fault.New(fault.Unauthenticated, "The key that made the token has been revoked."))
	if err != nil {
		return nil, err
	}
	if key.Edges.Developer.Role == viewer.Developer {
		return nil, fault.New(fault.Unauthenticated, "The account that made the token is no longer an app's.")
	}
	return key.Edges.Developer, nil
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
		owner, err := FindDeveloper(ctx, tx.Client, uid)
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
	key, err := s.db.Read.APIKey.Get(ctx, id)
	if ent.IsNotFound(err) {
		return fault.New(fault.NotFound, "There is no such key.").At("key")
	}
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		tx.Notify(accountTopic(key.DeveloperID))
		return tx.APIKey.Update().Where(apikey.ID(id), apikey.RevokedAtIsNil()).SetRevokedAt(time.Now()).Exec(ctx)
	})
}
