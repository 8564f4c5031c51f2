package convert_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// large has tensors of several chunks, the last of them short.
var large = tiny.Shape{Layers: 1, Hidden: 768, FeedForward: 288, Heads: 12, Context: 16}

func TestOutputDependsOnTheSchemeAlone(t *testing.T) {
	for _, options := range []modeltest.Options{
		{Shape: large, Shards: 3, Oddities: []modeltest.Oddity{modeltest.Buffers}},
		{Architecture: modeltest.GPT2, Shape: tiny.Shape{Hidden: 24}, Labels: []string{"a"}, Oddities: []modeltest.Oddity{modeltest.Buffers}},
	} {
		dir := modeltest.Write(t, options)
		fromFiles, fromStreams := inspect(t, dir), inspect(t, modeltest.InMemory(t, dir))
		for _, scheme := range quant.Schemes() {
			var first, second bytes.Buffer
			firstHead, err := fromFiles.Write(t.Context(), &first, convert.Options{Scheme: scheme, Threads: 1})
			require.NoError(t, err)
			secondHead, err := fromStreams.Write(t.Context(), &second, convert.Options{Scheme: scheme, Threads: 5})
			require.NoError(t, err)
			require.True(t, slices.Equal(first.Bytes(), second.Bytes()), scheme)
			require.Equal(t, firstHead, secondHead)
			require.EqualValues(t, first.Len(), fromFiles.OutputBytes(scheme))
		}
	}
}

func TestRowsLandWhereTheEngineReadsThem(t *testing.T) {
	const n = 768
	for _, c := range []struct {
		options        modeltest.Options
		source, target string
		// origin returns the index in the source of a weight in the target.
		origin func(row, column int) int
	}{
		{modeltest.Options{}, "model.layers.0.self_attn.v_proj.weight", "blk.0.attn_v.weight", func(row, column int) int { return row*n + column }},
		{modeltest.Options{}, "model.layers.0.self_attn.q_proj.weight", "blk.0.attn_q.weight", func(row, column int) int {
			head, pair, second := row/64, row%64/2, row%2
			return (head*64+second*32+pair)*n + column
		}},
		{modeltest.Options{Architecture: modeltest.GPT2}, "transformer.h.0.attn.c_attn.weight", "blk.0.attn_qkv.weight", func(row, column int) int { return column*3*n + row }},
	} {
		c.options.Shape, c.options.DType = large, "F16"
		dir := modeltest.Write(t, c.options)
		input := modeltest.InMemory(t, dir)[weights]
		header, err := safetensors.Parse(input)
		require.NoError(t, err)
		source := header.Tensors[slices.IndexFunc(header.Tensors, func(t safetensors.Tensor) bool { return t.Name == c.source })]

		path, _, _ := modeltest.Convert(t, dir, quant.SchemeF16)
		parsed, err := parser.ParseGGUFFile(path)
		require.NoError(t, err)
		target, found := parsed.TensorInfos.Get(c.target)
		require.True(t, found)
		require.Equal(t, []uint64{n, uint64(source.Elements()) / n}, target.Dimensions)
		output, err := os.ReadFile(path)
		require.NoError(t, err)

		var want []byte
		for i := range int(source.Elements()) {
			want = append(want, input[source.Offset+int64(2*c.origin(i/n, i%n)):][:2]...)
		}
		require.True(t, bytes.HasPrefix(output[parsed.TensorDataStartOffset+int64(target.Offset):], want), c.target)
	}
}

func TestProgressRisesToTheEnd(t *testing.T) {
	dir := modeltest.Write(t, modeltest.Options{Shards: 2, Oddities: []modeltest.Oddity{modeltest.Buffers}})
	for _, source := range []model.Source{dir, modeltest.InMemory(t, dir)} {
		plan := inspect(t, source)
		var last convert.Progress
		_, err := plan.Write(t.Context(), io.Discard, convert.Options{Progress: func(p convert.Progress) {
			require.GreaterOrEqual(t, p.SourceBytes, last.SourceBytes)
			require.Contains(t, []int{last.Tensors, last.Tensors + 1}, p.Tensors)
			last = p
		}})
		require.NoError(t, err)
		size := dir.Files()[1].Size + dir.Files()[2].Size
		require.Equal(t, convert.Progress{SourceBytes: size, TotalSourceBytes: size, Tensors: 21, TotalTensors: 21}, last)
	}
}

func TestACorruptDownloadIsNeverBlamedOnTheModel(t *testing.T) {
	files := modeltest.InMemory(t, modeltest.Write(t, modeltest.Options{Shape: large}))
	header, err := safetensors.Parse(files[weights])
	require.NoError(t, err)
	corrupt := fault.New(fault.DownloadCorrupt, "The hash is wrong.").Retry(0)
	for want, spoil := range map[string]func([]byte) []byte{
		"":                                func(data []byte) []byte { return data },
		"embed_tokens.weight holds NaN":   func(data []byte) []byte { copy(data[header.DataStart:], "\xff\x7f"); return data },
		"holds NaN or infinite":           func(data []byte) []byte { copy(data[len(data)-2:], "\x80\x7f"); return data },
		"too large for Q8_0":              func(data []byte) []byte { copy(data[header.DataStart:], "\x7f\x7f"); return data },
		"changed since it was inspected":  func(data []byte) []byte { data[20]++; return data },
		"ends before the tensors that it": func(data []byte) []byte { return data[:len(data)/2] },
	} {
		write := func(end error) error {
			plan := inspect(t, opening{files, func(string) (io.ReadCloser, error) {
				// The end comes together with the last bytes, which is the easiest way to lose it.
				return io.NopCloser(iotest.DataErrReader(io.MultiReader(bytes.NewReader(spoil(slices.Clone(files[weights]))), iotest.ErrReader(end)))), nil
			}})
			_, err := plan.Write(t.Context(), io.Discard, convert.Options{Threads: 2})
			return err
		}
		require.Same(t, corrupt, write(corrupt), want)
		if err := write(io.EOF); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
			require.True(t, fault.Is(err, fault.InvalidModel))
		}
	}
}

// stalling is a source whose weights stop coming half way, until their context ends.
type stalling struct{ modeltest.Memory }

func (s stalling) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name != weights {
		return s.Memory.Open(ctx, name)
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	return io.NopCloser(io.MultiReader(bytes.NewReader(s.Memory[name][:len(s.Memory[name])/2]), r)), nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestWriteStopsWithoutWaitingForTheSource(t *testing.T) {
	plan := inspect(t, stalling{modeltest.InMemory(t, modeltest.Write(t, with()))})

	full, begun := errors.New("the disk is full"), false
	_, err := plan.Write(t.Context(), writerFunc(func(data []byte) (int, error) {
		if begun {
			return 0, full
		}
		return len(data), nil
	}), convert.Options{Progress: func(convert.Progress) { begun = true }})
	require.ErrorIs(t, err, full)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = plan.Write(ctx, io.Discard, convert.Options{Progress: func(convert.Progress) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
}

func TestMemoryDoesNotGrowWithATensor(t *testing.T) {
	dir := modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 1, Hidden: 256, FeedForward: 1 << 16}})
	plan := inspect(t, opening{dir, func(name string) (io.ReadCloser, error) {
		file, err := dir.Open(t.Context(), name)
		return struct{ io.ReadCloser }{file}, err
	}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := plan.Write(t.Context(), io.Discard, convert.Options{Threads: 2})
	require.NoError(t, err)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20), "three tensors of 32 MiB")
}
