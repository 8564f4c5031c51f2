package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// The entries of a data folder.
const (
	DatabaseFile    = "tiltyard.db"
	ArtifactsFolder = "artifacts"
	AdminKeyFile    = "admin.key"
	SecretKeyFile   = "secret.key"
	basesFolder     = "bases"
	scratchFolder   = "scratch"
	lockFile        = "lock"
)

// A dataFolder belongs to one process at a time.
type dataFolder struct {
	path string
	lock *flock.Flock
}

// lockDataFolder leaves a folder that a newer release has written as it is.
func lockDataFolder(ctx context.Context, path string) (*dataFolder, error) {
	if err := store.CheckSQLiteFormat(ctx, filepath.Join(path, DatabaseFile)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	f := &dataFolder{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another server is using %s: stop it, or choose another folder with --data", path)
	}
	return f, err
}

func (f *dataFolder) join(name string) string { return filepath.Join(f.path, name) }

// emptyScratch removes what a killed server left behind.
func (f *dataFolder) emptyScratch() (string, error) {
	path := f.join(scratchFolder)
	return path, errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o700))
}

// readKey returns the content of a key file, or nothing if there is none.
func (f *dataFolder) readKey(name string) (string, error) {
	content, err := os.ReadFile(f.join(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(textfile.Bytes(content))), err
}

// writeKey replaces a key file whole. Only its owner can read it.
func (f *dataFolder) writeKey(name, key string) error {
	file, err := os.CreateTemp(f.join(scratchFolder), name)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, key)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.join(name))
}
