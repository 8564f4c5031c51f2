package basecache_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/basecache"
)

const content = "0123456789"

// origin serves the content under any name, and ends it with its error.
type origin struct {
	model.Source
	end       error
	downloads atomic.Int32
}

func (o *origin) Open(context.Context, string) (io.ReadCloser, error) {
	o.downloads.Add(1)
	return io.NopCloser(io.MultiReader(iotest.OneByteReader(strings.NewReader(content)), iotest.ErrReader(o.end))), nil
}

func setup(t *testing.T, limit int64) (*basecache.Cache, *origin, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "bases")
	cache, err := basecache.Open(dir, limit)
	require.NoError(t, err)
	return cache, &origin{end: io.EOF}, dir
}

func at(revision string) model.Base { return model.Base{Repo: "acme/base", Revision: revision} }

func read(t *testing.T, source model.Source) error {
	t.Helper()
	r, err := source.Open(t.Context(), "../model.safetensors")
	if err != nil {
		return err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	assert.Equal(t, content, string(data))
	return err
}

func TestReadersAtOnceAndAfterARestartShareOneDownload(t *testing.T) {
	t.Parallel()
	cache, hub, dir := setup(t, 100)
	var readers sync.WaitGroup
	for range 10 {
		readers.Go(func() { assert.NoError(t, read(t, cache.Source(at("a"), hub))) })
	}
	readers.Wait()

	cache, err := basecache.Open(dir, 100)
	require.NoError(t, err)
	require.NoError(t, read(t, cache.Source(at("a"), hub)))
	part, err := cache.Source(at("a"), hub).Peek(t.Context(), "../model.safetensors", 8, 5)
	require.NoError(t, err)
	assert.Equal(t, "89", string(part))
	assert.EqualValues(t, 1, hub.downloads.Load())

	require.NoError(t, read(t, cache.Source(at("b"), hub)))
	assert.EqualValues(t, 2, hub.downloads.Load(), "another commit")
}

func TestOnlyAFileThatEndedWellIsKept(t *testing.T) {
	t.Parallel()
	cache, hub, dir := setup(t, 10)
	source := cache.Source(at("a"), hub)
	hub.end = errors.New("the hash is wrong")
	require.Same(t, hub.end, read(t, source))
	hub.end = io.EOF

	canceled, err := source.Open(t.Context(), "../model.safetensors")
	require.NoError(t, err)
	_, err = canceled.Read(make([]byte, 1))
	require.NoError(t, err)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = source.Open(impatient, "../model.safetensors")
	require.ErrorIs(t, err, context.Canceled)

	// A server that is killed now leaves a part, which the next one removes.
	_, err = basecache.Open(dir, 10)
	require.NoError(t, err)
	left, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	require.NoError(t, err)
	assert.Empty(t, left)

	require.NoError(t, canceled.Close())
	require.NoError(t, read(t, source))
	require.NoError(t, read(t, source))
	assert.EqualValues(t, 3, hub.downloads.Load())
}

func TestTheLeastRecentlyUsedBaseMakesRoom(t *testing.T) {
	t.Parallel()
	cache, hub, _ := setup(t, 25)
	var downloads []int32
	for _, revision := range strings.Fields("a b a c a b") {
		require.NoError(t, read(t, cache.Source(at(revision), hub)))
		downloads = append(downloads, hub.downloads.Load())
	}
	assert.Equal(t, []int32{1, 2, 2, 3, 3, 4}, downloads)
}

func TestWhatCannotBeKeptStillPassesThrough(t *testing.T) {
	t.Parallel()
	small, hub, _ := setup(t, 9)
	broken, _, dir := setup(t, 100)
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	for _, cache := range []*basecache.Cache{small, small, broken, broken} {
		require.NoError(t, read(t, cache.Source(at("a"), hub)))
	}
	assert.EqualValues(t, 4, hub.downloads.Load())
}

func TestPruningSparesWhatIsInUseOrWasReadLately(t *testing.T) {
	t.Parallel()
	cache, hub, dir := setup(t, 100)
	for _, revision := range []string{"a", "b"} {
		require.NoError(t, read(t, cache.Source(at(revision), hub)))
	}
	left := func(before time.Duration, inUse ...model.Base) int {
		require.NoError(t, cache.Prune(time.Now().Add(before), inUse))
		folders, err := os.ReadDir(dir)
		require.NoError(t, err)
		return len(folders)
	}
	assert.Equal(t, []int{2, 1, 0}, []int{left(-time.Hour), left(time.Hour, at("b")), left(time.Hour)})
	assert.True(t, cache.Empty())
}
