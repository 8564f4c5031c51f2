package modeltest

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// Memory is a model.Source of files by name. Like a mirror of the Hub, it has no listing and only streams.
type Memory map[string][]byte

// InMemory reads a whole folder.
func InMemory(tb testing.TB, dir model.Dir) Memory {
	tb.Helper()
	m := Memory{}
	for _, file := range dir.Files() {
		data, err := os.ReadFile(filepath.Join(string(dir), file.Name))
		require.NoError(tb, err)
		m[file.Name] = data
	}
	require.NotEmpty(tb, m)
	return m
}

// Files implements model.Source.
func (Memory) Files() []model.File { return nil }

// Peek implements model.Source.
func (m Memory) Peek(_ context.Context, name string, offset, length int64) ([]byte, error) {
	r, err := m.reader(name)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(r, offset, length))
}

// Open implements model.Source.
func (m Memory) Open(_ context.Context, name string) (io.ReadCloser, error) {
	r, err := m.reader(name)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(r), nil
}

func (m Memory) reader(name string) (*bytes.Reader, error) {
	data, found := m[name]
	if !found {
		return nil, fault.New(fault.FileNotFound, "The model has no %s.", name)
	}
	return bytes.NewReader(data), nil
}
