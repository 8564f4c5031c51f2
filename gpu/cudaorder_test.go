package gpu

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIndexesCountTheFastestCardFirst(t *testing.T) {
	t.Parallel()
	probe := func(list, order string, byCUDA ...string) Probe {
		p := machine(map[string]string{queried: "index, uuid, name, memory.total [MiB]\n" +
			"0, GPU-slow-1, Slow, 8000 MiB\n1, GPU-fast, Fast, 24000 MiB\n2, GPU-slow-2, Slow, 8000 MiB\n",
		}, map[string]string{"CUDA_VISIBLE_DEVICES": list, "CUDA_DEVICE_ORDER": order})
		if byCUDA != nil {
			p.CUDAOrder = func() ([]string, error) { return byCUDA, nil }
		}
		return p
	}
	for _, c := range []struct {
		probe Probe
		want  []string
	}{
		{probe("0", "", "Fast", "Slow", "Slow"), []string{"GPU-fast"}},
		{probe("2,1", "FASTEST_FIRST", "Fast", "Slow", "Slow"), []string{"GPU-slow-2", "GPU-slow-1"}},
		{probe("0", "PCI_BUS_ID"), []string{"GPU-slow-1"}},
		{probe("GPU-slow-2", ""), []string{"GPU-slow-2"}},
	} {
		cards, err := c.probe.Cards(t.Context())
		require.NoError(t, err)
		assert.Equal(t, c.want, selectors(cards))
	}
	for _, unknown := range []Probe{probe("0", ""), probe("0", "", "Fast", "Slow")} {
		cards, err := unknown.Cards(t.Context())
		require.ErrorContains(t, err, "CUDA_DEVICE_ORDER=PCI_BUS_ID")
		assert.Empty(t, cards)
	}
}
