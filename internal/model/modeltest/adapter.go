package modeltest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// AdapterOptions describes a LoRA adapter on all projections of a model, in the files that PEFT saves.
type AdapterOptions struct {
	// Base is the name that its config gives, and For describes that model.
	Base string
	For  Options
	// Rank is 4 by default.
	Rank int
	Seed uint64
	// Oddities change it before it is saved. Its Config is adapter_config.json.
	Oddities []Oddity
}

// WriteAdapter saves an adapter in a folder that goes with the test.
func WriteAdapter(tb testing.TB, options AdapterOptions) model.Dir {
	tb.Helper()
	base, err := build(options.For)
	require.NoError(tb, err)
	rank := cmp.Or(options.Rank, 4)
	c := &tiny.Checkpoint{Seed: options.Seed + 1000, DType: quant.F32, Files: map[string]any{}, Config: map[string]any{
		"peft_type": "LORA", "task_type": "CAUSAL_LM", "base_model_name_or_path": options.Base, "r": rank, "lora_alpha": rank,
	}}
	for _, t := range base.Tensors {
		if module, ok := strings.CutSuffix(t.Name, "_proj.weight"); ok {
			c.Tensors = append(c.Tensors,
				tiny.Matrix("base_model.model."+module+"_proj.lora_A.weight", rank, t.Shape[1]),
				tiny.Matrix("base_model.model."+module+"_proj.lora_B.weight", t.Shape[0], rank))
		}
	}
	for _, oddity := range options.Oddities {
		oddity(c)
	}
	dir := tb.TempDir()
	require.NoError(tb, c.Save(dir))
	require.NoError(tb, os.Rename(filepath.Join(dir, "config.json"), filepath.Join(dir, lora.ConfigFile)))
	require.NoError(tb, os.Rename(filepath.Join(dir, "model.safetensors"), filepath.Join(dir, lora.WeightsFile)))
	return model.Dir(dir)
}

// Merged returns the plan of an adapter on its base.
func Merged(tb testing.TB, adapter, base model.Source) *convert.Plan {
	tb.Helper()
	a, err := convert.ReadAdapter(tb.Context(), adapter)
	require.NoError(tb, err)
	require.NotNil(tb, a)
	plan, err := a.Inspect(tb.Context(), base)
	require.NoError(tb, err)
	return plan
}
