package fleet

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Checkpoint is a pinned model that the caller may read and the converter accepts. Taking a hold
// needs one, so nobody holds an artifact without having proven access to its repo.
type Checkpoint struct {
	*hub.Checkpoint
	Plan
	// Base is the pinned model that an adapter is merged into, and nil for a whole model.
	Base         *hub.Ref
	baseWarnings []string
}

// Inspect proves access with the token and judges all that can be judged without moving weights.
func (s *Service) Inspect(ctx context.Context, ref hub.Ref, token string) (*Checkpoint, error) {
	return s.InspectOn(ctx, ref, BaseChoice{}, token)
}

// InspectOn is Inspect with a say in the base, should the checkpoint be an adapter.
func (s *Service) InspectOn(ctx context.Context, ref hub.Ref, base BaseChoice, token string) (*Checkpoint, error) {
	if s.config.Runtime == nil {
		return nil, errNoRuntime()
	}
	source, err := s.config.Hub.Resolve(ctx, ref, token)
	if err != nil {
		return nil, fmt.Errorf("resolve %s: %w", ref.Repo, err)
	}
	if c, err := s.inspectGGUF(ctx, source); c != nil || err != nil {
		return c, err
	}
	c, err := s.inspectAdapter(ctx, source, base, token)
	if err != nil && base.Repo == "" {
		return s.inspectBeside(ctx, source, err)
	}
	if c != nil || err != nil {
		return c, err
	}
	plan, err := convert.Inspect(ctx, source.Source, s.config.Limits)
	if err != nil {
		return nil, fmt.Errorf("inspect %s: %w", ref.Repo, err)
	}
	return &Checkpoint{Checkpoint: source, Plan: plan}, nil
}

func errNoRuntime() error {
	return fault.New(fault.Unavailable, "This server runs no models of its own.").
		WithHint("An admin can add an OpenAI-compatible server with endpointCreate.")
}

// Estimate returns the memory that serving the checkpoint takes, or a fault if it can never fit.
func (s *Service) Estimate(ctx context.Context, c *Checkpoint, scheme quant.Scheme) (int64, error) {
	return s.config.Runtime.Estimate(ctx, s.spec("estimate", c.Info(), blob.Object{Size: c.OutputBytes(scheme)}))
}

// ContextTokens is the most tokens, input and output together, that a model can be asked for here.
func (s *Service) ContextTokens(info model.Info) int {
	return min(info.ContextTokens, s.config.ContextTokens)
}
