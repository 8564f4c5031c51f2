package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// localSource serves the files of a folder for as long as they are what was hashed.
type localSource struct {
	repo  string
	files map[string]localFile
}

// Files implements model.Source.
func (s *localSource) Files() []model.File {
	files := make([]model.File, 0, len(s.files))
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		files = append(files, model.File{Name: name, Size: s.files[name].size})
	}
	return files
}

// Peek implements model.Source.
func (s *localSource) Peek(_ context.Context, name string, offset, length int64) ([]byte, error) {
	f, err := s.open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, offset, length))
}

// Open implements model.Source.
func (s *localSource) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	f, err := s.open(name)
	if err != nil {
		return nil, err
	}
	return &localReader{ReadCloser: f, ctx: ctx, source: s, name: name, digest: sha256.New()}, nil
}

func (s *localSource) open(name string) (*os.File, error) {
	if !isPlainPath(name) {
		return nil, badName(name)
	}
	file, ok := s.files[name]
	if !ok {
		return nil, fault.New(fault.FileNotFound, "The folder %s has no %s.", s.repo, name)
	}
	if info, err := os.Stat(file.path); err != nil || info.Size() != file.size {
		return nil, s.changed(name).WithCause(err)
	}
	return os.Open(file.path)
}

func (s *localSource) changed(name string) *fault.Error {
	return fault.New(fault.RevisionNotFound, "The file %s of the folder %s has changed since it was submitted.", name, s.repo).
		WithHint("Submit the folder again once it is complete.").At(FieldRevision)
}

type localReader struct {
	io.ReadCloser
	ctx    context.Context
	source *localSource
	name   string
	digest hash.Hash
}

func (r *localReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(p)
	r.digest.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(r.digest.Sum(nil)) != r.source.files[r.name].sha256 {
		return n, r.source.changed(r.name)
	}
	return n, err
}
