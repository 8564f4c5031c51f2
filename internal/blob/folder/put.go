package folder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tiltyard/tiltyard/internal/blob"
)

const uploadPrefix = ".upload-"

var errDeleted = errors.New("blob: the folder was deleted during the upload")

// upload is a temporary file beside the object that it will become.
type upload struct {
	key     string
	size    int64
	file    *os.File
	digest  hash.Hash
	written atomic.Int64
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

// Put implements blob.Store. It checks for room before it reads anything, and returns an error of r as it is.
func (s *Store) Put(ctx context.Context, key string, r io.Reader, size int64) (blob.Object, error) {
	if err := blob.CheckKey(key); err != nil {
		return blob.Object{}, err
	}
	u := &upload{key: key, size: size, digest: sha256.New()}
	u.ctx, u.cancel = context.WithCancelCause(ctx)
	defer s.end(u)
	if err := s.begin(u); err != nil {
		return blob.Object{}, err
	}
	if err := u.fill(r); err != nil {
		return blob.Object{}, err
	}
	return s.commit(u)
}

func (s *Store) begin(u *upload) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.room(u.ctx, u.size); err != nil {
		return err
	}
	dir := filepath.Dir(s.file(u.key))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return storageFault(err)
	}
	if u.file, err = os.CreateTemp(dir, uploadPrefix); err != nil {
		return storageFault(err)
	}
	s.uploads[u] = struct{}{}
	return nil
}

func (s *Store) end(u *upload) {
	u.cancel(nil)
	if u.file != nil {
		_ = u.file.Close()
		_ = os.Remove(u.file.Name())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.uploads, u)
	s.prune(filepath.Dir(s.file(u.key)))
}

// fill reads r to its very end, where a source reports a hash mismatch, and syncs the file.
func (u *upload) fill(r io.Reader) error {
	n, err := io.CopyBuffer(u, io.LimitReader(r, u.size+1), make([]byte, min(1<<20, max(1, u.size))))
	if err != nil {
		return err
	}
	if n != u.size {
		return fmt.Errorf("blob: the content of %s is not the %d bytes that were announced", u.key, u.size)
	}
	// Dating the file back makes sure that any later write changes its stamp, however coarse the clock.
	_ = os.Chtimes(u.file.Name(), time.Time{}, time.Now().Add(-2*time.Second))

	// Syncing gigabytes takes seconds, which a canceled upload does not wait for.
	synced := make(chan error, 1)
	go func() { synced <- u.file.Sync() }() // It cannot panic.
	select {
	case err := <-synced:
		return storageFault(err)
	case <-u.ctx.Done():
		return context.Cause(u.ctx)
	}
}

func (u *upload) Write(p []byte) (int, error) {
	if u.ctx.Err() != nil {
		return 0, context.Cause(u.ctx)
	}
	n, err := u.file.Write(p)
	u.digest.Write(p[:n])
	u.written.Add(int64(n))
	return n, storageFault(err)
}

func (s *Store) commit(u *upload) (blob.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.ctx.Err() != nil {
		return blob.Object{}, context.Cause(u.ctx)
	}
	info, err := u.file.Stat()
	if err == nil {
		err = u.file.Close()
	}
	name := s.file(u.key)
	if err == nil {
		err = os.Rename(u.file.Name(), name)
	}
	if err != nil {
		return blob.Object{}, storageFault(err)
	}
	if err := s.syncParents(name); err != nil {
		_ = os.Remove(name)
		return blob.Object{}, storageFault(err)
	}
	object := blob.Object{Key: u.key, Size: u.size, SHA256: hex.EncodeToString(u.digest.Sum(nil))}
	s.verified[object] = stampOf(info)
	return object, nil
}

// syncParents makes a name durable, along with the folders that were made for it.
func (s *Store) syncParents(name string) error {
	for name != s.cfg.Dir {
		name = filepath.Dir(name)
		dir, err := os.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}
