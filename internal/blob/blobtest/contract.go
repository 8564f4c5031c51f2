// Package blobtest holds the tests that every blob.Store must pass.
package blobtest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// Run tests a backend. open returns a new, empty store for each test.
func Run(t *testing.T, open func(t *testing.T) blob.Store) {
	for name, test := range map[string]func(*testing.T, blob.Store){
		"RoundTrip":            roundTrip,
		"FailedPutLeavesNone":  failedPut,
		"UploadIsInvisible":    uploadIsInvisible,
		"DamageIsReported":     damageIsReported,
		"FoldersAreWholeNames": foldersAreWholeNames,
		"KeysCannotEscape":     keysCannotEscape,
		"PutsBesideDeletes":    putsBesideDeletes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// Put stores a text.
func Put(t testing.TB, store blob.Store, key, content string) blob.Object {
	t.Helper()
	object, err := store.Put(t.Context(), key, strings.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return object
}

func list(t *testing.T, store blob.Store, folder string) []string {
	t.Helper()
	keys, err := store.List(t.Context(), folder)
	require.NoError(t, err)
	return keys
}

func read(ctx context.Context, store blob.Store, object blob.Object) (string, error) {
	r, err := store.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	return string(data), err
}

func roundTrip(t *testing.T, store blob.Store) {
	for _, content := range []string{"weights", "", strings.Repeat("0123456", 500_000)} {
		require.NoError(t, store.Room(t.Context(), int64(len(content))))
		object := Put(t, store, "a/b/model.gguf", content)
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
		assert.Equal(t, blob.Object{Key: "a/b/model.gguf", Size: int64(len(content)), SHA256: sum}, object)

		streamed, err := read(t.Context(), store, object)
		require.NoError(t, err)
		assert.Equal(t, content, streamed)
		path, err := store.Path(t.Context(), object)
		require.NoError(t, err)
		local, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, content, string(local))
	}
	assert.Equal(t, []string{"a/b/model.gguf"}, list(t, store, ""))
}

func failedPut(t *testing.T, store blob.Store) {
	kept := Put(t, store, "a/kept", "old")
	broken := errors.New("the hash differs")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, key := range []string{"a/kept", "b/new"} {
		_, err := store.Put(t.Context(), key, io.MultiReader(strings.NewReader("1234"), iotest.ErrReader(broken)), 4)
		require.ErrorIs(t, err, broken, "an error in place of io.EOF")
		_, err = store.Put(t.Context(), key, strings.NewReader("123"), 4)
		require.Error(t, err, "too short")
		_, err = store.Put(t.Context(), key, strings.NewReader("12345"), 4)
		require.Error(t, err, "too long")
		_, err = store.Put(canceled, key, strings.NewReader("1234"), 4)
		require.ErrorIs(t, err, context.Canceled)
	}
	assert.Equal(t, []string{"a/kept"}, list(t, store, ""))
	_, err := read(t.Context(), store, kept)
	require.NoError(t, err)
}

// Begin starts an upload of size bytes, at least two, and returns once the store has read the first.
// finish sends the rest and returns the result.
func Begin(t testing.TB, store blob.Store, key string, size int) (finish func() error) {
	t.Helper()
	r, w := io.Pipe()
	done := make(chan error, 1)
	go func() {
		_, err := store.Put(t.Context(), key, r, int64(size))
		r.CloseWithError(err)
		done <- err
	}()
	_, err := w.Write([]byte{0})
	require.NoError(t, err)
	return func() error {
		_, _ = w.Write(make([]byte, size-1))
		_ = w.Close()
		return <-done
	}
}

func uploadIsInvisible(t *testing.T, store blob.Store) {
	finish := Begin(t, store, "a/model", 100)
	assert.Empty(t, list(t, store, ""))
	require.NoError(t, finish())
	assert.Equal(t, []string{"a/model"}, list(t, store, ""))
}

func damageIsReported(t *testing.T, store blob.Store) {
	replaced, deleted := Put(t, store, "a/model", "good"), Put(t, store, "b/model", "good")
	Put(t, store, "a/model", "evil")
	require.NoError(t, store.Delete(t.Context(), "b"))
	for _, object := range []blob.Object{replaced, deleted} {
		_, err := read(t.Context(), store, object)
		assert.True(t, fault.Is(err, fault.ArtifactCorrupt), "Open %s: %v", object.Key, err)
		_, err = store.Path(t.Context(), object)
		assert.True(t, fault.Is(err, fault.ArtifactCorrupt), "Path %s: %v", object.Key, err)
	}
}

func foldersAreWholeNames(t *testing.T, store blob.Store) {
	for _, key := range []string{"m/x-v1/a", "m/x-v1/sub/b", "m/x-v10/a", "m/x-v1.txt"} {
		Put(t, store, key, key)
	}
	assert.ElementsMatch(t, []string{"m/x-v1/a", "m/x-v1/sub/b"}, list(t, store, "m/x-v1"))
	assert.Empty(t, list(t, store, "m/x"))
	for _, folder := range []string{"m/x-v1", "m/x-v1/", "m/x-v1.txt", "never/there"} {
		require.NoError(t, store.Delete(t.Context(), folder))
		assert.Empty(t, list(t, store, folder))
	}
	assert.ElementsMatch(t, []string{"m/x-v10/a", "m/x-v1.txt"}, list(t, store, ""))
}

func keysCannotEscape(t *testing.T, store blob.Store) {
	Put(t, store, "a/kept", "x")
	for _, key := range []string{"", "/", ".", "../a", "a/../b", "/a", "a//b", `a\b`, "a/.hidden", "a\x00"} {
		_, err := store.Put(t.Context(), key, strings.NewReader("x"), 1)
		require.Error(t, err, "Put %q", key)
		_, err = store.Open(t.Context(), blob.Object{Key: key})
		require.Error(t, err, "Open %q", key)
		require.Error(t, store.Delete(t.Context(), key), "Delete %q", key)
	}
	assert.Equal(t, []string{"a/kept"}, list(t, store, ""))
}

func putsBesideDeletes(t *testing.T, store blob.Store) {
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() (err error) {
			for range 5 {
				_, putErr := store.Put(t.Context(), fmt.Sprintf("shared/%d/model", i), strings.NewReader("x"), 1)
				err = errors.Join(err, putErr, store.Delete(t.Context(), fmt.Sprintf("shared/%d", i)))
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.Empty(t, list(t, store, ""))
}
