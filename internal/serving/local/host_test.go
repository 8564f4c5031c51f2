package local_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/serving/runtimetest"
)

func twoCards() gpu.Probe {
	return gpu.Probe{
		Run: func(context.Context, string, ...string) ([]byte, error) {
			return []byte("index, uuid, name, memory.total [MiB], memory.free [MiB]\n" +
				"0, GPU-aaaa, L4, 24000 MiB, 12000 MiB\n1, GPU-bbbb, L4, 24000 MiB, 24000 MiB\n"), nil
		},
		LookupEnv: func(string) (string, bool) { return "", false },
	}
}

// installLlamaServer makes a script the only program on the PATH, or leaves that empty.
func installLlamaServer(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if script != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "llama-server"), []byte("#!/bin/sh\n"+script), 0o755))
	}
}

func TestCardWithoutAFitLlamaServerFallsBackWithANotice(t *testing.T) {
	for script, want := range map[string]string{
		"":                    "not on the PATH",
		"exit 127":            "failed (exit status 127)",
		"echo '  BLAS: MKL'":  "no GPU support",
		"echo '  Vulkan0: x'": "no GPU support",
	} {
		installLlamaServer(t, script)
		runtime, _, notices := setup(t, local.Config{Probe: twoCards()})
		require.Len(t, notices, 1)
		assert.Contains(t, notices[0], want)
		assert.Contains(t, notices[0], "a CUDA build")
		assert.Equal(t, local.BuiltIn, runtime.Program())
		assert.Empty(t, runtime.Vendor())
		assert.Equal(t, "ram", runtime.Devices(t.Context())[0].ID)
	}
}

func TestPeerLlamaServerWithoutItsCardIsNoticed(t *testing.T) {
	t.Parallel()
	needLlamaServer(t)
	runtime, _, notices := setup(t, local.Config{Probe: twoCards()})
	require.Len(t, notices, 1)
	assert.Contains(t, notices[0], "no GPU support")
	assert.Equal(t, local.BuiltIn, runtime.Program())
}

func TestLargeModelIsSplitAcrossCards(t *testing.T) {
	seen := filepath.Join(t.TempDir(), "seen")
	installLlamaServer(t, fmt.Sprintf(`echo '  CUDA0: L4'; [ "$1" = --list-devices ] || echo "$CUDA_VISIBLE_DEVICES $*" > %q`, seen))
	store := newStore(t)
	spec := runtimetest.NewSpec(t, store, "chat", modeltest.Options{})
	spec.Model.Layers, spec.Model.KVHeads, spec.Model.HeadSize, spec.ContextTokens = 100, 64, 256, 4096 // 25 GiB of cache
	runtime, _, notices := setup(t, local.Config{Store: store, Probe: twoCards()})
	assert.Empty(t, notices)
	assert.Equal(t, gpu.NVIDIA, runtime.Vendor())
	assert.Len(t, runtime.Devices(t.Context()), 2)

	require.Error(t, runtime.Deploy(t.Context(), spec, nil), "the script serves nothing")
	assert.Regexp(t, `^GPU-bbbb,GPU-aaaa .* --n-gpu-layers 999 --device CUDA0,CUDA1 --split-mode layer --tensor-split 17\d{3},8\d{3}$`, readText(t, seen))
}

func TestIndexesMeanWhatTheyMeanToCUDA(t *testing.T) {
	installLlamaServer(t, `echo 'Available devices:'; echo '  CUDA0: NVIDIA L40S (45460 MiB, 45000 MiB free)'; echo '  CUDA1: Tesla T4 (14930 MiB, 14000 MiB free)'`)
	runtime, _, notices := setup(t, local.Config{Probe: gpu.Probe{
		Run: func(context.Context, string, ...string) ([]byte, error) {
			return []byte("index, uuid, name, memory.total [MiB]\n0, GPU-aaaa, Tesla T4, 15360 MiB\n1, GPU-bbbb, NVIDIA L40S, 46068 MiB\n"), nil
		},
		LookupEnv: func(name string) (string, bool) { return "0", name == "CUDA_VISIBLE_DEVICES" },
	}})
	assert.Empty(t, notices)
	devices := runtime.Devices(t.Context())
	require.Len(t, devices, 1)
	assert.Equal(t, "GPU-bbbb", devices[0].ID)
}

func TestNewRefusesBadSettings(t *testing.T) {
	t.Parallel()
	for want, cfg := range map[string]local.Config{"must be auto": {Program: "vllm"}, "negative": {MaxEngines: -1}} {
		cfg.Store = newStore(t)
		_, _, err := local.New(t.Context(), cfg)
		require.ErrorContains(t, err, want)
	}
}
