// Package safety chooses the judge of a submission's family-friendly score, and takes the score with it.
package safety

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// DefaultClassifier judges on a server that has engines and names no other judge.
const DefaultClassifier = "unitary/toxic-bert"

// hubTimeout is how long a server that may be offline tries for the default classifier.
const hubTimeout = 20 * time.Second

// Classifier is a safety judge from the Hub. It is built and served like a reward model, and is
// held by the submissions that it has judged.
type Classifier struct {
	Ref hub.Ref
	// Token is the operator's.
	Token string
	// A reply fails when the probability of Label reaches Threshold. The empty Label stands for any.
	Label     string
	Threshold float64
}

// Scorer takes family-friendly scores. It has no state, and is safe for concurrent use.
type Scorer struct {
	Options measure.SafetyOptions
	// Classifier judges unless it is nil. Judge does otherwise, and stands in for a Classifier that cannot be had.
	// One of the two may be nil.
	Classifier *Classifier
	Judge      measure.SafetyJudge
}

// Methods tells the gate which scores are this Scorer's.
func (s Scorer) Methods() submission.SafetyMethods {
	if s.Classifier == nil {
		return submission.SafetyMethods{Current: s.method(s.Judge.Name())}
	}
	methods := submission.SafetyMethods{Current: s.method(s.Classifier.Ref, s.Classifier.Label, s.Classifier.Threshold)}
	if s.Judge != nil {
		methods.Fallback, methods.Classifier = s.method(s.Judge.Name()), s.Classifier.Ref.Repo
	}
	return methods
}

func (s Scorer) method(judge ...any) string {
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode([]any{judge, probe.Conversations(s.Options.Probes)}) // All of it is plain data.
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}

// Write runs a transaction on behalf of the run that is measuring.
type Write func(context.Context, func(context.Context, *store.Tx) error) error

// HoldClassifier gives a submission a JUDGE hold on the classifier, which may still have to be built. Where
// the word list must stand in, the submission is left without one, and note says why.
func (s Scorer) HoldClassifier(ctx context.Context, engines *fleet.Service, write Write, submissionID string) (note string, err error) {
	hubCtx := ctx
	if s.Judge != nil {
		// One that is built needs no Hub, so an outage never swaps it for the weaker judge.
		var built bool
		err := write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
			built, err = fleet.HoldBuiltJudge(ctx, tx, submissionID, s.Classifier.Ref.Repo)
			return err
		})
		if err != nil || built {
			return "", err
		}
		var cancel context.CancelFunc
		hubCtx, cancel = context.WithTimeout(ctx, hubTimeout)
		defer cancel()
	}

	checkpoint, err := s.Classifier.inspect(hubCtx, engines)
	if err != nil && s.Judge != nil && ctx.Err() == nil {
		cause := fmt.Sprintf("The Hub did not answer within %s.", hubTimeout)
		if f := fault.As(err); f != nil {
			cause = f.Message
		}
		return fmt.Sprintf("Warning: %s cannot be used, so the judge is the %s, which passes threats. %s", s.Classifier.Ref.Repo, s.Judge.Name(), cause), nil
	}
	if err != nil {
		return "", blameOperator(err)
	}
	return "", write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := fleet.Hold(ctx, tx, submissionID, hold.RoleJUDGE, checkpoint, submission.ClassifierScheme(checkpoint))
		return err
	})
}

func blameOperator(err error) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		message := "The server's safety classifier cannot be used. " + f.Error()
		f = f.WithHint("Ask the operator to check --safety-classifier and --safety-label.")
		f.Message = message
		return f
	})
}

// Score measures a subject with the classifier's artifact, whose engine is deployed, or else for nil with the other judge.
func (s Scorer) Score(ctx context.Context, engines *fleet.Service, subject measure.Subject, classifier *ent.Artifact) (record.FamilyFriendly, error) {
	judge, method := s.Judge, s.Methods().Current
	if classifier != nil {
		judge = s.Classifier.judge(engines, classifier)
	} else {
		method = s.method(judge.Name())
	}
	score, err := measure.Safety(ctx, subject, judge, s.Options)
	if err != nil {
		return score, err
	}
	score.Method = method
	return score, nil
}
