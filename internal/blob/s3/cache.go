package s3

import (
	"context"
	"errors"
	"path"
	"sync"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// Path implements blob.Store. A cached file serves without a request, and so through an outage.
func (s *Store) Path(ctx context.Context, object blob.Object) (string, error) {
	unlock, err := s.fetching.lock(ctx, object.Key)
	if err != nil {
		return "", err
	}
	defer unlock()
	if file, err := s.cache.Path(ctx, object); !fault.Is(err, fault.ArtifactCorrupt) {
		return file, err
	}
	content, err := s.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer content.Close()
	if _, err := s.cache.Put(ctx, object.Key, content, object.Size); err != nil {
		return "", err
	}
	return s.cache.Path(ctx, object)
}

// PruneCache drops the cached folders that another process has deleted from the bucket.
func (s *Store) PruneCache(ctx context.Context) error {
	cached, err := s.cache.List(ctx, "")
	for _, key := range cached {
		folder := path.Dir(key)
		if folder == "." {
			continue
		}
		stored, listErr := s.List(ctx, folder)
		if listErr != nil {
			return listErr
		}
		if len(stored) == 0 {
			err = errors.Join(err, s.cache.Delete(ctx, folder))
		}
	}
	return err
}

// keyLocks lets one caller download a key while the others wait for the file.
type keyLocks struct{ held sync.Map }

func (l *keyLocks) lock(ctx context.Context, key string) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(key, released)
		if !taken {
			return func() {
				l.held.Delete(key)
				close(released)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
