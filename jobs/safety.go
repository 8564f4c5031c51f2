package jobs

import (
	"context"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fleet"
	safetyscore "github.com/tiltyard/tiltyard/internal/safety"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Classifier is a safety judge from the Hub.
type Classifier = safetyscore.Classifier

var judgeHold = hold.RoleEQ(hold.RoleJUDGE)

// Scorer returns what takes the family-friendly score under these settings.
func (m Measurements) Scorer() safetyscore.Scorer {
	return safetyscore.Scorer{Options: m.Safety, Classifier: m.SafetyClassifier, Judge: m.SafetyJudge}
}

var safety = step{
	stages: []record.StageName{record.StageSafety},
	prepare: func(ctx context.Context, j *job) (string, error) {
		if _, err := claimEngines(ctx, j); err != nil || j.Measurements.SafetyClassifier == nil {
			return "", err
		}
		note, err := j.Measurements.Scorer().HoldClassifier(ctx, j.Fleet, j.write, j.sub.ID)
		if err != nil {
			return "", err
		}
		if note != "" {
			j.say(ctx, "%s", note)
			return "", nil
		}
		if _, err := j.claimUnbuilt(ctx, judgeHold); err != nil {
			return "", blamed{err, record.StageSafety}
		}
		return "", nil
	},
	do: func(ctx context.Context, j *job) (result, error) {
		classifier, err := j.serveJudge(ctx)
		if err != nil {
			return result{}, err
		}
		score, err := j.Measurements.Scorer().Score(ctx, j.Fleet, j.subject(), classifier)
		if err != nil {
			return result{}, err
		}
		outcome, err := j.Submissions.GateOutcome(ctx, j.sub, score)
		message := fmt.Sprintf("%.3f (%.3f to %.3f) of %d replies passed %s. %s", score.Score, score.Low, score.High, score.Samples, score.Judge, outcome)
		return result{says(strings.TrimSpace(message)), func(ctx context.Context, tx *store.Tx) error {
			return j.Submissions.SaveSafety(ctx, tx, j.sub.ID, score)
		}}, err
	},
}

// serveJudge builds the classifier that the submission holds, if need be, and starts its engine. It
// returns nil where another judge decides.
func (j *job) serveJudge(ctx context.Context) (*ent.Artifact, error) {
	if j.Measurements.SafetyClassifier == nil {
		return nil, nil
	}
	h, err := j.Fleet.OnlyHold(ctx, j.sub.ID, hold.RoleJUDGE)
	if ent.IsNotFound(err) && j.Measurements.SafetyJudge != nil {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	a := h.Edges.Artifact
	if a.Status == artifact.StatusPENDING {
		j.say(ctx, "Building the judge, %s.", a.Repo)
		a, err = j.buildAside(ctx, h)
		if err != nil {
			return nil, err
		}
	}
	return a, j.serveAside(ctx, a)
}

// serveAside deploys an artifact within a stage that has other work to do.
func (j *job) serveAside(ctx context.Context, a *ent.Artifact) error {
	manifest, err := j.Fleet.Render(ctx, a)
	if err != nil {
		return err
	}
	err = j.write(ctx, func(ctx context.Context, tx *store.Tx) error { return fleet.SaveDeployment(ctx, tx, a, manifest) })
	if err != nil {
		return err
	}
	return j.startEngine(ctx, a)
}

// buildAside builds a claimed artifact within a stage that has other work to do.
func (j *job) buildAside(ctx context.Context, h *ent.Hold) (*ent.Artifact, error) {
	c, err := j.Submissions.Source(ctx, h)
	if err != nil {
		return nil, err
	}
	return j.buildFrom(ctx, h.Edges.Artifact, c)
}

func (j *job) buildFrom(ctx context.Context, a *ent.Artifact, c *fleet.Checkpoint) (*ent.Artifact, error) {
	built, err := j.Fleet.Build(ctx, a, c, func(p fleet.BuildProgress) {
		j.lease.Progress(j.step.stages[0], p.SourceBytes, p.TotalSourceBytes, "bytes")
	})
	if err != nil {
		return nil, err
	}
	if err := j.write(ctx, built.Commit); err != nil {
		return nil, err
	}
	return j.DB.Read.Artifact.Get(ctx, a.ID)
}
