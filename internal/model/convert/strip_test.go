package convert

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

func TestAMatrixLargerThanTheStripIsTransposedInParts(t *testing.T) {
	const rows, columns, size = 5, 23, 4
	stored := make([]byte, rows*columns*size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(stored)
	entry := &safetensors.Tensor{Shape: []int64{rows, columns}, Bytes: int64(len(stored))}
	var want []byte
	for i := range rows * columns {
		want = append(want, stored[(i%rows*columns+i/rows)*size:][:size]...)
	}
	for _, width := range []int{3, 7, columns, 2 * columns} {
		s, got := strip{data: make([]byte, rows*width*size)}, []byte{}
		for first := 0; first < columns; first += 3 {
			part := make([]byte, min(3, columns-first)*rows*size)
			require.NoError(t, s.gather(part, entry, int64(first), func(data []byte, offset int64) error {
				copy(data, stored[offset:][:len(data)])
				return nil
			}))
			got = append(got, part...)
		}
		require.Equal(t, want, got, width)
	}
}
