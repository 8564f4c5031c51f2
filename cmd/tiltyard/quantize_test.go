package main

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func TestQuantizeWritesTheModelAndItsHead(t *testing.T) {
	dir := modeltest.Write(t, modeltest.Options{Labels: []string{"bad", "good"}, Oddities: []modeltest.Oddity{modeltest.TokenWithoutRow}})
	out := t.TempDir()
	var stdout, stderr strings.Builder
	command := quantizeCmd{Folder: string(dir), Output: filepath.Join(out, "reward.gguf"), Type: "f16"}
	require.NoError(t, command.run(t.Context(), &stdout, &stderr))
	require.Contains(t, stdout.String(), "LlamaForSequenceClassification")
	require.Contains(t, stderr.String(), "warning: The embedding has no row")
	require.Len(t, model.Dir(out).Files(), 2)

	parsed, err := parser.ParseGGUFFile(command.Output)
	require.NoError(t, err)
	require.Equal(t, parser.GGUFFileTypeMostlyF16, parsed.Metadata().FileType)
	file, err := os.Open(filepath.Join(out, "reward.head.safetensors"))
	require.NoError(t, err)
	defer file.Close()
	loaded, err := head.Load(file)
	require.NoError(t, err)
	require.Equal(t, []string{"bad", "good"}, loaded.Labels)
}

func TestQuantizeKeepsTheOldFileWhenItFails(t *testing.T) {
	dir := modeltest.Write(t, modeltest.Options{DType: "F32", Edit: func(c *tiny.Checkpoint) { c.Tensors[4].Mean = math.MaxFloat32 / 2 }})
	out := t.TempDir()
	command := quantizeCmd{Folder: string(dir), Output: filepath.Join(out, "model.gguf")}
	require.NoError(t, os.WriteFile(command.Output, []byte("old"), 0o600))
	require.ErrorContains(t, command.run(t.Context(), io.Discard, io.Discard), "v_proj.weight holds weights too large")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.True(t, fault.Is(command.Run(ctx), fault.Canceled))
	require.Equal(t, []model.File{{Name: "model.gguf", Size: 3}}, model.Dir(out).Files())
}

func TestQuantizeReportsAllBadArguments(t *testing.T) {
	dir := t.TempDir()
	command := quantizeCmd{Folder: filepath.Join(dir, "absent"), Output: dir, Type: "q3", Threads: -1}
	faults, internal := fault.Split(command.run(t.Context(), io.Discard, io.Discard))
	require.NoError(t, internal)
	require.Len(t, faults, 4)
}

func TestQuantizeMergesAnAdapter(t *testing.T) {
	base := string(modeltest.Write(t, modeltest.Options{}))
	adapter := string(modeltest.WriteAdapter(t, modeltest.AdapterOptions{Base: "unsloth/base-bnb-4bit"}))
	quantize := func(folder, base string) ([]byte, error) {
		command := quantizeCmd{Folder: folder, Base: base, Output: filepath.Join(t.TempDir(), "model.gguf")}
		if err := command.run(t.Context(), io.Discard, io.Discard); err != nil {
			return nil, err
		}
		return os.ReadFile(command.Output)
	}
	alone, err := quantize(base, "")
	require.NoError(t, err)
	merged, err := quantize(adapter, base)
	require.NoError(t, err)
	require.Len(t, merged, len(alone))
	require.NotEqual(t, alone, merged)

	for want, folders := range map[string][2]string{
		"Give --base the folder of unsloth/base.": {adapter, ""},
		"holds no adapter":                        {base, base},
		"absent cannot be read":                   {adapter, filepath.Join(base, "absent")},
	} {
		_, err := quantize(folders[0], folders[1])
		require.ErrorContains(t, err, want)
	}

	require.NoError(t, os.CopyFS(base, os.DirFS(adapter)))
	beside, err := quantize(base, "")
	require.NoError(t, err)
	require.Equal(t, alone, beside, "the weights may have the adapter in them already")
	beside, err = quantize(base, base)
	require.NoError(t, err)
	require.Equal(t, merged, beside)
}
