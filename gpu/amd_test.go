package gpu

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const groupWarning = "WARNING: User is missing the following required groups: render, video. Please add user to these groups.\n"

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
	for _, wrapper := range []string{`%s`, `{"gpu_data": %s}`, groupWarning + "%s", "[WARNING] {old} driver\n" + groupWarning + `{"gpu_data": %s}` + "\nDone.\n"} {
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

func TestAnAPUComputesInTheLargerOfItsPools(t *testing.T) {
	t.Parallel()
	type card struct {
		flags     string
		vram, gtt int64
	}
	oldAPU, flaggedAPU, discrete := card{`"N/A"`, 512, 13649}, card{"17", 8192, 60000}, card{"16", 16368, 64000}
	for name, c := range map[string]struct {
		cards []card
		env   map[string]string
		want  []int64
	}{
		"known by its little VRAM":     {[]card{oldAPU}, nil, []int64{13649}},
		"known by the driver's flag":   {[]card{flaggedAPU}, nil, []int64{60000}},
		"with most RAM set aside":      {[]card{{"17", 98304, 15000}}, nil, []int64{98304}},
		"a card maps RAM too":          {[]card{discrete, {`"N/A"`, 8176, 64000}}, nil, []int64{16368, 8176}},
		"left out beside a card":       {[]card{oldAPU, discrete}, nil, []int64{16368}},
		"unless it is the one to show": {[]card{discrete, oldAPU}, map[string]string{"ROCR_VISIBLE_DEVICES": "1"}, []int64{13649}},
	} {
		var entries []string
		for i, card := range c.cards {
			entries = append(entries, fmt.Sprintf(`{"gpu": %d, "asic": {"flags": %s}, "mem_usage": {
				"total_vram": {"value": %d, "unit": "MB"}, "free_vram": {"value": %d, "unit": "MB"},
				"total_gtt": {"value": %d, "unit": "MB"}, "free_gtt": {"value": %d, "unit": "MB"}}}`, i, card.flags, card.vram, card.vram-100, card.gtt, card.gtt-100))
		}
		output := "[" + strings.Join(entries, ",") + "]"
		cards, err := machine(map[string]string{"amd-smi list": output, "amd-smi static": output, "amd-smi metric": output}, c.env).Cards(t.Context())
		require.NoError(t, err, name)
		require.Len(t, cards, len(c.want), name)
		for i, total := range c.want {
			assert.Equal(t, []int64{total * mib, (total - 100) * mib}, []int64{cards[i].Total, cards[i].Free}, name)
		}
	}
}
