package gpu

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// amdMachine's outputs are model-written after amd-smi's documented format. They are no captures.
func amdMachine(wrapper string, env map[string]string) Probe {
	return machine(map[string]string{
		"amd-smi list": `[{"gpu": 0, "uuid": "aa", "node_id": 3}, {"gpu": 1, "uuid": "bb", "node_id": 2}, {"gpu": 2, "uuid": "N/A", "node_id": 4}]`,
		"amd-smi static": fmt.Sprintf(wrapper, `[{"gpu": 0, "asic": {"market_name": "Instinct MI300X", "asic_serial": "0xAB12"}},
			{"gpu": 1, "asic": {"market_name": "N/A"}}, {"gpu": 2, "asic": "N/A"}]`),
		"amd-smi metric": fmt.Sprintf(wrapper, `[
			{"gpu": 0, "mem_usage": {"total_vram": {"value": 196592, "unit": "MB"}, "free_vram": {"value": 196000, "unit": "MB"}}},
			{"gpu": 1, "mem_usage": {"total_vram": {"value": 16, "unit": "GB"}, "free_vram": "N/A"}}, {"gpu": 2, "mem_usage": "N/A"}]`),
	}, env)
}

func TestAMDInBothLayouts(t *testing.T) {
	t.Parallel()
	for _, wrapper := range []string{`%s`, `{"gpu_data": %s}`} {
		cards, err := amdMachine(wrapper, nil).Cards(t.Context())
		require.ErrorContains(t, err, "does not report the memory")
		assert.Equal(t, []Device{
			{ID: "bb#1", Name: "AMD GPU", Vendor: AMD, Total: 16 << 30, Free: 16 << 30, Reserve: 16 << 30 / 20, Selector: "0"},
			{ID: "aa#0", Name: "Instinct MI300X", Vendor: AMD, Total: 196592 * mib, Free: 196000 * mib, Reserve: 2 << 30, Selector: "1"},
		}, cards)
	}
	_, err := amdMachine("Error: %s", nil).Cards(t.Context())
	require.ErrorContains(t, err, "amd-smi static")
}

func TestAMDFiltersStack(t *testing.T) {
	t.Parallel()
	for _, env := range []map[string]string{
		{"ROCR_VISIBLE_DEVICES": "1"},
		{"ROCR_VISIBLE_DEVICES": "GPU-ab12"},
		{"CUDA_VISIBLE_DEVICES": "1"},
		{"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "1"},
	} {
		cards, err := amdMachine("%s", env).Cards(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"1"}, selectors(cards), env)
	}
}
