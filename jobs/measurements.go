package jobs

import (
	"context"

	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Measurements says how submissions are measured.
type Measurements struct {
	// AfterDeploy holds the kinds of run that follow every deploy.
	AfterDeploy map[pipelinerun.Kind]bool

	Safety measure.SafetyOptions
	// SafetyJudge decides where there is no SafetyClassifier, or where that cannot be had.
	SafetyJudge      measure.SafetyJudge
	SafetyClassifier *Classifier

	Profile measure.ProfileOptions

	Evaluate measure.EvaluateOptions
	// Judge scores evaluations. It may be nil.
	Judge *measure.ChatJudge
}

// claimEngines keeps two measurements from running on one model's engine. They may share a reward
// model's, or --reward-model would make all of them take turns.
func claimEngines(ctx context.Context, j *job) (string, error) {
	artifacts, err := j.Fleet.Served(ctx, j.sub.ID, hold.RoleEQ(hold.RoleMODEL))
	if err != nil {
		return "", err
	}
	return "", j.write(ctx, func(ctx context.Context, tx *store.Tx) error {
		claimed, err := fleet.Claim(ctx, tx, j.run.ID, artifacts)
		if err != nil || claimed {
			return err
		}
		return wait("Waiting for another measurement on the same engine.")
	})
}

// subject is the submission as a background measurement sees it.
func (j *job) subject() measure.Subject {
	return measure.Subject{
		Progress: j.progress("samples"),
		Reply: func(ctx context.Context, c prompt.Conversation) (string, error) {
			return textOf(j.Chat.Background(ctx, j.sub, c))
		},
		Quiet: j.Chat.Share(j.sub, chat.Measurement, j.say).Do,
	}
}
