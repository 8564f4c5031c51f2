package app

import (
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fleet/upload"
)

// UploadSettings bound the folders that developers send.
type UploadSettings struct {
	UploadQuota  Bytes         `default:"100GiB" help:"The most that one developer's uploads may take, or 0 for no limit."`
	UploadExpiry time.Duration `default:"24h" help:"How long an upload is kept after it was last sent or used."`
}

func (s UploadSettings) check(p *problems) { atLeast(p, "upload-expiry", s.UploadExpiry, time.Second) }

func (s UploadSettings) service(blobs blob.Store) upload.Config {
	return upload.Config{Blobs: blobs, Quota: int64(s.UploadQuota), Expiry: s.UploadExpiry}
}

// uploadedParts lists the parts in an artifact folder. It needs no table, since a key holds its part's hash.
func uploadedParts(dir string) ([]blob.Object, error) {
	folder := os.DirFS(dir)
	keys, err := fs.Glob(folder, "*/*/*")
	if err != nil {
		return nil, fmt.Errorf("list the uploads: %w", err)
	}
	var parts []blob.Object
	for _, key := range keys {
		_, hash, isPart := upload.ParseKey(key)
		// A running server may delete a part at any time.
		if info, err := fs.Stat(folder, key); isPart && err == nil {
			parts = append(parts, blob.Object{Key: key, Size: info.Size(), SHA256: hash})
		}
	}
	return parts, nil
}
