package experiment

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ABTestInput asks for an A/B test.
type ABTestInput struct {
	A, B            string
	MaxBattles      *int
	MaxDays         *float64
	BattlesPerVoter *int
}

// abTestFields has an A/B test's names for the fields of an experiment.
var abTestFields = map[string]string{"incumbent": "a", "challengers.0": "b", "experiment": "abTest"}

// ABTests finds the experiments that are A/B tests: voters decide them, and they have one challenger.
func (s *Service) ABTests() *ent.ABTestQuery {
	return s.db.Read.ABTest.Query().Where(live(), entabtest.NumChallengers(1))
}

// CreateABTest is Create with a as the incumbent and b as the challenger.
func (s *Service) CreateABTest(ctx context.Context, in ABTestInput) (*ent.ABTest, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	return asABTest(s.Create(ctx, Design{
		Incumbent: in.A, Challengers: []string{in.B}, MaxBattles: in.MaxBattles, MaxDays: in.MaxDays, BattlesPerVoter: in.BattlesPerVoter,
	}))
}

// CancelABTest is Cancel for admins.
func (s *Service) CancelABTest(ctx context.Context, id string) (*ent.ABTest, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	return asABTest(s.Cancel(ctx, id))
}

func asABTest(e *Experiment, err error) (*ent.ABTest, error) {
	if err == nil {
		return e.ABTest, nil
	}
	return nil, fault.Map(err, func(f *fault.Error) *fault.Error {
		if field, renamed := abTestFields[f.Field]; renamed {
			return f.At(field)
		}
		return f
	})
}
