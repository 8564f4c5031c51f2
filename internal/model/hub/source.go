package hub

import (
	"cmp"
	"context"
	"io"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
)

// Files implements model.Source.
func (r *remote) Files() []model.File {
	var files []model.File
	for name, want := range r.files {
		if path.Dir(name) == cmp.Or(r.ref.Subfolder, ".") {
			files = append(files, model.File{Name: path.Base(name), Size: want.size})
		}
	}
	slices.SortFunc(files, func(a, b model.File) int { return cmp.Compare(a.Name, b.Name) })
	return files
}

// Peek implements model.Source. A peek that covers a whole file is verified like a download.
func (r *remote) Peek(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	if length <= 0 || offset < 0 {
		_, err := r.expect(name)
		return nil, err
	}
	s, err := r.stream(ctx, name, offset, offset+min(length, math.MaxInt64-1-offset))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return io.ReadAll(s)
}

// Open implements model.Source. The stream resumes by itself when its connection breaks or stalls.
func (r *remote) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	s, err := r.stream(ctx, name, 0, toTheEnd)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// expect returns what the listing says of a file.
func (r *remote) expect(name string) (expectation, error) {
	if !isPlainPath(name) {
		return expectation{}, badName(name)
	}
	if r.files == nil {
		return expectation{size: -1}, nil
	}
	want, listed := r.files[r.path(name)]
	if !listed {
		return expectation{}, r.noFile(name)
	}
	return want, nil
}

func (r *remote) route(name string) string {
	segments := strings.Split(r.path(name), "/")
	for i := range segments {
		segments[i] = url.PathEscape(segments[i])
	}
	revision := cmp.Or(r.branch, r.commit, r.revision())
	return "/" + r.ref.Repo + "/resolve/" + url.PathEscape(revision) + "/" + strings.Join(segments, "/")
}
