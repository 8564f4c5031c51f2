package tiny

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheSeedDecidesTheWeights(t *testing.T) {
	weights := func(c *Checkpoint) string {
		dir := filepath.Join(t.TempDir(), "owner", "name")
		require.NoError(t, c.Save(dir))
		data, err := os.ReadFile(filepath.Join(dir, "model.safetensors"))
		require.NoError(t, err)
		return string(data)
	}
	for _, generate := range []func(Shape, uint64) *Checkpoint{Llama, GPT2} {
		seen := map[string]int{}
		for _, seed := range []uint64{1, 2, 1} {
			seen[weights(generate(Shape{Context: 8}, seed))]++
		}
		require.Len(t, seen, 2)
	}
}
