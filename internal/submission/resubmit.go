package submission

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ResubmitInput names a submission and what to change in it.
type ResubmitInput struct {
	Submission string
	// Clear holds the paths of the fields that go back to their defaults, such as "generationParams.topK".
	Clear []string
	Input
}

// Resubmit makes a new submission from an earlier one, at the same commit unless told otherwise.
func (s *Service) Resubmit(ctx context.Context, in ResubmitInput) (Started, error) {
	origin, err := s.OfTeam(ctx, in.Submission)
	if err != nil {
		return Started{}, err
	}
	if origin.Kind == entsub.KindENDPOINT {
		return s.resubmitEndpoint(ctx, origin, in)
	}
	input, err := s.resubmitted(ctx, origin, in)
	if err != nil {
		return Started{}, err
	}
	return s.create(ctx, input, in.receipt(origin))
}

// CheckResubmit is the dry run of Resubmit. It returns the one report that suits the origin's kind.
func (s *Service) CheckResubmit(ctx context.Context, in ResubmitInput, c *prompt.Conversation) (*Report, *EndpointReport, error) {
	origin, err := s.OfTeam(ctx, in.Submission)
	if err != nil {
		return nil, nil, err
	}
	if origin.Kind == entsub.KindENDPOINT {
		input, modelName, err := s.resubmittedEndpoint(ctx, origin, in)
		if err != nil {
			return nil, nil, err
		}
		report, err := s.reportEndpoint(ctx, input, modelName, c)
		return nil, report, err
	}
	input, err := s.resubmitted(ctx, origin, in)
	if err != nil {
		return nil, nil, err
	}
	report, err := s.Check(ctx, input, c)
	return report, nil, err
}

func (in ResubmitInput) receipt(origin *ent.Submission) receipt {
	// Stored receipts were made without the list.
	if len(in.Clear) == 0 {
		return newReceipt(in.IdempotencyKey, origin.Slug, in.Request)
	}
	return newReceipt(in.IdempotencyKey, origin.Slug, in.Request, in.Clear)
}

// resubmitted returns the input that a first submit would need to make the same submission.
func (s *Service) resubmitted(ctx context.Context, origin *ent.Submission, in ResubmitInput) (Input, error) {
	if origin.Kind != entsub.KindBASIC {
		return Input{}, fault.New(fault.InvalidState, "%s is of the kind %s, which has no repo to check or to build.", origin.Slug, origin.Kind).
			WithHint("Make a new blend with blendCreate.").At("submission")
	}
	request, err := overlay(origin, in.Request, in.Clear)
	if err != nil {
		return Input{}, err
	}
	input := Input{Request: request, HubToken: in.HubToken, IdempotencyKey: in.IdempotencyKey}
	// A stored token serves only its owner, since a resubmit can aim it at any repo.
	if in.HubToken != nil || slices.Contains(in.Clear, "hubToken") || origin.DeveloperID != viewer.From(ctx).DeveloperID {
		return input, nil
	}
	token, err := s.vault.Open(origin.HubToken)
	if err != nil {
		return Input{}, fmt.Errorf("open the Hub token of %s: %w", origin.Slug, err)
	}
	input.HubToken = &token
	return input, nil
}

// overlay takes the cleared fields out of what the origin asked for, and lays the changes over the rest.
func overlay(origin *ent.Submission, changes record.Request, cleared []string) (record.Request, error) {
	if changes.RewardRepo == nil && slices.Contains(cleared, "rewardRepo") {
		changes.RewardRepo = new(RewardDefault)
	}
	req := inherited(origin, changes)
	var all faults
	for i, path := range cleared {
		// The token is no part of a request, and a request needs its repo.
		known := path == "hubToken" || (path != "modelRepo" && clearField(reflect.ValueOf(&req).Elem(), path))
		if !known {
			all.add(fault.New(fault.InvalidInput, "%.80q is no field that can be cleared.", path).
				WithHint("Name it as the input does, such as quantization, formatter or generationParams.topK.").At(fmt.Sprint("clear.", i)))
		}
	}
	if err := all.err(); err != nil {
		return record.Request{}, err
	}
	return merge(req, changes)
}

func merge(req, changes record.Request) (merged record.Request, err error) {
	// What was not given has no JSON, so decoding one after the other merges them at every depth.
	for _, layer := range []record.Request{req, changes} {
		encoded, err := json.Marshal(layer)
		if err != nil {
			return merged, fault.New(fault.InvalidInput, "A setting is not a finite number.").At("generationParams").WithCause(err)
		}
		if err := json.Unmarshal(encoded, &merged); err != nil {
			return merged, fmt.Errorf("merge the changes: %w", err)
		}
	}
	return merged, nil
}

// inherited returns the origin's request, pinned to its commits, without what the changes have made meaningless.
func inherited(origin *ent.Submission, changes record.Request) record.Request {
	req := origin.Request
	if isAnother(changes.ModelRepo, req.ModelRepo, text(origin.ModelRepo)) {
		// To show one repo is no consent to show another, which may be private.
		req.Revision, req.Subfolder, req.GGUFFile, req.Private = nil, nil, nil, nil
	} else if origin.Revision != nil {
		req.ModelRepo, req.Revision, req.Subfolder, req.GGUFFile = *origin.ModelRepo, origin.Revision, origin.Subfolder, origin.GgufFile
	}
	req.BaseRepo, req.BaseRevision = inheritedBase(origin, changes)
	if origin.Private {
		req.Private = new(true)
	}
	req.Unlisted = nil
	if origin.Unlisted {
		req.Unlisted = new(true)
	}

	if changes.RewardRepo != nil && !slices.Contains([]string{text(req.RewardRepo), text(origin.RewardModel)}, text(changes.RewardRepo)) {
		req.RewardRevision, req.RewardLabel, req.RewardDirection, req.RewardEndToken = nil, nil, nil, nil
	} else if source := origin.RewardSource; source != nil && *origin.RewardModel != RewardDefault {
		if source.Learned != "" {
			// A name means its newest version only where it is given again.
			req.RewardRepo = &source.Learned
		} else {
			req.RewardRevision = &source.Revision
		}
	}
	if isAnother(text(changes.RewardLabel), text(req.RewardLabel)) {
		req.RewardDirection = nil
	}

	// A new preset is meant whole, and not under the old templates.
	if changes.Formatter.Preset != nil {
		req.Formatter = record.FormatterInput{}
	}
	if changes.RewardFormatter.Preset != nil {
		req.RewardFormatter = record.FormatterInput{}
	}
	return req
}

// isAnother reports whether a name was given, and is none of the earlier ones.
func isAnother(given string, earlier ...string) bool {
	return given != "" && !slices.Contains(earlier, given)
}

// clearField zeroes the field of a struct that a path of JSON keys names, and reports whether there is one.
func clearField(parent reflect.Value, path string) bool {
	if parent.Kind() != reflect.Struct {
		return false
	}
	key, rest, nested := strings.Cut(path, ".")
	for field, value := range parent.Fields() {
		if !strings.HasPrefix(field.Tag.Get("json"), key+",") {
			continue
		}
		if nested {
			return clearField(value, rest)
		}
		value.SetZero()
		return true
	}
	return false
}
