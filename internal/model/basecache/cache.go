// Package basecache keeps on disk the files of the models that adapters are merged into, so that each is downloaded once.
package basecache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/tiltyard/tiltyard/internal/model"
)

// partialSuffix marks a file that has not been read to its end, where a corrupt download shows.
const partialSuffix = ".partial"

// Cache is a folder with a subfolder for each base. It checks nobody's access, which the caller has to prove first.
//
// It is safe for concurrent use within one process. The lock guards the bases' sizes and downloads, and is held while a
// base is removed, but never during a download. A file has one download at a time, for which others wait. A base is
// not removed during one, and a file that is open stays readable when its base goes.
type Cache struct {
	dir   string
	limit int64

	mu    sync.Mutex
	bases map[string]*base
}

type base struct {
	folder string
	bytes  int64
	used   time.Time
	// downloads holds a channel for each file on its way, which is closed when it has arrived or failed.
	downloads map[string]chan struct{}
}

// Open takes over what an earlier process left in the folder. The files take at most limit bytes, and at most half of
// the room that the disk would have without them.
func Open(dir string, limit int64) (*Cache, error) {
	c := &Cache{dir: dir, limit: limit, bases: map[string]*base{}}
	files, err := fs.Glob(os.DirFS(dir), "*/*")
	if err != nil {
		return nil, fmt.Errorf("list the cache of bases: %w", err)
	}
	for _, name := range files {
		if err := c.adopt(filepath.Join(dir, name)); err != nil {
			return nil, fmt.Errorf("open the cache of bases: %w", err)
		}
	}
	c.makeRoom(0, limit, nil)
	return c, nil
}

func (c *Cache) adopt(path string) error {
	b := c.base(filepath.Dir(path))
	if strings.HasSuffix(path, partialSuffix) {
		return os.Remove(path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	b.bytes += info.Size()
	if info.ModTime().After(b.used) {
		b.used = info.ModTime()
	}
	return nil
}

// Source returns a source of the same files, which keeps those that are read to their end. Where there is no room, or
// the disk fails, they pass through as before.
func (c *Cache) Source(pinned model.Base, origin model.Source) model.Source {
	return &source{Source: origin, cache: c, folder: c.folderOf(pinned)}
}

// Prune removes the bases that have not been read since the given time, other than those in use.
func (c *Cache) Prune(before time.Time, inUse []model.Base) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []error
	for folder, b := range c.bases {
		if b.used.Before(before) && len(b.downloads) == 0 && !slices.ContainsFunc(inUse, func(used model.Base) bool { return c.folderOf(used) == folder }) {
			all = append(all, c.remove(b))
		}
	}
	return errors.Join(all...)
}

// Empty reports whether the cache holds no base.
func (c *Cache) Empty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.bases) == 0
}

func (c *Cache) folderOf(pinned model.Base) string {
	return filepath.Join(c.dir, digest(fmt.Sprintf("%q %q %q", pinned.Repo, pinned.Revision, pinned.Subfolder)))
}

// digest makes a file name of any text.
func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// capacity returns the most that all files may take now.
func (c *Cache) capacity(ctx context.Context) int64 {
	usage, err := disk.UsageWithContext(ctx, c.dir)
	if err != nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return min(c.limit, (int64(usage.Free)+c.total())/2)
}

// The methods below need the lock.

func (c *Cache) base(folder string) *base {
	if c.bases[folder] == nil {
		c.bases[folder] = &base{folder: folder, downloads: map[string]chan struct{}{}}
	}
	return c.bases[folder]
}

func (c *Cache) total() (bytes int64) {
	for _, b := range c.bases {
		bytes += b.bytes
	}
	return bytes
}

// makeRoom removes bases, the least recently used first, until so many more bytes fit. It removes none for a base
// that cannot fit by itself.
func (c *Cache) makeRoom(bytes, capacity int64, wanted *base) bool {
	if c.total()+bytes <= capacity {
		return true
	}
	if wanted != nil && wanted.bytes+bytes > capacity {
		return false
	}
	for _, b := range slices.SortedFunc(maps.Values(c.bases), func(a, b *base) int { return a.used.Compare(b.used) }) {
		if len(b.downloads) == 0 && c.total()+bytes > capacity {
			_ = c.remove(b) // It then still counts, and Prune reports why.
		}
	}
	return c.total()+bytes <= capacity
}

func (c *Cache) remove(b *base) error {
	if err := os.RemoveAll(b.folder); err != nil {
		return fmt.Errorf("remove a cached base: %w", err)
	}
	delete(c.bases, b.folder)
	return nil
}
