// Package folder is the artifact store in a local folder.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tiltyard/tiltyard/internal/blob"
)

// DefaultReserve is the disk space that a store leaves to the database and the logs.
const DefaultReserve = 256 << 20

// lostAndFound is there, and closed to us, when the folder is a disk of its own.
const lostAndFound = "lost+found"

// Config describes a store.
type Config struct {
	// Dir is made if need be. It belongs to one process at a time.
	Dir string
	// Quota limits the bytes of all files under Dir, whoever put them there. Zero leaves only the disk's limit.
	Quota int64
	// Reserve is the disk space that is left free. Zero means DefaultReserve, and a negative value none.
	Reserve int64
}

// Store implements blob.Store.
type Store struct {
	cfg Config

	// mu also orders the making and pruning of folders.
	mu       sync.Mutex
	uploads  map[*upload]struct{}
	verified map[blob.Object]stamp
}

var _ blob.Store = (*Store)(nil)

// Open returns the store, having removed what an interrupted upload or deletion left in it.
func Open(cfg Config) (*Store, error) {
	if cfg.Dir == "" {
		return nil, errors.New("the artifact store needs a folder")
	}
	if cfg.Reserve == 0 {
		cfg.Reserve = DefaultReserve
	}
	dir, err := prepare(cfg.Dir)
	if err != nil {
		return nil, fmt.Errorf("open the artifact folder: %w", err)
	}
	cfg.Dir = dir
	return &Store{cfg: cfg, uploads: map[*upload]struct{}{}, verified: map[blob.Object]stamp{}}, nil
}

// prepare resolves links, since the folder may be one to a larger disk and a walk would not enter it.
func prepare(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	return dir, sweep(dir)
}

func sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), uploadPrefix) {
			err = errors.Join(err, os.Remove(name))
		} else if entry.IsDir() && entry.Name() != lostAndFound {
			err = errors.Join(err, sweep(name))
			_ = os.Remove(name) // It fails unless the folder is empty.
		}
	}
	return err
}

// List implements blob.Store. The keys are sorted.
func (s *Store) List(_ context.Context, folder string) (keys []string, err error) {
	if folder != "" {
		if folder, err = blob.CleanFolder(folder); err != nil {
			return nil, err
		}
	}
	err = s.walk(folder, func(key string, _ int64) {
		if key != folder && blob.CheckKey(key) == nil {
			keys = append(keys, key)
		}
	})
	slices.Sort(keys)
	return keys, storageFault(err)
}

// walk visits the files below a folder. It passes over what vanishes meanwhile.
func (s *Store) walk(folder string, visit func(key string, size int64)) error {
	return filepath.WalkDir(s.file(folder), func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && entry.Type().IsRegular() {
			if info, err = entry.Info(); err == nil {
				visit(filepath.ToSlash(strings.TrimPrefix(name, s.cfg.Dir+string(filepath.Separator))), info.Size())
			}
		}
		if errors.Is(err, fs.ErrNotExist) || filepath.Base(name) == lostAndFound {
			return nil
		}
		return err
	})
}

// Delete implements blob.Store. It refuses the empty folder, and stops the uploads into the folder.
func (s *Store) Delete(_ context.Context, folder string) error {
	folder, err := blob.CleanFolder(folder)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for u := range s.uploads {
		if strings.HasPrefix(u.key, folder+"/") {
			u.cancel(errDeleted)
		}
	}
	for object := range s.verified {
		if strings.HasPrefix(object.Key, folder+"/") {
			delete(s.verified, object)
		}
	}
	if info, err := os.Lstat(s.file(folder)); err == nil && !info.IsDir() {
		return nil
	}
	if err := os.RemoveAll(s.file(folder)); err != nil {
		return storageFault(err)
	}
	s.prune(filepath.Dir(s.file(folder)))
	return nil
}

// prune removes a folder and its parents for as long as they are empty.
func (s *Store) prune(dir string) {
	for ; dir != s.cfg.Dir; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && (!info.IsDir() || os.Remove(dir) != nil) {
			return
		}
	}
}

func (s *Store) file(key string) string { return filepath.Join(s.cfg.Dir, filepath.FromSlash(key)) }
