package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

// firstWithTemplate is the converter's first version that writes a model's chat template into its file.
const firstWithTemplate = 2

// Download is an artifact's weights as a GGUF file for other programs. A read reports damage in place of io.EOF.
type Download struct {
	io.Reader
	io.Closer
	Size int64
	// Tag is the same for the same bytes. Where these are the stored ones, it is their SHA-256.
	Tag string
}

// LacksTemplate reports whether the artifact was built before files held their chat template.
func LacksTemplate(a *ent.Artifact) bool { return a.ConverterVersion < firstWithTemplate }

// Amendments returns what another program needs to find in the artifact's file, and does not. template may be nil.
func Amendments(a *ent.Artifact, template *model.ChatTemplate) gguf.Metadata {
	values := gguf.Metadata{}
	if template != nil && template.Err == nil {
		values[gguf.ChatTemplateKey] = template.Source
	}
	// Our files leave this space to our own encoder. llama.cpp knows one rule for it, which comes closest to these two.
	if space := a.Info.Vocabulary.LeadingSpace; space == model.SpaceEach || space == model.SpaceForced {
		values["tokenizer.ggml.add_space_prefix"] = true
	}
	return values
}

// ProveAccess returns a fault unless the token, which may be empty, can read the checkpoint.
func (s *Service) ProveAccess(ctx context.Context, ref hub.Ref, token string) error {
	if _, err := s.config.Hub.Resolve(ctx, ref, token); err != nil {
		return fmt.Errorf("resolve %s: %w", ref.Repo, err)
	}
	return nil
}

// Download opens a built artifact's weights, with these values in their metadata.
func (s *Service) Download(ctx context.Context, a *ent.Artifact, values gguf.Metadata) (*Download, error) {
	stored, err := s.config.Blobs.Open(ctx, a.Weights)
	if err != nil {
		return nil, fmt.Errorf("open the weights of %s: %w", a.ID, err)
	}
	d := &Download{Closer: stored, Tag: a.Weights.SHA256}
	d.Reader, d.Size, err = gguf.Amend(stored, a.Weights.Size, values)
	if err != nil {
		_ = stored.Close()
		if fault.As(err) == nil && ctx.Err() == nil {
			err = blob.Damaged(a.Weights, err)
		}
		return nil, fmt.Errorf("amend the weights of %s: %w", a.ID, err)
	}
	if len(values) > 0 {
		d.Tag += fmt.Sprintf("-%.8x", sha256.Sum256(fmt.Append(nil, values)))
	}
	return d, nil
}
