package agreement

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

func savedAdapter(name string) model.Dir {
	return model.Dir(filepath.Join("testdata", "adapters", name))
}

func TestAdaptersOfPEFTAgree(t *testing.T) {
	entries, err := os.ReadDir("testdata/adapters")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "real-") {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			g, adapter := readGolden(t, "adapter-"+entry.Name()), savedAdapter(entry.Name())
			base := model.Dir(filepath.Join("testdata", "checkpoints", g.Base))
			fromFiles := modeltest.Merged(t, adapter, base)
			g.checkPlan(t, fromFiles, quant.SchemeF16, 0.02)
			requireSameFile(t, fromFiles, modeltest.Merged(t, modeltest.InMemory(t, adapter), modeltest.InMemory(t, base)))
			requireDiffers(t, g, readGolden(t, g.Base))
		})
	}
}

func TestRealAdapterOnSmolLM2(t *testing.T) {
	t.Parallel()
	g := readGolden(t, "adapter-real-smollm2")
	// F16 holds the base's weights of BF16 exactly, but would round the sums, and so hide a small error in them.
	g.checkPlan(t, modeltest.Merged(t, savedAdapter("real-smollm2"), realmodel.Fetch(t, realmodel.SmolLM2)), quant.SchemeF32, 0.05)
	requireDiffers(t, g, readGolden(t, "real-smollm2"))
}

// requireDiffers makes sure that the base alone would not pass for the adapter on it.
func requireDiffers(t *testing.T, adapted, base golden) {
	t.Helper()
	results := func(g golden) (all []float64) {
		for _, c := range g.Cases {
			all = append(append(all, c.LogProbs...), c.Logits...)
		}
		return all
	}
	ours, theirs, largest := results(adapted), results(base), 0.0
	for i := range min(len(ours), len(theirs)) {
		largest = max(largest, math.Abs(ours[i]-theirs[i]))
	}
	require.Greater(t, largest, 0.1)
}
