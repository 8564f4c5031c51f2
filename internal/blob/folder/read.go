package folder

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/tiltyard/tiltyard/internal/blob"
)

// stamp tells whether a file is still the one that was verified.
type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// Open implements blob.Store.
func (s *Store) Open(ctx context.Context, object blob.Object) (io.ReadCloser, error) {
	f, err := s.open(object)
	if err != nil {
		return nil, err
	}
	return blob.Verify(ctx, f, object), nil
}

// Path implements blob.Store. A file is hashed once per process, and again if its size or time changes.
func (s *Store) Path(ctx context.Context, object blob.Object) (string, error) {
	f, err := s.open(object)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", storageFault(err)
	}
	s.mu.Lock()
	known, ok := s.verified[object]
	s.mu.Unlock()
	if ok && known == stampOf(info) {
		return f.Name(), nil
	}
	if _, err := io.Copy(io.Discard, blob.Verify(ctx, f, object)); err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verified[object] = stampOf(info)
	return f.Name(), nil
}

func (s *Store) open(object blob.Object) (*os.File, error) {
	if err := blob.CheckKey(object.Key); err != nil {
		return nil, err
	}
	f, err := os.Open(s.file(object.Key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, blob.Damaged(object, err)
	}
	return f, storageFault(err)
}
