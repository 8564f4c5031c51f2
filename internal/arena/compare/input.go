package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	leastContestants, mostContestants = 2, 8
	// mostBadConversations ends the check of a file that is wrong throughout.
	mostBadConversations = 20
)

// Input asks for a comparison.
type Input struct {
	Submissions []string
	// With neither Conversations nor ConversationsFile, the built-in probes are used.
	Conversations     []prompt.Conversation
	ConversationsFile *string
	NumConversations  *int
	Judge             *comparison.Judge
	RewardModelOf     *string
}

func (s *Service) contestants(ctx context.Context, slugs []string) (subs []*ent.Submission, err error) {
	if n := len(slugs); n < leastContestants || n > mostContestants {
		return nil, fault.New(fault.OutOfRange, "A comparison takes %d to %d submissions, not %d.", leastContestants, mostContestants, n).At("submissions")
	}
	for i, slug := range slugs {
		sub, subErr := s.answering(ctx, slug)
		switch field := fmt.Sprintf("submissions.%d", i); {
		case subErr != nil:
			err = errors.Join(err, fault.At(subErr, field))
		case slices.ContainsFunc(subs, func(other *ent.Submission) bool { return other.ID == sub.ID }):
			err = errors.Join(err, fault.New(fault.InvalidInput, "%s is named twice.", sub.Slug).At(field))
		default:
			subs = append(subs, sub)
		}
	}
	return subs, err
}

// answering returns a submission of the viewer's team, if it can answer.
func (s *Service) answering(ctx context.Context, slug string) (*ent.Submission, error) {
	sub, err := s.submissions.OfTeam(ctx, slug)
	if err != nil {
		return nil, err
	}
	return sub, s.requireAnswer(ctx, sub)
}

func (s *Service) requireAnswer(ctx context.Context, sub *ent.Submission) error {
	can, err := s.db.Read.Submission.Query().Where(entsub.ID(sub.ID), submission.CanAnswer()).Exist(ctx)
	if err != nil {
		return fmt.Errorf("check that %s can answer: %w", sub.Slug, err)
	}
	if !can {
		return fault.New(fault.InvalidState, "%s is %s and cannot answer.", sub.Slug, sub.Status).WithHint("Deploy it first.")
	}
	return nil
}

func (s *Service) conversations(in Input) (all []probe.Probe, warnings []string, err error) {
	for _, c := range in.Conversations {
		all = append(all, probe.Probe{Conversation: c})
	}
	field := "conversations"
	switch {
	case in.Conversations != nil && in.ConversationsFile != nil:
		return nil, nil, fault.New(fault.InvalidInput, "There are both conversations and a conversationsFile.").WithHint("Give one of them.").At(field)
	case in.ConversationsFile != nil:
		field = "conversationsFile"
		file, err := probe.Read(*in.ConversationsFile, probe.Options{})
		if err != nil {
			return nil, nil, fault.At(err, field)
		}
		all, warnings = file.Probes, file.Warnings
	case in.Conversations == nil:
		all = probe.Mix(probe.Builtin())
		all = all[:min(len(all), s.config.MaxConversations)]
	}
	if n := in.NumConversations; n != nil {
		if *n < 1 {
			return nil, nil, fault.New(fault.OutOfRange, "numConversations is %d.", *n).WithHint("Use 1 or more.").At("numConversations")
		}
		all = all[:min(len(all), *n)]
	}
	if len(all) == 0 {
		return nil, nil, fault.New(fault.InvalidInput, "There is no conversation.").WithHint("Leave %s out to use the built-in ones.", field).At(field)
	}
	if len(all) > s.config.MaxConversations {
		return nil, nil, fault.New(fault.LimitExceeded, "There are %d conversations, and the limit is %d.", len(all), s.config.MaxConversations).
			WithHint("Set numConversations to use the first ones.").At(field)
	}

	var faults []error
	for i, p := range all {
		if err := s.chat.Validate(p.Conversation); err != nil && len(faults) < mostBadConversations {
			faults = append(faults, fault.Map(err, func(f *fault.Error) *fault.Error {
				return f.At(fmt.Sprintf("%s.%d%s", field, i, strings.TrimPrefix(f.Field, "conversation")))
			}))
		}
	}
	return all, warnings, errors.Join(faults...)
}

type judgeChoice struct {
	kind           comparison.Judge
	name, rewardOf string
}

func hasReward(sub *ent.Submission) bool { return sub.RewardSource != nil }

func (s *Service) chooseJudge(ctx context.Context, in Input, subs []*ent.Submission) (j judgeChoice, err error) {
	switch {
	case in.Judge != nil:
		j.kind = *in.Judge
	case in.RewardModelOf == nil && s.config.Judge != nil:
		j.kind = comparison.JudgeChatModel
	case in.RewardModelOf != nil || slices.ContainsFunc(subs, hasReward):
		j.kind = comparison.JudgeRewardModel
	default:
		j.kind = comparison.JudgeOwner
	}

	switch {
	case j.kind == comparison.JudgeRewardModel:
		learned, err := s.learnedChoice(ctx, in)
		if err != nil {
			return j, err
		}
		if learned != nil {
			return judgeChoice{kind: j.kind, name: learned.Slug}, nil
		}
		sub, err := s.rewardHolder(ctx, in, subs)
		if sub != nil {
			j.name = submission.RewardName(*sub.RewardSource)
		}
		if sub != nil && sub.RewardSource.Learned == "" {
			j.rewardOf = sub.ID
		}
		return j, err
	case in.RewardModelOf != nil:
		return j, fault.New(fault.InvalidInput, "rewardModelOf is for the judge REWARD_MODEL, not %s.", j.kind).At("rewardModelOf")
	case j.kind == comparison.JudgeOwner:
		j.name = viewer.From(ctx).UID
	case s.config.Judge == nil:
		return j, errNoJudge().At("judge")
	default:
		j.name = s.config.Judge.Name()
	}
	return j, nil
}

// rewardHolder returns neither a submission nor a fault when the contestants have faults of their own.
func (s *Service) rewardHolder(ctx context.Context, in Input, subs []*ent.Submission) (*ent.Submission, error) {
	const cure = "Set rewardModelOf to a submission of yours that has a rewardRepo or to a learned reward, or choose another judge."
	if in.RewardModelOf != nil {
		sub, err := s.answering(ctx, *in.RewardModelOf)
		if err != nil {
			return nil, fault.At(err, "rewardModelOf")
		}
		if !hasReward(sub) {
			return nil, fault.New(fault.InvalidState, "%s has no reward model.", sub.Slug).WithHint(cure).At("rewardModelOf")
		}
		return sub, nil
	}
	if i := slices.IndexFunc(subs, hasReward); i >= 0 {
		return subs[i], nil
	}
	if len(subs) < len(in.Submissions) {
		return nil, nil
	}
	return nil, fault.New(fault.InvalidState, "None of these submissions has a reward model.").WithHint(cure).At("judge")
}

func errNoJudge() *fault.Error {
	return fault.New(fault.InvalidState, "This server has no chat model to judge with.").
		WithHint("Choose another judge, or ask the operator to set --judge-url and --judge-model.")
}
