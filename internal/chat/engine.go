package chat

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/replytext"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/thinking"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// askEngine fills in the reply with the best of the speaker's candidates.
func (s *Service) askEngine(ctx context.Context, reply *Reply, c prompt.Conversation, options Options) error {
	artifacts, err := s.artifacts(ctx, reply)
	if err != nil {
		return err
	}
	sampled, err := s.sample(ctx, artifacts[hold.RoleMODEL], reply, c, options)
	if err != nil {
		return err
	}
	reward, critic := artifacts[hold.RoleREWARD], replytext.NewCritic(c)
	learned := reply.Speaker.RewardSource != nil && reply.Speaker.RewardSource.Learned != ""
	for _, one := range sampled {
		text, ending := finish(thinking.Strip(one.Text), one.Truncated, options.trims(reply.Speaker))
		candidate := Candidate{Text: text, Reward: &one.MeanLogProb}
		// A classifier is trusted to know its own taste. A learned reward has seen few flaws, since users are seldom shown one.
		if flaw := critic.Flaw(text, ending); flaw == replytext.Empty || flaw != "" && (reward == nil || learned) {
			candidate.Flaw = &flaw
		}
		reply.Candidates = append(reply.Candidates, candidate)
	}
	// The model's engine is free by now, so that the two never need to fit in memory together.
	if reward != nil || learned {
		if err := s.score(ctx, reward, reply, c, sampled); err != nil {
			return err
		}
	}
	winner := best(reply.Candidates)
	reply.Text = reply.Candidates[winner].Text
	reply.OutputTokens, reply.Truncated = sampled[winner].Tokens, sampled[winner].Truncated
	for i, one := range sampled {
		if i != winner {
			reply.passedOverTokens += one.Tokens
		}
	}
	return nil
}

func (s *Service) artifacts(ctx context.Context, reply *Reply) (map[hold.Role]*ent.Artifact, error) {
	holds, err := s.db.Read.Hold.Query().Where(hold.SubmissionID(reply.Submission.ID), hold.SpeakerID(reply.Speaker.ID)).
		WithArtifact().All(viewer.System(ctx))
	if err != nil {
		return nil, err
	}
	if err := s.fleet.PreferBuilds(ctx, holds); err != nil {
		return nil, err
	}
	byRole := map[hold.Role]*ent.Artifact{}
	for _, h := range holds {
		byRole[h.Role] = h.Edges.Artifact
	}
	if byRole[hold.RoleMODEL] == nil {
		return nil, fault.New(fault.InvalidState, "%s is being torn down.", reply.Submission.Slug)
	}
	return byRole, nil
}

func (s *Service) sample(ctx context.Context, a *ent.Artifact, reply *Reply, c prompt.Conversation, options Options) (candidates []serving.Candidate, err error) {
	p := options.params(reply.Speaker)
	err = s.fleet.Use(ctx, a, func(engine serving.Engine) error {
		input, err := prompt.Build(ctx, prompt.NewEncoder(a.Info.Vocabulary, engine), *reply.Speaker.Formatter, c, p.MaxInputTokens)
		if err != nil {
			return err
		}
		if len(input.Tokens) == 0 {
			return fault.New(fault.InvalidInput, "The templates turn this conversation into an empty prompt.").
				WithHint("Send a message with text, or use a responseTemplate that is not empty.")
		}
		reply.ModelInput, reply.InputTokens = input.Text, len(input.Tokens)
		onText, endText := withoutThinking(options.OnText)
		defer endText()
		candidates, err = engine.Complete(ctx, serving.Request{
			Prompt: input.Tokens, Candidates: p.BestOf, MaxTokens: p.MaxOutputTokens,
			Temperature: p.Temperature, TopP: p.TopP, MinP: p.MinP, TopK: p.TopK,
			PresencePenalty: p.PresencePenalty, FrequencyPenalty: p.FrequencyPenalty, RepetitionPenalty: p.RepetitionPenalty,
			Stop: slices.Concat(p.StoppingWords, reply.Speaker.Formatter.NameStops(c)),
			Ends: a.Info.Vocabulary.Ends, Seed: options.Seed, OnText: onText,
		})
		return err
	})
	return candidates, err
}

// withoutThinking passes a stream on less its thinking. end passes on what it has held back.
func withoutThinking(onText func(string)) (filtered func(string), end func()) {
	if onText == nil {
		return nil, func() {}
	}
	var filter thinking.Filter
	return func(piece string) { onText(filter.Add(piece)) }, func() { onText(filter.End()) }
}
