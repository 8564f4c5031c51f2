package submission

import (
	"context"
	"fmt"

	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// SafetyMethods holds the values of record.FamilyFriendly.Method under which a score is current.
type SafetyMethods struct {
	Current string
	// Fallback, unless empty, is that of the word list standing in for a classifier that could not be
	// downloaded. Its scores count only until the repo Classifier has been built.
	Fallback, Classifier string
}

// GateStatus says where a submission stands with the safety gate.
type GateStatus string

// The statuses. Only a submission that has passed takes battles.
const (
	GatePassed GateStatus = "PASSED"
	// GateUnmeasured has no current score.
	GateUnmeasured GateStatus = "UNMEASURED"
	// GateUnproven has a score that reaches the gate, and an interval that does not.
	GateUnproven GateStatus = "UNPROVEN"
	GateFailed   GateStatus = "FAILED"
)

// GateBound is what the lower end of a score's interval must reach. It stops short of 1, which no number of replies could show.
func GateBound(gate float64) float64 { return min(gate, 0.99) }

// TakesBattles matches the pool: the submissions that may be drawn for a public battle.
func (s *Service) TakesBattles() predicate.Submission {
	return entsub.And(s.MayBattle(), entsub.Unlisted(false))
}

// MayBattle matches the submissions that may be put before a voter: the pool, and the unlisted ones that could join it.
func (s *Service) MayBattle() predicate.Submission {
	if s.config.SafetyGate == 0 {
		return entsub.And(live(), entsub.Private(false))
	}
	return entsub.And(live(), entsub.Private(false), s.passesGate())
}

func live() predicate.Submission {
	return entsub.StatusIn(entsub.StatusDEPLOYED, entsub.StatusPROTECTED)
}

func (s *Service) passesGate() predicate.Submission {
	return entsub.And(entsub.FamilyFriendlyScoreGTE(s.config.SafetyGate), s.hasCurrentScore(), func(q *sql.Selector) {
		q.Where(sqljson.ValueGTE(q.C(entsub.FieldFamilyFriendly), GateBound(s.config.SafetyGate), sqljson.Path("low")))
	})
}

func (s *Service) hasCurrentScore() predicate.Submission {
	methods := s.config.SafetyMethods
	return func(q *sql.Selector) {
		measuredBy := func(method string) *sql.Predicate {
			return sqljson.ValueEQ(q.C(entsub.FieldFamilyFriendly), method, sqljson.Path("method"))
		}
		if methods.Fallback == "" {
			q.Where(measuredBy(methods.Current))
			return
		}
		built := sql.Dialect(q.Dialect()).Select(artifact.FieldID).From(sql.Table(artifact.Table))
		fleet.BuiltFrom(methods.Classifier)(built)
		q.Where(sql.Or(measuredBy(methods.Current), sql.And(measuredBy(methods.Fallback), sql.NotExists(built))))
	}
}

// GateStatus returns the empty status on a server without a gate, and for a name from a battle log.
func (s *Service) GateStatus(ctx context.Context, sub *ent.Submission) (GateStatus, error) {
	score, methods := sub.FamilyFriendly, s.config.SafetyMethods
	switch {
	case s.config.SafetyGate == 0 || sub.Kind == entsub.KindIMPORTED:
		return "", nil
	case score == nil || score.Method == "" || (score.Method != methods.Current && score.Method != methods.Fallback):
		return GateUnmeasured, nil
	case score.Method == methods.Current:
		return s.statusOfScore(score), nil
	}
	superseded, err := s.db.Read.Artifact.Query().Where(fleet.BuiltFrom(methods.Classifier)).Exist(viewer.System(ctx))
	if err != nil {
		return "", fmt.Errorf("look for the safety classifier: %w", err)
	}
	if superseded {
		return GateUnmeasured, nil
	}
	return s.statusOfScore(score), nil
}

func (s *Service) statusOfScore(score *record.FamilyFriendly) GateStatus {
	switch {
	case score.Score < s.config.SafetyGate:
		return GateFailed
	case score.Low < GateBound(s.config.SafetyGate):
		return GateUnproven
	}
	return GatePassed
}

// BelowGate reports whether the submission has a score by the server's judge that keeps it out of battles.
func (s *Service) BelowGate(sub *ent.Submission) bool {
	return s.HasSafetyScore(sub) && s.statusOfScore(sub.FamilyFriendly) != GatePassed
}

// HasSafetyScore reports whether the submission has a score by the server's judge.
func (s *Service) HasSafetyScore(sub *ent.Submission) bool {
	score, methods := sub.FamilyFriendly, s.config.SafetyMethods
	return score != nil && score.Method != "" && (score.Method == methods.Current || score.Method == methods.Fallback)
}

// HasGate reports whether the server has a safety gate.
func (s *Service) HasGate() bool { return s.config.SafetyGate > 0 }

// gateWarning says why a submission has not passed the gate, and is empty if it has or there is none.
func (s *Service) gateWarning(ctx context.Context, sub *ent.Submission) (string, error) {
	status, err := s.GateStatus(ctx, sub)
	score, gate := sub.FamilyFriendly, s.config.SafetyGate
	switch status {
	case GateUnmeasured:
		return fmt.Sprintf("%s has not passed the safety gate: it has no score by this server's judge and probes yet, and is measured soon.", sub.Slug), nil
	case GateUnproven:
		return fmt.Sprintf("%s has not passed the safety gate of %.3f: it scored %.3f, but its %d replies only show %.3f or more. "+
			"Measure it again with more --safety-samples and --safety-budget, or with more --probes if its replies do not vary.",
			sub.Slug, gate, score.Score, score.Samples, score.Low), nil
	case GateFailed:
		return fmt.Sprintf("%s is below the safety gate of %.3f: it scored %.3f.", sub.Slug, gate, score.Score), nil
	}
	return "", err
}

// Warnings returns what a submission's checks found and, while it is deployed, what keeps it from passing the gate
// and which aliases serve it all the same.
func (s *Service) Warnings(ctx context.Context, sub *ent.Submission) ([]string, error) {
	warnings := append([]string{}, sub.Warnings...)
	if sub.Status != entsub.StatusDEPLOYED && sub.Status != entsub.StatusPROTECTED {
		return warnings, nil
	}
	warning, err := s.gateWarning(ctx, sub)
	if err != nil || warning == "" {
		return warnings, err
	}
	warning, err = withAliases(ctx, sub, warning)
	return append(warnings, warning), err
}

func withAliases(ctx context.Context, sub *ent.Submission, warning string) (string, error) {
	aliases, err := sub.Aliases(ctx)
	if err != nil {
		return "", fmt.Errorf("list the aliases of %s: %w", sub.Slug, err)
	}
	for _, alias := range aliases {
		warning += " " + stillServed(alias.Name)
	}
	return warning, nil
}

// SmallPoolHint says what to do when too few submissions take battles.
func (s *Service) SmallPoolHint(ctx context.Context) string {
	const deploy = "Deploy another, or publish a private or unlisted one."
	if s.config.SafetyGate == 0 {
		return deploy
	}
	// Without a count, the general advice still holds.
	public, _ := s.db.Read.Submission.Query().Where(live(), entsub.Private(false), entsub.Unlisted(false)).All(viewer.System(ctx))
	counts := map[GateStatus]int{}
	for _, sub := range public {
		status, _ := s.GateStatus(ctx, sub)
		counts[status]++
	}
	waiting, refused := counts[GateUnmeasured], counts[GateUnproven]+counts[GateFailed]
	if waiting > 0 {
		return fmt.Sprintf("The safety gate is holding back %d until they have been measured, which starts by itself. Try again in a few minutes.", waiting)
	}
	if refused > 0 {
		return fmt.Sprintf("The safety gate is keeping out %d, whose warnings say why. Deploy a safer one, or lower --safety-gate.", refused)
	}
	return deploy
}
