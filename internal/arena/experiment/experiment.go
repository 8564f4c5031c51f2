// Package experiment runs experiments, in which challengers meet an incumbent until one is shown to be better. An A/B
// test is an experiment with one challenger, and the row of any experiment is an ent.ABTest, the name that was released.
//
// Voters decide an experiment, or a judge does. This package draws the voters' battles. Those of a judge are played
// by package compare, which hands in their results. All else is the same for both.
package experiment

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Config says how experiments run.
type Config struct {
	// Share is the part of all battles that the running experiments divide among them. The pool learns from what is left.
	Share float64
	// AtOnce is how many experiments take live battles together.
	AtOnce int
	// MaxBattles and MaxDays are the caps of an experiment that names none. MaxBattles is that of one challenger.
	MaxBattles int
	MaxDays    float64
	// MaxUnfinished is how many experiments a developer may have under way. Admins have no such cap.
	MaxUnfinished int
}

// Service runs experiments. Any goroutine may use it: all its state is in the database, and changes under the write lock.
type Service struct {
	db          *store.DB
	submissions *submission.Service
	rest        health.Rest
	config      Config
}

// New returns a Service.
func New(db *store.DB, submissions *submission.Service, rest health.Rest, config Config) *Service {
	return &Service{db: db, submissions: submissions, rest: rest, config: config}
}

func running() predicate.ABTest { return entabtest.StatusEQ(entabtest.StatusRUNNING) }

// Unfinished matches the experiments that have not ended.
func Unfinished() predicate.ABTest {
	return entabtest.StatusIn(entabtest.StatusQUEUED, entabtest.StatusPREPARING, entabtest.StatusRUNNING)
}

// live matches the experiments that voters decide.
func live() predicate.ABTest { return entabtest.ComparisonIDIsNil() }

func isLive(row *ent.ABTest) bool { return row.ComparisonID == "" }

// Cancel ends an experiment without a winner. It is for admins, and for whoever made it.
func (s *Service) Cancel(ctx context.Context, id string) (*Experiment, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	e, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if !viewer.From(ctx).Owns(e.DeveloperID) {
		return nil, fault.New(fault.Forbidden, "Somebody else has made this experiment.").WithHint("Ask an admin to cancel it.").At("experiment")
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		st, err := loadOne(ctx, tx, entabtest.ID(id))
		switch {
		case err != nil || st.Status == entabtest.StatusCANCELED:
			return err
		case st.FinishedAt != nil:
			return fault.New(fault.InvalidState, "It has already ended as %s.", st.Status).At("experiment")
		}
		if err := st.end(ctx, entabtest.StatusCANCELED, fmt.Sprintf("Canceled by %s.", viewer.From(ctx).UID)); err != nil {
			return err
		}
		return s.advanceAll(ctx, tx)
	})
	if err != nil {
		return nil, fmt.Errorf("cancel an experiment: %w", err)
	}
	return s.Get(ctx, id)
}
