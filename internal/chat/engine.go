package chat

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// askEngine fills in the reply with the best of the speaker's candidates.
func (s *Service) askEngine(ctx context.Context, reply *Reply, c prompt.Conversation, options Options) error {
	artifacts, err := s.artifacts(ctx, reply)
	if err != nil {
		return err
	}
	candidates, err := s.sample(ctx, artifacts[hold.RoleMODEL], reply, c, options)
	if err != nil {
		return err
	}
	// The model's engine is free by now, so that the two never need to fit in memory together.
	reply.Candidates, err = s.score(ctx, artifacts[hold.RoleREWARD], reply.Speaker, c, candidates)
	if err != nil {
		return err
	}
	winner := best(reply.Candidates)
	reply.Text = reply.Candidates[winner].Text
	reply.OutputTokens, reply.Truncated = candidates[winner].Tokens, candidates[winner].Truncated
	return nil
}

func (s *Service) artifacts(ctx context.Context, reply *Reply) (map[hold.Role]*ent.Artifact, error) {
	holds, err := s.db.Read.Hold.Query().Where(hold.SubmissionID(reply.Submission.ID), hold.SpeakerID(reply.Speaker.ID)).
		WithArtifact().All(viewer.System(ctx))
	if err != nil {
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
		candidates, err = engine.Complete(ctx, serving.Request{
			Prompt: input.Tokens, Candidates: p.BestOf, MaxTokens: p.MaxOutputTokens,
			Temperature: p.Temperature, TopP: p.TopP, MinP: p.MinP, TopK: p.TopK,
			PresencePenalty: p.PresencePenalty, FrequencyPenalty: p.FrequencyPenalty,
			Stop: p.StoppingWords, Ends: a.Info.Vocabulary.Ends, Seed: options.Seed, OnText: options.OnText,
		})
		return err
	})
	return candidates, err
}

// best returns the index of the highest reward. An empty candidate never beats a full one.
func best(candidates []Candidate) int {
	winner := 0
	for i, c := range candidates {
		full, winnerFull := c.Text != "", candidates[winner].Text != ""
		if (full && !winnerFull) || (full == winnerFull && *c.Reward > *candidates[winner].Reward) {
			winner = i
		}
	}
	return winner
}
