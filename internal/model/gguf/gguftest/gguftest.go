// Package gguftest takes small GGUF files apart and puts them together again, for tests that need one changed.
package gguftest

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// Model is a whole GGUF file in memory.
type Model struct {
	Metadata gguf.Metadata
	Tensors  []*Tensor
}

// Tensor is a tensor with its data.
type Tensor struct {
	gguf.Tensor
	Data []byte
}

// Load reads a file.
func Load(tb testing.TB, path string) *Model {
	tb.Helper()
	data, err := os.ReadFile(path)
	require.NoError(tb, err)
	return Parse(tb, data)
}

// Parse reads a file's content, and shares no memory with it.
func Parse(tb testing.TB, data []byte) *Model {
	tb.Helper()
	file, err := gguf.Read(bytes.NewReader(data), math.MaxInt64)
	require.NoError(tb, err)
	m := &Model{Metadata: file.Metadata}
	for _, t := range file.Tensors {
		m.Tensors = append(m.Tensors, &Tensor{t.Tensor, slices.Clone(data[t.Offset:][:t.Bytes()])})
	}
	return m
}

// Tensor returns the tensor of that name, or nil.
func (m *Model) Tensor(name string) *Tensor {
	if i := slices.IndexFunc(m.Tensors, func(t *Tensor) bool { return t.Name == name }); i >= 0 {
		return m.Tensors[i]
	}
	return nil
}

// Rename moves the model, with its settings, to another architecture.
func (m *Model) Rename(architecture string) {
	prefix := fmt.Sprint(m.Metadata["general.architecture"], ".")
	for key, value := range maps.Clone(m.Metadata) {
		if name, own := strings.CutPrefix(key, prefix); own {
			delete(m.Metadata, key)
			m.Metadata[architecture+"."+name] = value
		}
	}
	m.Metadata["general.architecture"] = architecture
}

// AsGranite turns a Llama into the Granite that computes the same, which only llama-server runs.
func (m *Model) AsGranite() {
	m.Rename("granite")
	m.Metadata["granite.logit_scale"] = float32(1)
}

// Bytes returns the file. A tensor's data is cut or filled with zeros to fit its shape and type.
func (m *Model) Bytes() []byte {
	var header gguf.Header
	for _, key := range slices.Sorted(maps.Keys(m.Metadata)) {
		header.Metadata = append(header.Metadata, gguf.Value(key, m.Metadata[key]))
	}
	for _, t := range m.Tensors {
		header.Tensors = append(header.Tensors, t.Tensor)
	}
	var file bytes.Buffer
	_, _ = header.WriteTo(&file)
	for _, t := range m.Tensors {
		data := make([]byte, t.Bytes()+gguf.Padding(t.Bytes()))
		copy(data[:t.Bytes()], t.Data)
		file.Write(data)
	}
	return file.Bytes()
}

// Split returns the model in so many files, named and marked as llama-gguf-split does.
func (m *Model) Split(prefix string, count int) map[string][]byte {
	files := map[string][]byte{}
	for i := range count {
		part := Model{Metadata: gguf.Metadata{}, Tensors: m.Tensors[i*len(m.Tensors)/count : (i+1)*len(m.Tensors)/count]}
		if i == 0 {
			part.Metadata = maps.Clone(m.Metadata)
		}
		maps.Copy(part.Metadata, gguf.Metadata{"split.no": uint16(i), "split.count": uint16(count), "split.tensors.count": int32(len(m.Tensors))})
		files[fmt.Sprintf("%s-%05d-of-%05d.gguf", prefix, i+1, count)] = part.Bytes()
	}
	return files
}
