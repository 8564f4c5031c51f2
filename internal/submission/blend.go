package submission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const maxMembers = 16

// BlendInput describes a blend.
type BlendInput struct {
	// Members are names, as Visible takes them.
	Members                            []string
	ModelName, DisplayName, ModelGroup *string
	Private                            *bool
	// Unlisted has no JSON unless it is given, since stored receipts were made without it.
	Unlisted       *bool `json:",omitempty"`
	IdempotencyKey *string
}

// CreateBlend makes a submission that answers each time with one of its members, drawn at random.
func (s *Service) CreateBlend(ctx context.Context, in BlendInput) (Started, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return Started{}, err
	}
	labels := labelsOf(in.ModelName, in.DisplayName, in.ModelGroup)
	members, err := s.findMembers(ctx, in.Members)
	all := faults{err, labels.check()}
	private := slices.ContainsFunc(members, func(m *ent.Submission) bool { return m.Private })
	if private && !valueOr(in.Private, true) {
		all.add(errPrivateMember().At("private"))
	}
	if err := all.err(); err != nil {
		return Started{}, err
	}

	slugs := make([]string, len(members))
	for i, member := range members {
		slugs[i] = member.Slug
	}
	return s.admit(ctx, newReceipt(in.IdempotencyKey, in), func(ctx context.Context, tx *store.Tx, create *ent.SubmissionCreate) (*ent.Submission, error) {
		name, err := nextBlendName(ctx, tx.Client)
		if err != nil {
			return nil, err
		}
		labels.set(create, name, name.Slug)
		blend, err := create.SetKind(entsub.KindBLEND).SetPrivate(valueOr(in.Private, private)).SetNillableUnlisted(in.Unlisted).
			AddMembers(members...).SetLanguageModel(strings.Join(slugs, ",")).Save(ctx)
		if err != nil {
			return nil, err
		}
		return blend, holdMembers(ctx, tx, blend.ID)
	})
}

func errPrivateMember() *fault.Error {
	return fault.New(fault.InvalidState, "A blend with a private member cannot be public.").WithHint("Publish its members first.")
}

func (s *Service) findMembers(ctx context.Context, slugs []string) ([]*ent.Submission, error) {
	if n := len(slugs); n < 2 || n > maxMembers {
		return nil, fault.New(fault.OutOfRange, "The blend has %d members.", n).WithHint("Give it 2 to %d.", maxMembers).At("members")
	}
	var members []*ent.Submission
	var all faults
	for i, slug := range slugs {
		member, err := s.findMember(ctx, slug, members)
		if member != nil {
			members = append(members, member)
		}
		all.add(fault.At(err, fmt.Sprint("members.", i)))
	}
	return members, all.err()
}

// findMember also returns a member that cannot answer, so that its other faults are reported too.
func (s *Service) findMember(ctx context.Context, slug string, earlier []*ent.Submission) (*ent.Submission, error) {
	member, err := s.Own(ctx, slug)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(earlier, func(m *ent.Submission) bool { return m.ID == member.ID }):
		return nil, fault.New(fault.InvalidInput, "%s is named twice.", member.Slug).WithHint("Name each member once.")
	case member.Kind == entsub.KindBLEND:
		return nil, fault.New(fault.InvalidInput, "%s is itself a blend.", member.Slug).WithHint("Name its members instead.")
	}
	return member, requireAnswer(ctx, s.db.Read, member)
}

// holdMembers gives the blend its own holds on what its members answer with.
func holdMembers(ctx context.Context, tx *store.Tx, blendID string) error {
	members, err := tx.Submission.Query().Where(entsub.HasBlendsWith(entsub.ID(blendID))).All(ctx)
	if err != nil {
		return fmt.Errorf("read the blend's members: %w", err)
	}
	var all faults
	for _, member := range members {
		all.add(holdMember(ctx, tx, blendID, member))
	}
	return all.err()
}

func holdMember(ctx context.Context, tx *store.Tx, blendID string, member *ent.Submission) error {
	if held, err := fleet.Shares(ctx, tx, blendID, member.ID); err != nil || held {
		return err
	}
	if err := requireAnswer(ctx, tx.Client, member); err != nil {
		return err
	}
	return fleet.Share(ctx, tx, blendID, member.ID)
}

func requireAnswer(ctx context.Context, client *ent.Client, sub *ent.Submission) error {
	can, err := client.Submission.Query().Where(entsub.ID(sub.ID), CanAnswer()).Exist(ctx)
	if err != nil {
		return fmt.Errorf("check that %s can answer: %w", sub.Slug, err)
	}
	if can {
		return nil
	}
	return fault.New(fault.InvalidState, "%s is %s and has no engine to answer with.", sub.Slug, sub.Status).
		WithHint("Wait until it is DEPLOYED, or redeploy it.").At("submission")
}
