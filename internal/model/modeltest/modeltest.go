// Package modeltest writes tiny seeded checkpoints for tests. The chat models among them answer with
// random words of tiny.Words, and all but never with a line break or an end token.
package modeltest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// Options describes a checkpoint. The zero value is a Llama of 4096 positions in one BF16 file.
type Options struct {
	Architecture Architecture
	// Shape may be of any size: the weights are written in bounded memory.
	Shape tiny.Shape
	Seed  uint64
	// Experts counts those of each layer of Mixtral and Qwen3 MoE, 8 by default. Each is as wide as the shape's FeedForward.
	Experts int
	// DType is "F32", "F16" or "BF16". The default is the architecture's usual one.
	DType  string
	Shards int
	// AddedTokens are added with special=false, as fine-tunes do, and get rows in the embedding.
	// Turn markers among them become control tokens. BERT and DistilBERT take none.
	AddedTokens []string
	// Labels makes the model a sequence classifier. BERT and DistilBERT always are, by default with two labels.
	Labels   []string
	Oddities []Oddity
	// Edit, if set, has the last word before the checkpoint is saved.
	Edit func(*tiny.Checkpoint)
}

// ChatML returns the turn markers of that format, for Options.AddedTokens.
func ChatML() []string { return []string{"<|im_start|>", "<|im_end|>"} }

// MultiLabel describes a BERT whose labels do not exclude one another.
func MultiLabel(labels ...string) Options {
	return Options{Architecture: BERT, Labels: labels, Oddities: []Oddity{Setting("problem_type", "multi_label_classification")}}
}

// Write saves a checkpoint in a folder that goes with the test.
func Write(tb testing.TB, options Options) model.Dir {
	tb.Helper()
	dir := tb.TempDir()
	require.NoError(tb, WriteTo(dir, options))
	return model.Dir(dir)
}

// WriteTo saves a checkpoint in the given folder, which it makes if need be.
func WriteTo(dir string, options Options) error {
	c, err := build(options)
	if err != nil {
		return err
	}
	if options.DType != "" {
		dtype, known := map[string]quant.Type{"F32": quant.F32, "F16": quant.F16, "BF16": quant.BF16}[options.DType]
		if !known {
			return fmt.Errorf("unknown dtype %q", options.DType)
		}
		c.DType = dtype
	}
	c.Shards = options.Shards
	for _, oddity := range options.Oddities {
		oddity(c)
	}
	if options.Edit != nil {
		options.Edit(c)
	}
	return c.Save(dir)
}

// GGUF writes a checkpoint and converts it to Q8_0. The head is nil unless the model is a classifier.
func GGUF(tb testing.TB, options Options) (path string, info model.Info, h *head.Head) {
	tb.Helper()
	return Convert(tb, Write(tb, options), "")
}

// Convert converts any checkpoint to a file that goes with the test. The default scheme is Q8_0.
func Convert(tb testing.TB, source model.Source, scheme quant.Scheme) (path string, info model.Info, h *head.Head) {
	tb.Helper()
	plan, err := convert.Inspect(tb.Context(), source)
	require.NoError(tb, err)
	return WritePlan(tb, plan, scheme)
}

// Backbone is Convert for a language model that is cut after its first layers.
func Backbone(tb testing.TB, source model.Source, layers int, scheme quant.Scheme) (path string, info model.Info) {
	tb.Helper()
	plan, err := convert.Inspect(tb.Context(), source)
	require.NoError(tb, err)
	plan, err = plan.Backbone(layers)
	require.NoError(tb, err)
	path, info, h := WritePlan(tb, plan, scheme)
	require.Nil(tb, h)
	return path, info
}

// WritePlan is Convert for a plan.
func WritePlan(tb testing.TB, plan *convert.Plan, scheme quant.Scheme) (path string, info model.Info, h *head.Head) {
	tb.Helper()
	file, err := os.Create(filepath.Join(tb.TempDir(), "model.gguf"))
	require.NoError(tb, err)
	defer file.Close()
	h, err = plan.Write(tb.Context(), file, convert.Options{Scheme: cmp.Or(scheme, quant.SchemeQ8)})
	require.NoError(tb, err)
	return file.Name(), plan.Info(), h
}
