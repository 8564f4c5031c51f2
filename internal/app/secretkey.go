package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/webhook"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func newSecretKey() string { return rand.Text() + rand.Text() }

// openSecretKey takes the given key, or else the data folder's, which the first start makes. A key that
// has been lost is replaced only if nothing is encrypted under it.
func (a *App) openSecretKey(ctx context.Context) (err error) {
	a.secretKey, err = a.data.secretKey(a.config.SecretKey)
	if err != nil || a.secretKey != "" {
		return err
	}
	secrets, err := a.data.checkSecrets(ctx, a.Services.DB.Read, store.Format(), "")
	if err != nil {
		return err
	}
	if secrets.Serious {
		return errors.New(secrets.Problem)
	}
	used, err := a.Services.DB.Read.APIKey.Query().Exist(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("look for an earlier start: %w", err)
	}
	if used {
		slog.WarnContext(ctx, "the secret key is missing and is replaced by a new one: nothing stored was encrypted under it, but voters' and visitors' tokens are now invalid",
			"file", a.data.join(SecretKeyFile))
	}
	a.secretKey = newSecretKey()
	return a.data.writeKey(SecretKeyFile, a.secretKey)
}

// secretKey returns the given key, or else the data folder's, or else nothing.
func (f *dataFolder) secretKey(given string) (string, error) {
	kept, err := f.readKey(SecretKeyFile)
	if err != nil {
		return "", fmt.Errorf("read the secret key: %w", err)
	}
	return cmp.Or(given, kept), nil
}

// warnOfUnreadableSecrets lets the server start, since it takes a running one to give the secrets again.
func (a *App) warnOfUnreadableSecrets(ctx context.Context) error {
	secrets, err := a.data.checkSecrets(ctx, a.Services.DB.Read, store.Format(), a.secretKey)
	if err == nil && secrets.Problem != "" {
		slog.WarnContext(ctx, "the secret key has changed", "problem", secrets.Problem)
	}
	return err
}

// webhooksSince is the first format with webhooks.
const webhooksSince = 2

// SecretsReport says whether the secret key decrypts the endpoint keys, Hub tokens and webhooks' secrets in a database.
type SecretsReport struct {
	// Problem names the cure too. It is empty if all is well.
	Problem string
	// Serious is set if the problem keeps the server from starting, or an endpoint from answering.
	Serious bool
}

// InspectSecrets checks a data folder, whose server may be running, against the key that a server would
// use. It returns nil if the folder has no database.
func InspectSecrets(ctx context.Context, dataPath, givenKey string) (*SecretsReport, error) {
	folder := &dataFolder{path: dataPath}
	if _, err := os.Stat(folder.join(DatabaseFile)); err != nil {
		return nil, nil // There is nothing to check.
	}
	key, err := folder.secretKey(givenKey)
	if err != nil {
		return nil, err
	}
	db, err := store.ReadSQLite(folder.join(DatabaseFile))
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	defer db.Close()
	format, err := db.Format(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the database's format: %w", err)
	}
	return folder.checkSecrets(ctx, db.Read, format, key)
}

func (f *dataFolder) checkSecrets(ctx context.Context, db *ent.Client, format int64, key string) (*SecretsReport, error) {
	// Naming the columns lets a newer binary check a database that it has not migrated yet.
	holders, err := db.Submission.Query().Where(submission.Or(submission.EndpointKeyNotNil(), submission.HubTokenNotNil())).
		Select(submission.FieldSlug, submission.FieldStatus, submission.FieldEndpointKey, submission.FieldHubToken).
		Order(submission.BySlug()).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("read the stored secrets: %w", err)
	}
	vault, err := auth.NewVault(key)
	if err != nil {
		return nil, fmt.Errorf("use the secret key: %w", err)
	}
	var locked []string
	endpointLocked := false
	for _, sub := range holders {
		_, keyErr := vault.Open(sub.EndpointKey)
		_, tokenErr := vault.Open(sub.HubToken)
		// Once a new key has been chosen, tearing down is a way to be rid of an old secret.
		if errors.Join(keyErr, tokenErr) != nil && (key == "" || sub.Status != submission.StatusTORNDOWN) {
			locked, endpointLocked = append(locked, sub.Slug), endpointLocked || keyErr != nil
		}
	}

	if format >= webhooksSince {
		hooks, err := db.Webhook.Query().Select(webhook.FieldSecret).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("read the secrets of webhooks: %w", err)
		}
		for _, hook := range hooks {
			if _, err := vault.Open(hook.Secret); err != nil {
				locked = append(locked, "the webhook "+hook.ID)
			}
		}
	}

	const giveAgain = "give each endpoint's key, Hub token and webhook's secret again (see docs/operations.md)"
	path := f.join(SecretKeyFile)
	switch {
	case key == "" && len(locked) > 0:
		return &SecretsReport{Serious: true, Problem: fmt.Sprintf(
			"%s is missing, and the keys or tokens of %s are encrypted under it: restore it from a backup, or give it with --secret-key. "+
				"If it is lost for good, write 32 random characters to that file, start the server, and %s", path, listSome(locked), giveAgain)}, nil
	case key == "":
		return &SecretsReport{Problem: path + " is missing. Unless the server has --secret-key, its next start makes a new one, and voters' tokens become invalid"}, nil
	case len(locked) > 0:
		return &SecretsReport{Serious: endpointLocked, Problem: fmt.Sprintf(
			"the secret key does not decrypt the keys or tokens of %s: put the earlier key in %s or --secret-key and restart, or %s", listSome(locked), path, giveAgain)}, nil
	}
	return &SecretsReport{}, nil
}

func listSome(slugs []string) string {
	const most = 5
	if len(slugs) <= most {
		return strings.Join(slugs, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(slugs[:most], ", "), len(slugs)-most)
}
