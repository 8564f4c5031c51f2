package upload

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
)

// source is the model.Source of an upload. A file's name is only looked up in the manifest, and never becomes a path.
type source struct {
	blobs  blob.Store
	upload *ent.Upload
	// missing has the hashes of the parts that had not arrived when the upload was resolved.
	missing []string
}

// Files implements model.Source.
func (s *source) Files() []model.File {
	files := make([]model.File, len(s.upload.Files))
	for i, file := range s.upload.Files {
		files[i] = model.File{Name: file.Name, Size: file.Bytes()}
	}
	return files
}

// Open implements model.Source.
func (s *source) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	r, err := s.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Peek implements model.Source. It reads the parts that it touches to their ends, so that damage in the store is
// never taken for a fault of the model.
func (s *source) Peek(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	r, err := s.open(ctx, name)
	if err != nil || offset < 0 || length <= 0 {
		return nil, err
	}
	defer r.Close()
	for len(r.parts) > 0 && offset >= r.parts[0].Bytes {
		offset, r.parts = offset-r.parts[0].Bytes, r.parts[1:]
	}
	touched := 0
	for covered := -offset; touched < len(r.parts) && covered < length; touched++ {
		covered += r.parts[touched].Bytes
	}
	if touched == 0 {
		return nil, nil
	}
	r.parts = r.parts[:touched]
	if _, err := io.CopyN(io.Discard, r, offset); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, length))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(io.Discard, r)
	return data, err
}

func (s *source) open(ctx context.Context, name string) (*fileReader, error) {
	i := slices.IndexFunc(s.upload.Files, func(file manifest.File) bool { return file.Name == name })
	if i < 0 {
		return nil, fault.New(fault.FileNotFound, "%s has no %.120s.", s.upload.Repo, name)
	}
	return &fileReader{ctx: ctx, source: s, name: name, parts: s.upload.Files[i].Parts}, nil
}

// fileReader reads parts one after the other.
type fileReader struct {
	ctx    context.Context
	source *source
	name   string
	// parts are those not yet read to their end. current, unless nil, is the first of them.
	parts   []manifest.Part
	current io.ReadCloser
	err     error
}

func (r *fileReader) Read(p []byte) (n int, err error) {
	for n == 0 && r.err == nil && len(p) > 0 {
		n, r.err = r.readPart(p)
		if fault.Is(r.err, fault.ArtifactCorrupt) {
			n, r.err = 0, r.discardPart(r.err)
		}
	}
	return n, r.err
}

func (r *fileReader) readPart(p []byte) (int, error) {
	if len(r.parts) == 0 {
		return 0, io.EOF
	}
	if r.current == nil {
		s := r.source
		if slices.Contains(s.missing, r.parts[0].SHA256) {
			return 0, incomplete(s.upload, len(s.missing))
		}
		opened, err := s.blobs.Open(r.ctx, objectOf(s.upload.ID, r.parts[0]))
		if err != nil {
			return 0, err
		}
		r.current = opened
	}
	n, err := r.current.Read(p)
	if err != io.EOF { // Only the bare io.EOF is a clean end.
		return n, err
	}
	r.parts = r.parts[1:]
	return n, r.Close()
}

// discardPart deletes a part that the store has damaged, so that it counts as missing and is sent again.
func (r *fileReader) discardPart(cause error) error {
	s := r.source
	err := s.blobs.Delete(context.WithoutCancel(r.ctx), path.Dir(objectOf(s.upload.ID, r.parts[0]).Key))
	return fault.New(fault.DownloadCorrupt, "The server's copy of %s in %s is damaged or gone.", r.name, s.upload.Repo).
		WithHint(sendAgainHint).WithCause(errors.Join(cause, err))
}

func (r *fileReader) Close() error {
	if r.current == nil {
		return nil
	}
	current := r.current
	r.current = nil
	return current.Close()
}
