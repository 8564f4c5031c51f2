package localfiles

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// How files are cut decides their revision, so these sizes must not change lightly.
const (
	// firstPartBytes holds a safetensors header, which a server reads with all of its part.
	firstPartBytes = 1 << 20
	// partBytes is the most that a broken connection loses. It doubles for a model that would have too many parts.
	partBytes = 16 << 20
	// vocabularyParts hold the header of a GGUF model's first file, with what a server reads beyond it.
	vocabularyParts = 3
	parallelHashes  = 4
)

// Part is a part of a manifest with its place on the disk.
type Part struct {
	manifest.Part
	// Judged is set for what a server reads to check a model: the small files and the headers.
	Judged bool
	path   string
	offset int64
}

// Bytes returns the size of the needed files.
func (s *Selection) Bytes() (size int64) {
	for _, file := range s.Needed {
		size += file.Size
	}
	return size
}

// Hash cuts the needed files into parts and reads them all. It calls hashed, from any goroutine, with the size of each.
func (s *Selection) Hash(ctx context.Context, hashed func(bytes int64)) (manifest.Manifest, []Part, error) {
	parts, counts := s.cut()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelHashes)
	for i := range parts {
		group.Go(recovery.Wrap(func() (err error) {
			if err := ctx.Err(); err != nil {
				return err
			}
			parts[i].SHA256, err = parts[i].hash()
			hashed(parts[i].Bytes)
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	files, rest := make(manifest.Manifest, len(s.Needed)), parts
	for i, file := range s.Needed {
		files[i] = manifest.File{Name: file.Name, Parts: make([]manifest.Part, counts[i])}
		for j := range counts[i] {
			files[i].Parts[j] = rest[j].Part
		}
		rest = rest[counts[i]:]
	}
	return files, parts, nil
}

// cut returns the parts without their hashes, and how many each file has.
func (s *Selection) cut() (parts []Part, counts []int) {
	step := int64(partBytes)
	for s.Bytes()/step > manifest.MaxParts-2*manifest.MaxFiles && step < manifest.MaxPartBytes {
		step *= 2
	}
	for _, file := range s.Needed {
		isWeights := hub.IsGGUF(file.Name) || filepath.Ext(file.Name) == ".safetensors"
		count := 0
		for offset, size := int64(0), int64(firstPartBytes); offset < file.Size; offset, size = offset+size, step {
			parts = append(parts, Part{
				Part: manifest.Part{Bytes: min(size, file.Size-offset)}, path: filepath.Join(string(s.Dir), file.Name), offset: offset,
				Judged: !isWeights || count == 0 || (file.Name == s.GGUF && count < vocabularyParts),
			})
			count++
		}
		counts = append(counts, count)
	}
	return parts, counts
}

// Open returns the part's content as the disk has it now.
func (p Part) Open() (io.ReadCloser, error) {
	file, err := os.Open(p.path)
	if err != nil {
		return nil, unreadable(p.path, err)
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, p.offset, p.Bytes), file}, nil
}

func (p Part) hash() (string, error) {
	content, err := p.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	digest := sha256.New()
	n, err := io.Copy(digest, content)
	if err != nil {
		return "", unreadable(p.path, err)
	}
	if n != p.Bytes {
		return "", p.changed()
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// Verify fails if the part is no longer on the disk as it was hashed.
func (p Part) Verify() error {
	now, err := p.hash()
	if err == nil && now != p.SHA256 {
		return p.changed()
	}
	return err
}

func (p Part) changed() error {
	return fault.New(fault.InvalidModel, "%s has changed while it was being read.", p.path).WithHint("Wait until the trainer has finished saving, and try again.")
}
