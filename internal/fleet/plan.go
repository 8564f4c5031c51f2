package fleet

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/repack"
)

// Plan is an inspected model that can be written as an artifact: a convert.Plan for safetensors, or a repack.Plan for GGUF.
type Plan interface {
	Info() model.Info
	ChatTemplate() *model.ChatTemplate
	Warnings() []string
	SourceBytes() int64
	OutputBytes(quant.Scheme) int64
	WriteVocabulary(io.Writer) error
	Write(context.Context, io.Writer, convert.Options) (*head.Head, error)
}

// inspectGGUF returns nil for a source that is not to be read as GGUF.
func (s *Service) inspectGGUF(ctx context.Context, source *hub.Checkpoint) (*Checkpoint, error) {
	files, err := source.ChooseGGUF()
	if err != nil || files == nil {
		return nil, err
	}
	plan, err := repack.Inspect(ctx, source.Source, files, s.config.Limits)
	if err != nil {
		return nil, fmt.Errorf("inspect %s: %w", source.Repo, err)
	}
	return &Checkpoint{Checkpoint: source, Plan: plan}, nil
}

// Scheme settles the quantization from the one that was asked for and the operator's default. Either may be empty.
func (c *Checkpoint) Scheme(asked, fallback quant.Scheme) (quant.Scheme, error) {
	if plan, isGGUF := c.Plan.(*repack.Plan); isGGUF {
		return plan.Scheme(asked)
	}
	if asked == repack.Original {
		return "", fault.New(fault.InvalidInput, "Only a GGUF file can keep its %s quantization.", asked).WithHint("Use one of %v.", quant.Schemes())
	}
	return cmp.Or(asked, fallback, quant.DefaultScheme(c.Info().Parameters)), nil
}
