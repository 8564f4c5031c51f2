// Package folder reads the small files of a checkpoint whole, within a limit and in the forms in
// which people really save them.
package folder

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

const checkOrigin = "Check that it is the file that transformers saved."

// Folder is a Source with a limit on the files that are read whole. It never changes, so it is as safe for
// concurrent use as its Source.
type Folder struct {
	model.Source
	listing []model.File
	limit   int64
}

// New returns a Folder that refuses to read a file of more than limit bytes.
func New(source model.Source, limit int64) *Folder {
	return &Folder{Source: source, listing: source.Files(), limit: limit}
}

// Files returns the listing as it was when the Folder was made.
func (f *Folder) Files() []model.File { return f.listing }

// Find returns the size of a file, or -1 if that is unknown. Without a listing, any file may exist.
func (f *Folder) Find(name string) (size int64, mayExist bool) {
	i := slices.IndexFunc(f.listing, func(file model.File) bool { return file.Name == name })
	if i < 0 {
		return -1, f.listing == nil
	}
	return f.listing[i].Size, true
}

// Read returns a file's bytes, or nil if there is no such file.
func (f *Folder) Read(ctx context.Context, name string) ([]byte, error) {
	size, mayExist := f.Find(name)
	if !mayExist {
		return nil, nil
	}
	if size > f.limit {
		return nil, f.tooLarge(name)
	}
	// Open, unlike Peek, checks the file's hash.
	r, err := f.Open(ctx, name)
	if fault.Is(err, fault.FileNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, &SourceError{err}
	}
	defer r.Close()
	data := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	n, err := data.ReadFrom(io.LimitReader(r, f.limit+1))
	switch {
	case n == 0 && fault.Is(err, fault.FileNotFound):
		return nil, nil
	case err != nil:
		return nil, &SourceError{err}
	case n > f.limit:
		return nil, f.tooLarge(name)
	}
	return data.Bytes(), CheckNotPointer(name, data.Bytes())
}

// ReadAll reads files side by side. One that does not exist is left out of the result.
func (f *Folder) ReadAll(ctx context.Context, names ...string) (map[string][]byte, error) {
	contents, errs := make([][]byte, len(names)), make([]error, len(names))
	var group errgroup.Group
	for i, name := range names {
		group.Go(func() error {
			errs[i] = recovery.Call(func() (err error) {
				contents[i], err = f.Read(ctx, name)
				return err
			})
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, errors.Join(errs...)
	}
	files := map[string][]byte{}
	for i, name := range names {
		if contents[i] != nil {
			files[name] = contents[i]
		}
	}
	return files, nil
}

func (f *Folder) tooLarge(name string) error {
	return fault.New(fault.LimitExceeded, "%s is larger than the limit of %s (--max-model-file).", name, humanize.IBytes(uint64(f.limit))).WithHint(checkOrigin)
}

// CheckNotPointer refuses the stand-in that git leaves for a large file, given the file's start.
func CheckNotPointer(name string, start []byte) error {
	if !bytes.HasPrefix(start, []byte("version https://git-lfs")) {
		return nil
	}
	return fault.New(fault.InvalidModel, "%s is a Git LFS pointer, not the file itself.", name).
		WithHint("Run `git lfs pull` in the model's folder.")
}

// SourceError marks a failure to fetch a file, which says nothing about the model.
type SourceError struct{ Err error }

// Error returns the text of the source's error.
func (e *SourceError) Error() string { return e.Err.Error() }

// Unwrap returns the source's error.
func (e *SourceError) Unwrap() error { return e.Err }
