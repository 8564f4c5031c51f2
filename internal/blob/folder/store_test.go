package folder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/blobtest"
	"github.com/tiltyard/tiltyard/internal/fault"
)

func setup(t *testing.T, cfg Config) *Store {
	t.Helper()
	if cfg.Dir == "" {
		cfg.Dir = filepath.Join(t.TempDir(), "artifacts")
	}
	store, err := Open(cfg)
	require.NoError(t, err)
	return store
}

func entries(t *testing.T, dir string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names[1:]
}

func requireFull(t *testing.T, err error) {
	t.Helper()
	require.True(t, fault.Is(err, fault.DiskFull), "got %v", err)
	assert.True(t, fault.As(err).Passing)
}

func TestContract(t *testing.T) {
	t.Parallel()
	blobtest.Run(t, func(t *testing.T) blob.Store { return setup(t, Config{}) })
}

func TestNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	store := setup(t, Config{})
	_, err := store.Put(t.Context(), "a/b/short", strings.NewReader("x"), 2)
	require.Error(t, err)
	blobtest.Put(t, store, "c/d/whole", "x")
	finish := blobtest.Begin(t, store, "c/d/unfinished", 10)
	require.NoError(t, store.Delete(t.Context(), "c/d"))
	assert.Empty(t, entries(t, store.cfg.Dir))
	require.ErrorIs(t, finish(), errDeleted)
	assert.Empty(t, entries(t, store.cfg.Dir))
}

func TestOpenSweepsAfterACrash(t *testing.T) {
	t.Parallel()
	crashed := setup(t, Config{})
	blobtest.Put(t, crashed, "a/whole", "x")
	finish := blobtest.Begin(t, crashed, "b/c/unfinished", 10)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(crashed.cfg.Dir, link))

	keys, err := setup(t, Config{Dir: link}).List(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/whole"}, keys)
	assert.Equal(t, []string{"a", "a/whole"}, entries(t, crashed.cfg.Dir))
	require.Error(t, finish())
}

func TestQuotaCountsUploadsInFlightAndCanBeFreed(t *testing.T) {
	t.Parallel()
	store := setup(t, Config{Quota: 100})
	blobtest.Put(t, store, "a/model", strings.Repeat("x", 30))
	finish := blobtest.Begin(t, store, "b/model", 50)
	requireFull(t, store.Room(t.Context(), 21))
	require.NoError(t, finish())
	require.NoError(t, store.Room(t.Context(), 20))
	_, err := store.Put(t.Context(), "c/model", strings.NewReader(strings.Repeat("x", 21)), 21)
	requireFull(t, err)

	require.NoError(t, os.Remove(store.file("a/model")))
	require.NoError(t, store.Room(t.Context(), 50))
	store.SetQuota(1)
	requireFull(t, store.Room(t.Context(), 1))
}

func TestWhatNeverFitsIsALastingFault(t *testing.T) {
	t.Parallel()
	for _, err := range []error{
		setup(t, Config{Reserve: 1 << 60}).Room(t.Context(), 1),
		setup(t, Config{Quota: 100}).Room(t.Context(), 101),
		setup(t, Config{}).Room(t.Context(), 1<<60),
	} {
		require.True(t, fault.Is(err, fault.DiskFull), "got %v", err)
		assert.False(t, fault.As(err).Passing)
	}
}

func TestFullDiskIsPassingAndHidesThePath(t *testing.T) {
	t.Parallel()
	for _, errno := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		err := storageFault(&fs.PathError{Op: "write", Path: "/srv/data", Err: errno})
		requireFull(t, err)
		assert.NotContains(t, err.Error(), "/srv")
	}
}

func TestPathVerifiesOncePerProcessAndVersion(t *testing.T) {
	t.Parallel()
	store := setup(t, Config{})
	object := blobtest.Put(t, store, "a/model", "good")
	name := store.file(object.Key)
	info, err := os.Stat(name)
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(name, []byte("evil"), 0o600))
	_, err = store.Path(t.Context(), object)
	assert.True(t, fault.Is(err, fault.ArtifactCorrupt), "a changed file is hashed again")

	require.NoError(t, os.Chtimes(name, time.Time{}, info.ModTime()))
	_, err = store.Path(t.Context(), object)
	require.NoError(t, err, "a file that looks the same is not")
	_, err = setup(t, store.cfg).Path(t.Context(), object)
	assert.True(t, fault.Is(err, fault.ArtifactCorrupt), "but the next process hashes it")
}
