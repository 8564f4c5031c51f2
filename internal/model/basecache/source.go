package basecache

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/model"
)

// source reads a base's files from the cache, or else from where they come from.
type source struct {
	model.Source
	cache  *Cache
	folder string
}

func (s *source) path(name string) string { return filepath.Join(s.folder, digest(name)) }

// Peek implements model.Source.
func (s *source) Peek(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	file, err := os.Open(s.path(name))
	if err != nil {
		return s.Source.Peek(ctx, name, offset, length)
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, length))
}

// Open implements model.Source. It waits while another reader downloads the same file.
func (s *source) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	for {
		file, own, other := s.claim(s.path(name))
		if file != nil {
			return file, nil
		}
		if own != nil {
			return own.start(ctx, s.Source, name)
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// claim returns one of three: the cached file, a download that is the caller's to do, or the end of another's.
func (s *source) claim(path string) (file *os.File, own *download, other <-chan struct{}) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	b := s.cache.base(s.folder)
	b.used = time.Now()
	if ended := b.downloads[path]; ended != nil {
		return nil, nil, ended
	}
	if file, err := os.Open(path); err == nil {
		_ = os.Chtimes(path, b.used, b.used) // After a restart the base would only seem older.
		return file, nil, nil
	}
	b.downloads[path] = make(chan struct{})
	return nil, &download{cache: s.cache, base: b, path: path}, nil
}

// download is a stream that is copied into the cache as it is read. Like the streams that it wraps, it has one reader.
type download struct {
	io.ReadCloser
	cache *Cache
	base  *base
	path  string
	// partial is nil once the copy has ended, and holds so many bytes.
	partial         *os.File
	bytes, capacity int64
	ending          sync.Once
}

func (d *download) start(ctx context.Context, origin model.Source, name string) (io.ReadCloser, error) {
	stream, err := origin.Open(ctx, name)
	if err != nil {
		d.end(false)
		return nil, err
	}
	d.ReadCloser = stream
	if os.MkdirAll(d.base.folder, 0o700) == nil {
		d.partial, _ = os.OpenFile(d.path+partialSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	if d.partial == nil {
		d.end(false)
	}
	d.capacity = d.cache.capacity(ctx)
	return d, nil
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if d.partial == nil {
		return n, err
	}
	kept := d.keep(p[:n])
	if !kept || err != nil {
		d.end(kept && err == io.EOF) // Only the bare io.EOF is a clean end.
	}
	return n, err
}

func (d *download) Close() error {
	d.end(false)
	return d.ReadCloser.Close()
}

func (d *download) keep(data []byte) bool {
	size := int64(len(data))
	d.cache.mu.Lock()
	fits := d.cache.makeRoom(size, d.capacity, d.base)
	if fits {
		d.bytes, d.base.bytes = d.bytes+size, d.base.bytes+size
	}
	d.cache.mu.Unlock()
	if !fits {
		return false
	}
	_, err := d.partial.Write(data)
	return err == nil
}

// end gives a whole file its name or removes what there is of it, and lets those who wait go on.
func (d *download) end(whole bool) {
	d.ending.Do(func() {
		kept := whole && errors.Join(d.partial.Sync(), d.partial.Close()) == nil && os.Rename(d.partial.Name(), d.path) == nil
		if !kept && d.partial != nil {
			_ = d.partial.Close()
			_ = os.Remove(d.partial.Name())
		}
		d.partial = nil

		d.cache.mu.Lock()
		defer d.cache.mu.Unlock()
		if !kept {
			d.base.bytes -= d.bytes
		}
		close(d.base.downloads[d.path])
		delete(d.base.downloads, d.path)
	})
}
