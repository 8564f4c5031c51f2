package submission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// DownloadOptions choose among a submission's weights.
type DownloadOptions struct {
	// Quantization names a vendor build. Empty means the submission's own.
	Quantization string
	// AsStored leaves the file as it is, and so needs nothing from the model's source.
	AsStored bool
}

// Download opens the weights of the viewer's submission, and names a file for them. The caller closes them.
func (s *Service) Download(ctx context.Context, slug string, options DownloadOptions) (weights *fleet.Download, name string, err error) {
	sub, err := s.Own(ctx, slug)
	if err != nil {
		return nil, "", err
	}
	h, err := s.builtHold(ctx, sub, options.Quantization)
	if err != nil {
		return nil, "", err
	}
	a := h.Edges.Artifact
	if err := s.mayTakeAway(ctx, sub, a); err != nil {
		return nil, "", err
	}
	name = sub.Slug + "." + a.Quantization + ".gguf"
	if options.AsStored {
		weights, err = s.fleet.Download(ctx, a, nil)
		return weights, name, err
	}
	template, err := s.missingTemplate(ctx, h)
	if err != nil {
		return nil, "", err
	}
	weights, err = s.fleet.Download(ctx, a, fleet.Amendments(a, template))
	return weights, name, err
}

// builtHold never returns a reward model or a judge, which may be the operator's.
func (s *Service) builtHold(ctx context.Context, sub *ent.Submission, quantization string) (*ent.Hold, error) {
	if sub.Kind != entsub.KindBASIC {
		return nil, fault.New(fault.InvalidState, "%s is of the kind %s, which has no weights of its own.", sub.Slug, sub.Kind)
	}
	holds, err := s.db.Read.Hold.Query().WithArtifact().Order(ent.Desc(hold.FieldRole), ent.Desc(hold.FieldID)).
		Where(hold.SubmissionID(sub.ID), hold.RoleIn(hold.RoleMODEL, hold.RoleBUILD), hold.HasArtifactWith(artifact.StatusEQ(artifact.StatusREADY))).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the weights of %s: %w", sub.Slug, err)
	}
	var built []string
	for _, h := range holds {
		if (quantization == "" && h.Role == hold.RoleMODEL) || strings.EqualFold(quantization, h.Edges.Artifact.Quantization) {
			return h, nil
		}
		built = append(built, h.Edges.Artifact.Quantization)
	}
	if quantization == "" || len(built) == 0 {
		return nil, fault.New(fault.InvalidState, "%s is %s and has no built weights.", sub.Slug, sub.Status).WithHint("Wait for its deploy, or redeploy it.")
	}
	slices.Sort(built)
	return nil, fault.New(fault.NotFound, "%s has no weights in %.40q.", sub.Slug, quantization).
		WithHint("It has: %s.", strings.Join(slices.Compact(built), ", ")).At("quantization")
}

// mayTakeAway keeps back the weights that a developer may run here only by the operator's leave.
func (s *Service) mayTakeAway(ctx context.Context, sub *ent.Submission, a *ent.Artifact) error {
	if viewer.From(ctx).IsAdmin() {
		return nil
	}
	token, err := s.vault.Open(sub.HubToken)
	if err != nil {
		return fmt.Errorf("open the Hub token of %s: %w", sub.Slug, err)
	}
	sources := []hub.Ref{fleet.Ref(a)}
	if sub.Base != nil {
		sources = append(sources, *sub.Base)
	}
	for _, ref := range sources {
		if hub.IsUpload(ref.Repo) {
			continue
		}
		if ref.InModelsFolder() {
			return fault.New(fault.Forbidden, "%s comes from the server's models folder, whose weights only an admin may download.", ref.Repo)
		}
		if !s.config.ShareHubToken {
			continue
		}
		err := s.fleet.ProveAccess(ctx, ref, token)
		if f := fault.As(err); f != nil && !f.Passing {
			return fault.New(fault.Forbidden, "%s cannot be read without the server's Hub token, so only an admin may download its weights.", ref.Repo).
				WithHint("Submit it with a Hub token of your own.").WithCause(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// missingTemplate reads from the pinned source what an older artifact lacks. It is nil for any other.
func (s *Service) missingTemplate(ctx context.Context, h *ent.Hold) (*model.ChatTemplate, error) {
	if !fleet.LacksTemplate(h.Edges.Artifact) {
		return nil, nil
	}
	source, err := s.Source(ctx, h)
	if f := fault.As(err); f != nil {
		return nil, fault.New(fault.Unavailable, "These weights were built without their chat template, and it cannot be read from their source. %s", f.Message).
			WithHint("Try again, or take the file without it: stored=true, or --as-stored.").WithCause(err)
	}
	if err != nil {
		return nil, err
	}
	return source.ChatTemplate(), nil
}
