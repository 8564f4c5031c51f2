package convert

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheScratchFileReusesItsRoomAndHasNoName(t *testing.T) {
	s := scratch{dir: t.TempDir()}
	defer s.close()
	reserve := func(size, offset int64) *extent {
		e, err := s.reserve(size)
		require.NoError(t, err)
		require.Equal(t, offset, e.offset)
		return e
	}
	first := reserve(10, 0)
	reserve(5, 10)
	s.release(first)
	reserve(11, 15)
	reserve(6, 0)
	reserve(4, 6)
	reserve(1, 26)

	names, err := os.ReadDir(s.dir)
	require.NoError(t, err)
	require.Empty(t, names)
}
