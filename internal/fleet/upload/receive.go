package upload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"time"

	entupload "github.com/tiltyard/tiltyard/ent/upload"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxReceiving bounds one developer's parts on their way into a process. Each takes room or memory that no quota counts.
const maxReceiving = 8

// Receive streams a part into the store. Content that is cut short or differs from the manifest leaves nothing
// behind, and leaves an earlier copy of the part as it was.
func (s *Service) Receive(ctx context.Context, uploadID, digest string, content io.Reader) error {
	u, err := s.own(ctx, uploadID)
	if err != nil {
		return err
	}
	parts := u.Files.Parts()
	i := slices.IndexFunc(parts, func(part manifest.Part) bool { return part.SHA256 == digest })
	if i < 0 {
		return fault.New(fault.NotFound, "The upload has no part with the hash %.80q.", digest).WithHint("Send those that uploadCreate lists as missing.")
	}
	done, err := s.admit(viewer.From(ctx).DeveloperID)
	if err != nil {
		return err
	}
	defer done()
	if err := s.renew(ctx, u); err != nil {
		return err
	}

	object := objectOf(u.ID, parts[i])
	_, putErr := s.config.Blobs.Put(ctx, object.Key, &partReader{content: content, part: parts[i], digest: sha256.New()}, object.Size)
	// A deletion may have passed meanwhile, and has then missed this part.
	cleanup := context.WithoutCancel(ctx)
	exists, err := s.db.Read.Upload.Query().Where(entupload.ID(u.ID)).Exist(cleanup)
	if err == nil && !exists {
		return errors.Join(noUpload(u.ID), s.config.Blobs.Delete(cleanup, u.ID))
	}
	if err := errors.Join(putErr, err); err != nil {
		return fmt.Errorf("store a part of %s: %w", u.ID, err)
	}
	return nil
}

func (s *Service) admit(developerID string) (done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.receiving[developerID] >= maxReceiving {
		return nil, fault.New(fault.RateLimited, "You are sending %d parts at once, which is the limit.", maxReceiving).Retry(time.Second)
	}
	s.receiving[developerID]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.receiving[developerID]--
		if s.receiving[developerID] == 0 {
			delete(s.receiving, developerID)
		}
	}, nil
}

// partReader reports content that is not the part's in the place of io.EOF, which keeps it out of the store.
type partReader struct {
	content io.Reader
	part    manifest.Part
	digest  hash.Hash
	read    int64
}

func (r *partReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.digest.Write(p[:n])
	r.read += int64(n)
	switch ended := err == io.EOF; { // A wrapped one is a broken connection.
	case r.read > r.part.Bytes:
		return 0, fault.New(fault.InvalidInput, "The part has more than the %d bytes that were announced.", r.part.Bytes)
	case err == nil || fault.As(err) != nil:
		return n, err
	case !ended || r.read < r.part.Bytes:
		return 0, fault.New(fault.DownloadCorrupt, "The part broke off after %d of its %d bytes.", r.read, r.part.Bytes).WithHint("Send it again.").Retry(0)
	case hex.EncodeToString(r.digest.Sum(nil)) != r.part.SHA256:
		return 0, fault.New(fault.DownloadCorrupt, "The part does not match its hash.").WithHint("Send it again.").Retry(0)
	}
	return n, io.EOF
}
