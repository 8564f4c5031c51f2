package gpu

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const queried = "nvidia-smi " + nvidiaQuery

func reference(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../shared/reference/gpu/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the captures of nvidia-smi are absent")
	}
	require.NoError(t, err)
	return string(content)
}

func TestReferenceCaptures(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]Device{
		"h100.csv":           {Name: "NVIDIA H100 80GB HBM3", Total: 81559 * mib, Free: 81081 * mib},
		"l40s.csv":           {Name: "NVIDIA L40S", Total: 46068 * mib, Free: 45460 * mib},
		"rtx-4080-super.csv": {Name: "NVIDIA GeForce RTX 4080 SUPER", Total: 16376 * mib, Free: 15348 * mib},
	} {
		cards, err := machine(map[string]string{queried: reference(t, file)}, nil).Cards(t.Context())
		require.NoError(t, err)
		want.ID = "GPU-00000000-0000-0000-0000-000000000000"
		want.Selector, want.Vendor, want.Reserve = want.ID, NVIDIA, defaultReserve(want.Total)
		assert.Equal(t, []Device{want}, cards)
	}
}

func TestReferenceCardInMIGModeIsNotTakenWhole(t *testing.T) {
	t.Parallel()
	cards, err := machine(map[string]string{queried: reference(t, "h100-mig.csv"), "nvidia-smi -L": ""}, nil).Cards(t.Context())
	require.ErrorContains(t, err, "MIG mode")
	assert.Empty(t, cards)
}

func mixedMachine(env map[string]string) Probe {
	return machine(map[string]string{
		queried: "index, uuid, name, memory.total [MiB], memory.free [MiB], mig.mode.current\r\n" +
			"0, GPU-aaaa, One, 16000 MiB, [N/A], [N/A]\r\n" +
			"1, [N/A], Two, 8000 MiB, 0 MiB, Disabled\r\n" +
			"WARNING: infoROM is corrupted at gpu 0000:00:04.0\r\n" +
			"2, GPU-cccc, Three, [Insufficient Permissions], [Insufficient Permissions], Enabled\r\n" +
			"3, GPU-dddd, Four, [N/A], [N/A], [N/A]\r\n",
		"nvidia-smi -L": "GPU 0: One (UUID: GPU-aaaa)\nGPU 2: Three (UUID: GPU-cccc)\n" +
			"  MIG 1c.3g.40gb  Device  0: (UUID: MIG-x)\n  MIG 1g.10gb+me  Device  1: (UUID: MIG-y)\n",
	}, env)
}

func TestNVIDIAGapsAndSlices(t *testing.T) {
	t.Parallel()
	cards, err := mixedMachine(nil).Cards(t.Context())
	require.ErrorContains(t, err, "memory of GPU 3 (Four)")
	require.Equal(t, []string{"GPU-aaaa", "1", "MIG-x", "MIG-y"}, selectors(cards))
	assert.Equal(t, cards[0].Total, cards[0].Free, "with no word from the driver the ledger decides")
	assert.Zero(t, cards[1].Free)
	assert.EqualValues(t, 40e9, cards[2].Total)
	assert.Equal(t, "Three MIG 1g.10gb+me", cards[3].Name)
	assert.True(t, cards[3].Slice)
}

func TestNVIDIAVisibility(t *testing.T) {
	t.Parallel()
	for list, want := range map[string][]string{
		"": nil, "-1": nil, "1, 0": {"1", "GPU-aaaa"}, "0,9,1": {"GPU-aaaa"}, "GPU-aa": {"GPU-aaaa"}, "MIG-y": {"MIG-y"}, "2": {"MIG-x", "MIG-y"},
	} {
		cards, err := mixedMachine(map[string]string{"CUDA_VISIBLE_DEVICES": list, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}).Cards(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, selectors(cards), "%q", list)
	}
}
