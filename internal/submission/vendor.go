package submission

import (
	"cmp"
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Vendor is a maker of GPUs.
type Vendor string

// The vendors.
const (
	NVIDIA Vendor = "NVIDIA"
	AMD    Vendor = "AMD"
)

// Build starts a run that builds the submission's weights for a GPU vendor.
func (s *Service) Build(ctx context.Context, slug string, vendor Vendor) (Started, error) {
	return s.change(ctx, slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		if sub.Kind != entsub.KindBASIC {
			return nil, fault.New(fault.InvalidState, "%s is of the kind %s, which has no weights of its own.", sub.Slug, sub.Kind).At("submission")
		}
		if vendor != NVIDIA && vendor != AMD {
			return nil, fault.New(fault.InvalidInput, "%.40q is no vendor.", vendor).WithHint("Use %s or %s.", NVIDIA, AMD).At("vendor")
		}
		req := run.For(pipelinerun.KindBUILD, sub)
		req.Argument = string(vendor)
		return s.startBeside(ctx, tx, sub, req)
	})
}

// HoldForVendor proves access to the submission's model again. The function that it returns takes the
// hold on the vendor's build of it.
func (s *Service) HoldForVendor(ctx context.Context, sub *ent.Submission, vendor Vendor) (func(context.Context, *store.Tx) error, error) {
	model, err := s.fleet.OnlyHold(ctx, sub.ID, hold.RoleMODEL)
	if err != nil {
		return nil, err
	}
	checkpoint, err := s.Source(ctx, model)
	if err != nil {
		return nil, err
	}
	// A build for other cards than this server's may be of any size.
	if scheme := s.schemeFor(sub, vendor); s.fleet.ServesBuildsOf(scheme) {
		if _, err := s.fleet.Estimate(ctx, checkpoint, scheme); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, tx *store.Tx) error {
		_, err := fleet.Hold(ctx, tx, sub.ID, hold.RoleBUILD, checkpoint, s.schemeFor(sub, vendor))
		return err
	}, nil
}

// VendorHold matches the hold that HoldForVendor takes.
func (s *Service) VendorHold(sub *ent.Submission, vendor Vendor) predicate.Hold {
	return hold.And(hold.RoleEQ(hold.RoleBUILD), hold.HasArtifactWith(artifact.Quantization(string(s.schemeFor(sub, vendor)))))
}

func (s *Service) schemeFor(sub *ent.Submission, vendor Vendor) quant.Scheme {
	// A GGUF file is served as it came, on any card.
	if sub.GgufFile != nil {
		return quant.Scheme(*sub.Quantization)
	}
	return cmp.Or(s.config.VendorQuantization[vendor], quant.Scheme(*sub.Quantization))
}
