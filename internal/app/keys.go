package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/tiltyard/tiltyard/internal/auth"
)

// adminKey makes the given key the admin's, or else the data folder's, and keeps it there. A kept
// key that has been revoked is replaced, which is the way back in for an operator who has lost theirs.
func (f *dataFolder) adminKey(ctx context.Context, accounts *auth.Service, given string) (string, error) {
	kept, err := f.readKey(AdminKeyFile)
	if err != nil {
		return "", fmt.Errorf("read the admin key: %w", err)
	}
	key := cmp.Or(given, kept, auth.NewKey())
	err = accounts.Bootstrap(ctx, key)
	if errors.Is(err, auth.ErrKeyUnusable) && given == "" {
		slog.WarnContext(ctx, "the admin key in the data folder has been revoked, and is replaced by a new one")
		key = auth.NewKey()
		err = accounts.Bootstrap(ctx, key)
	}
	if err != nil {
		return "", fmt.Errorf("--admin-key: %w", err)
	}
	if key == kept {
		return key, nil
	}
	return key, f.writeKey(AdminKeyFile, key)
}
