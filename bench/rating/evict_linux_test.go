//go:build bench

package rating_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// evict drops a program from the page cache, so that it is read from disk as an installed one is. A file that
// has just been written is cached in large folios, which Linux maps whole and counts as the process's memory.
func evict(t *testing.T, path string) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Sync())
	require.NoError(t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}
