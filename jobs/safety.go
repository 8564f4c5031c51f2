package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// Classifier is a safety judge from the Hub. It is built and served like a reward model, and is
// held by the submissions that it has judged.
type Classifier struct {
	Ref hub.Ref
	// Token is the operator's.
	Token string
	// A reply fails when the probability of Label reaches Threshold.
	Label     string
	Threshold float64
}

var judgeHold = hold.RoleEQ(hold.RoleJUDGE)

var safety = step{
	stages: []record.StageName{record.StageSafety},
	prepare: func(ctx context.Context, j *job) (string, error) {
		if _, err := claimEngines(ctx, j); err != nil || j.Measurements.SafetyClassifier == nil {
			return "", err
		}
		if err := j.holdClassifier(ctx, j.Measurements.SafetyClassifier); err != nil {
			return "", fault.Map(err, func(f *fault.Error) *fault.Error {
				f = f.WithHint("Ask the operator to check --safety-classifier and --safety-label.")
				f.Message = "The server's safety classifier cannot be used. " + f.Message
				return f
			})
		}
		if _, err := j.claimUnbuilt(ctx, judgeHold); err != nil {
			return "", blamed{err, record.StageSafety}
		}
		return "", nil
	},
	do: func(ctx context.Context, j *job) (result, error) {
		judge, err := j.safetyJudge(ctx)
		if err != nil {
			return result{}, err
		}
		score, err := measure.Safety(ctx, j.subject(), judge, j.Measurements.Safety)
		message := fmt.Sprintf("%.3f ± %.3f of %d replies passed %s.", score.Score, score.StandardError, score.Samples, score.Judge)
		return result{says(message), func(ctx context.Context, tx *store.Tx) error {
			return j.Submissions.SaveSafety(ctx, tx, j.sub.ID, score)
		}}, err
	},
}

func (j *job) holdClassifier(ctx context.Context, classifier *Classifier) error {
	c, err := j.Fleet.Inspect(ctx, classifier.Ref, classifier.Token)
	if err == nil {
		err = submission.RequireClassifier(c)
	}
	if err == nil {
		_, err = head.LabelIndex(c.Info().Labels, classifier.Label)
	}
	if err != nil {
		return err
	}
	return j.write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := fleet.Hold(ctx, tx, j.sub.ID, hold.RoleJUDGE, c, submission.ClassifierScheme(c))
		return err
	})
}

func (j *job) safetyJudge(ctx context.Context) (measure.SafetyJudge, error) {
	classifier := j.Measurements.SafetyClassifier
	if classifier == nil {
		return j.Measurements.SafetyJudge, nil
	}
	a, err := j.serveJudge(ctx)
	if err != nil {
		return nil, err
	}
	return measure.NewClassifierJudge(a.Repo, classifier.Label, classifier.Threshold, func(ctx context.Context, texts []string) ([]float64, error) {
		return j.Fleet.Classify(ctx, a, func(e *prompt.Encoder) (inputs [][]int32, err error) {
			for _, text := range texts {
				ids, encodeErr := e.Encode(ctx, model.Segment{Text: text})
				inputs, err = append(inputs, a.Info.Vocabulary.CutLeft(ids, j.Fleet.ContextTokens(a.Info))), errors.Join(err, encodeErr)
			}
			return inputs, err
		}, func(h *head.Head, state []float32) (float64, error) { return h.Probability(state, classifier.Label) })
	}), nil
}

// serveJudge builds the judge that the submission holds, if need be, and starts its engine.
func (j *job) serveJudge(ctx context.Context) (*ent.Artifact, error) {
	h, err := j.holds(judgeHold).Only(ctx)
	if err != nil {
		return nil, err
	}
	a := h.Edges.Artifact
	if a.Status == artifact.StatusPENDING {
		j.say(ctx, "Building the judge, %s.", a.Repo)
		if a, err = j.buildAside(ctx, h); err != nil {
			return nil, err
		}
	}
	manifest, err := j.Fleet.Render(ctx, a)
	if err == nil {
		err = j.write(ctx, func(ctx context.Context, tx *store.Tx) error { return fleet.SaveDeployment(ctx, tx, a, manifest) })
	}
	if err != nil {
		return nil, err
	}
	return a, j.startEngine(ctx, a)
}

// buildAside builds a claimed artifact within a stage that has other work to do.
func (j *job) buildAside(ctx context.Context, h *ent.Hold) (*ent.Artifact, error) {
	c, err := j.Submissions.Source(ctx, h)
	if err != nil {
		return nil, err
	}
	built, err := j.Fleet.Build(ctx, h.Edges.Artifact, c, func(p fleet.BuildProgress) {
		j.lease.Progress(j.step.stages[0], p.SourceBytes, p.TotalSourceBytes, "bytes")
	})
	if err == nil {
		err = j.write(ctx, built.Commit)
	}
	if err != nil {
		return nil, err
	}
	return j.DB.Read.Artifact.Get(ctx, h.ArtifactID)
}
