package submission

import (
	"context"
	"encoding/json"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ResubmitInput names a submission and what to change in it.
type ResubmitInput struct {
	Submission string
	Input
}

// Resubmit makes a new submission from an earlier one, at the same commit unless told otherwise.
func (s *Service) Resubmit(ctx context.Context, in ResubmitInput) (Started, error) {
	origin, err := s.Own(ctx, in.Submission)
	if err != nil {
		return Started{}, err
	}
	if origin.Kind != entsub.KindBASIC {
		return Started{}, fault.New(fault.InvalidState, "%s is of the kind %s, which has no repo to resubmit.", origin.Slug, origin.Kind).
			WithHint("Make a new one with blendCreate or endpointCreate.").At("submission")
	}
	receipt := newReceipt(in.IdempotencyKey, origin.Slug, in.Request)
	if in.Request, err = overlay(origin, in.Request); err != nil {
		return Started{}, err
	}
	// An admin who resubmits for someone else does so with an admin's token.
	if in.HubToken == nil && origin.DeveloperID == viewer.From(ctx).DeveloperID {
		token, err := s.vault.Open(origin.HubToken)
		if err != nil {
			return Started{}, err
		}
		in.HubToken = &token
	}
	return s.create(ctx, in.Input, receipt)
}

// overlay lays the changes over what the origin asked for.
func overlay(origin *ent.Submission, changes record.Request) (record.Request, error) {
	req := origin.Request
	if changes.ModelRepo != "" && changes.ModelRepo != req.ModelRepo && changes.ModelRepo != *origin.ModelRepo {
		req.Revision, req.Subfolder = nil, nil
	} else if origin.Revision != nil {
		req.ModelRepo, req.Revision, req.Subfolder = *origin.ModelRepo, origin.Revision, origin.Subfolder
	}
	if changes.RewardRepo != nil {
		req.RewardRevision = nil
	} else if source := origin.RewardSource; source != nil && *origin.RewardModel != RewardDefault {
		req.RewardRevision = &source.Revision
	}
	// A new preset is meant whole, and not under the old templates.
	if changes.Formatter.Preset != nil {
		req.Formatter = record.FormatterInput{}
	}
	if changes.RewardFormatter.Preset != nil {
		req.RewardFormatter = record.FormatterInput{}
	}

	// What was not given has no JSON, so decoding one after the other merges them at every depth.
	var merged record.Request
	for _, layer := range []record.Request{req, changes} {
		encoded, err := json.Marshal(layer)
		if err == nil {
			err = json.Unmarshal(encoded, &merged)
		}
		if err != nil {
			return merged, fault.New(fault.InvalidInput, "A setting is not a finite number.").At("generationParams").WithCause(err)
		}
	}
	return merged, nil
}
