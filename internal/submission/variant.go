package submission

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Variant is a submission with other settings that has been checked, and is not stored yet.
type Variant struct {
	// Variation says what it changes.
	Variation string
	save      saveFunc
	warnings  []string
}

// CheckVariants checks every variant of one of the viewer's submissions. It reports each fault and each warning once.
func (s *Service) CheckVariants(ctx context.Context, origin *ent.Submission, v *Variation, private bool) (variants []*Variant, warnings []string, err error) {
	if err := errors.Join(checkVariable(origin, v), v.check()); err != nil {
		return nil, nil, err
	}
	ctx, cancel := s.hurried(context.WithValue(ctx, inspectionsKey{}, &sync.Map{}))
	defer cancel()
	var all []error
	for _, c := range v.combinations() {
		name := []rune(origin.Slug + " " + c.label)
		changes := record.Request{Private: &private, Unlisted: new(true), DisplayName: new(string(name[:min(len(name), maxNameLength)]))}
		c.apply(&changes)
		variant, err := s.checkVariant(ctx, origin, changes)
		found, internal := fault.Split(err)
		if internal != nil {
			return nil, nil, fmt.Errorf("check the variant %s: %w", c.label, internal)
		}
		for _, f := range found {
			if !slices.ContainsFunc(all, func(earlier error) bool { return earlier.Error() == f.Error() }) {
				all = append(all, v.blame(f))
			}
		}
		if variant == nil {
			continue
		}
		variant.Variation, variants = c.label, append(variants, variant)
		for _, warning := range variant.warnings {
			if !slices.Contains(warnings, warning) && !slices.Contains(origin.Warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
		if changesNothing(origin, changes) {
			warnings = append(warnings, fmt.Sprintf("The variant %s is the same as %s, so only chance can tell them apart.", c.label, origin.Slug))
		}
	}
	return variants, warnings, errors.Join(all...)
}

func checkVariable(origin *ent.Submission, v *Variation) error {
	switch {
	case origin.Kind == entsub.KindBLEND:
		return fault.New(fault.InvalidState, "%s is a blend, which has no settings of its own.", origin.Slug).WithHint("Vary one of its members.").At("vary")
	case origin.Kind == entsub.KindBASIC && origin.Revision == nil:
		return fault.New(fault.InvalidState, "The checks of %s have not finished.", origin.Slug).WithHint("Wait for its deploy.").At("incumbent")
	case origin.Kind == entsub.KindENDPOINT && len(v.TopK)+len(v.MinP)+len(v.Formatter)+len(v.RewardRepo)+len(v.Quantization) > 0:
		return fault.New(fault.InvalidInput, "%s is an endpoint, which gets no topK or minP, and has no formatter, rewardRepo or quantization.", origin.Slug).
			WithHint("Vary its other sampling settings.").At("vary")
	}
	return nil
}

// changesNothing reports whether all the changes are sampling settings that the origin has already.
func changesNothing(origin *ent.Submission, changes record.Request) bool {
	before := record.Request{GenerationParams: givenParams(*origin.GenerationParams), Quantization: origin.Quantization, RewardRepo: origin.RewardModel}
	after, err := merge(before, changes)
	after.Private, after.Unlisted, after.DisplayName = nil, nil, nil
	return err == nil && reflect.DeepEqual(before, after)
}

func (s *Service) checkVariant(ctx context.Context, origin *ent.Submission, changes record.Request) (*Variant, error) {
	if origin.Kind == entsub.KindENDPOINT {
		in, modelName, err := s.resubmittedEndpoint(ctx, origin, ResubmitInput{Input: Input{Request: changes}})
		if err != nil {
			return nil, err
		}
		save, err := s.saveEndpoint(in, modelName)
		if err != nil {
			return nil, err
		}
		return &Variant{save: save}, nil
	}
	a, err := s.applyVariant(ctx, origin, changes)
	if err != nil {
		return nil, err
	}
	r, err := s.check(ctx, a)
	if err != nil {
		return nil, err
	}
	return &Variant{save: s.saveChecked(a, r), warnings: r.warnings}, nil
}

// applyVariant starts from what the origin is, where a resubmit starts from what it asked for. Defaults may have changed
// since, and a variant has to differ in nothing but its changes.
func (s *Service) applyVariant(ctx context.Context, origin *ent.Submission, changes record.Request) (application, error) {
	asItIs, err := s.reapply(ctx, origin, "")
	if err != nil {
		return application{}, err
	}
	pinned, asked, sameFormat := *origin, origin.Request.GenerationParams, changes.Formatter == record.FormatterInput{}
	pinned.Request.Quantization, pinned.Request.GenerationParams = asItIs.Quantization, asItIs.GenerationParams
	// These two defaults follow from other settings.
	if !sameFormat {
		pinned.Request.GenerationParams.StoppingWords = asked.StoppingWords
	}
	if changes.GenerationParams.MaxOutputTokens != nil {
		pinned.Request.GenerationParams.MaxInputTokens = asked.MaxInputTokens
	}
	in, err := s.resubmitted(ctx, &pinned, ResubmitInput{Input: Input{Request: changes}})
	if err != nil {
		return application{}, err
	}
	a := s.apply(ctx, in)
	a.base = asItIs.base
	if sameFormat {
		a.formatter = asItIs.formatter
	}
	if changes.RewardRepo == nil {
		a.reward, a.rewardFormatter, a.RewardTokens = asItIs.reward, asItIs.rewardFormatter, asItIs.RewardTokens
	}
	return a, nil
}

// inspectionsKey is that of a *sync.Map in which the checks of a variation's variants share what the Hub has answered.
type inspectionsKey struct{}

// inspectOnce is fleet's InspectOn, which it asks only once for all the variants of a variation.
func (s *Service) inspectOnce(ctx context.Context, ref hub.Ref, base fleet.BaseChoice, token string) (*fleet.Checkpoint, error) {
	inspect := func() (*fleet.Checkpoint, error) { return s.fleet.InspectOn(ctx, ref, base, token) }
	shared, ok := ctx.Value(inspectionsKey{}).(*sync.Map)
	if !ok {
		return inspect()
	}
	once, _ := shared.LoadOrStore([3]any{ref, base, token}, sync.OnceValues(inspect))
	return once.(func() (*fleet.Checkpoint, error))()
}

// CreateVariants stores variants for the viewer's experiment, outside the quota, and starts their deploys.
func (s *Service) CreateVariants(ctx context.Context, tx *store.Tx, experimentID string, variants []*Variant) ([]*ent.Submission, error) {
	owner := viewer.From(ctx).DeveloperID
	if len(variants) > 0 {
		// A winner stays, and counts from then on. A full quota has room for it, or it would stand in the way of a search.
		if err := s.checkQuotaWith(ctx, tx.Client, owner, 1); err != nil {
			return nil, err
		}
	}
	subs := make([]*ent.Submission, len(variants))
	for i, variant := range variants {
		sub, _, err := s.deployNew(ctx, tx, tx.Submission.Create().SetDeveloperID(owner).SetExperimentID(experimentID), variant.save)
		if err != nil {
			return nil, err
		}
		subs[i] = sub
	}
	return subs, nil
}

// KeepVariant makes an ordinary submission of a variant, which joins the pool if it is to be listed.
func KeepVariant(ctx context.Context, tx *store.Tx, id string, listed bool) error {
	tx.Notify(ChangeTopic)
	if err := tx.Submission.Update().Where(entsub.ID(id)).ClearExperimentID().SetUnlisted(!listed).Exec(ctx); err != nil {
		return fmt.Errorf("keep a variant: %w", err)
	}
	return nil
}

// CancelDeploy makes a pending submission FAILED, for the server's own reason.
func (s *Service) CancelDeploy(ctx context.Context, tx *store.Tx, id string, cause Cause) error {
	runs, err := tx.PipelineRun.Query().Where(pipelinerun.SubmissionID(id), pipelinerun.KindEQ(pipelinerun.KindDEPLOY), run.Unfinished()).IDs(ctx)
	if err != nil {
		return fmt.Errorf("find the deploy to cancel: %w", err)
	}
	for _, runID := range runs {
		if err := s.runs.Cancel(ctx, tx, runID, cause.Detail); err != nil {
			return err
		}
	}
	return Move(ctx, tx, id, entsub.StatusFAILED, cause)
}
