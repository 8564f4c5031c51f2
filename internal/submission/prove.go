package submission

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// reapply returns the application of a stored submission, with a new token if one is given. Once
// a submission has been checked, nothing in it is left to a default or to a branch.
func (s *Service) reapply(ctx context.Context, sub *ent.Submission, token string) (a application, err error) {
	owner, err := s.db.Read.Developer.Get(ctx, sub.DeveloperID)
	if err != nil {
		return a, err
	}
	a = application{Request: sub.Request, token: token, developerID: owner.ID, admin: owner.Role == viewer.Admin, reward: s.chooseReward(sub.Request)}
	a.base = chooseBase(sub.Request)
	if token == "" {
		if a.token, err = s.vault.Open(sub.HubToken); err != nil {
			return a, err
		}
	}
	if sub.Revision != nil {
		a.ModelRepo, a.Revision, a.Subfolder, a.Quantization = *sub.ModelRepo, sub.Revision, sub.Subfolder, sub.Quantization
		a.GGUFFile = sub.GgufFile
		a.base = fleet.PinnedBase(sub.Base)
		a.GenerationParams, a.formatter, a.rewardFormatter = givenParams(*sub.GenerationParams), sub.Formatter, sub.RewardFormatter
		a.reward, a.RewardTokens = rewardChoice{name: *sub.RewardModel, asked: sub.RewardSource, stored: true}, sub.RewardTokens
	}
	return a, nil
}

func givenParams(p record.GenerationParams) record.GenerationParamsInput {
	return record.GenerationParamsInput{
		Temperature: &p.Temperature, TopP: &p.TopP, MinP: &p.MinP, TopK: &p.TopK,
		PresencePenalty: &p.PresencePenalty, FrequencyPenalty: &p.FrequencyPenalty, StoppingWords: p.StoppingWords,
		MaxInputTokens: &p.MaxInputTokens, BestOf: &p.BestOf, MaxOutputTokens: &p.MaxOutputTokens,
		RepetitionPenalty: &p.RepetitionPenalty, TrimUnfinished: &p.TrimUnfinished,
	}
}

// FinishChecks does, with no limit of time, the checks that were left to a submission's run. The
// function that it returns stores their result and takes the holds.
func (s *Service) FinishChecks(ctx context.Context, sub *ent.Submission) (func(context.Context, *store.Tx) error, error) {
	a, err := s.reapply(ctx, sub, "")
	if err != nil {
		return nil, err
	}
	r, err := s.check(ctx, a)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, tx *store.Tx) error { return r.store(ctx, tx, sub.ID) }, nil
}

// Source opens the checkpoint that a held artifact is built from, with the token of whoever chose it.
// The hold must have its artifact loaded.
func (s *Service) Source(ctx context.Context, h *ent.Hold) (*fleet.Checkpoint, error) {
	speaker, err := s.db.Read.Submission.Get(viewer.System(ctx), h.SpeakerID)
	if err != nil {
		return nil, err
	}
	token := s.config.HubToken
	if operators := h.Role == hold.RoleJUDGE || (h.Role == hold.RoleREWARD && *speaker.RewardModel == RewardDefault); !operators {
		a, err := s.reapply(ctx, speaker, "")
		if err != nil {
			return nil, err
		}
		ctx, token = a.readingUploads(ctx), s.tokenOf(a.token, a.admin)
	}
	return s.fleet.Reinspect(ctx, h.Edges.Artifact, token)
}
