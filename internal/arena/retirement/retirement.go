// Package retirement gathers the evidence that a submission is weak, and takes out of battles those that are
// weak, over their budget or beyond the pool's capacity. Submissions that fail to answer are not its concern.
package retirement

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Service retires submissions. All its state is in the database, and changes under the write lock.
type Service struct {
	db          *store.DB
	submissions *submission.Service
	rules       Rules
	minBattles  int
}

// New returns a Service. A rating is settled after minBattles.
func New(db *store.DB, submissions *submission.Service, rules Rules, minBattles int) *Service {
	return &Service{db: db, submissions: submissions, rules: rules, minBattles: minBattles}
}

// Retire retires the submissions that are due by these ratings.
func (s *Service) Retire(ctx context.Context, ratings *board.Board) error {
	// Looking first spares the write lock. Only the plan inside the transaction counts.
	plan, err := s.plan(viewer.System(ctx), s.db.Read, ratings)
	if err != nil {
		return fmt.Errorf("plan retirements: %w", err)
	}
	if len(plan) == 0 {
		return nil
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		plan, err := s.plan(ctx, tx.Client, ratings)
		if err != nil {
			return err
		}
		for _, d := range plan {
			if err := d.carryOut(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("retire submissions: %w", err)
	}
	return nil
}

func (d decision) carryOut(ctx context.Context, tx *store.Tx) error {
	if _, err := submission.Retire(ctx, tx, d.id, d.cause); err != nil {
		return err
	}
	if err := tx.Submission.Update().Where(entsub.ID(d.id)).SetRetirement(&d.figures).Exec(ctx); err != nil {
		return err
	}
	return closeEvidence(ctx, tx, d.id)
}

// plan is empty during a recount, when the counts still hold some of a void voter's votes.
func (s *Service) plan(ctx context.Context, client *ent.Client, ratings *board.Board) ([]decision, error) {
	recounting, err := client.Recount.Query().Exist(ctx)
	if err != nil || recounting {
		return nil, err
	}
	pool, err := s.candidates(ctx, client, ratings)
	if err != nil {
		return nil, err
	}
	today := 0
	if slices.ContainsFunc(pool, func(c candidate) bool { return c.figures.Evidence >= rating.RetireAt }) {
		today, err = client.StatusChange.Query().Where(
			statuschange.ReasonEQ(statuschange.ReasonUnderperforming), statuschange.CreatedAtGT(time.Now().Add(-24*time.Hour)),
		).Count(ctx)
		if err != nil {
			return nil, err
		}
	}
	return s.rules.plan(pool, s.minBattles, today), nil
}

func (s *Service) candidates(ctx context.Context, client *ent.Client, ratings *board.Board) ([]candidate, error) {
	subs, err := client.Submission.Query().Where(s.submissions.TakesBattles()).WithAliases().
		Select(entsub.FieldStatus, entsub.FieldNumBattles, entsub.FieldRetirement).All(ctx)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(subs))
	for i, sub := range subs {
		ids[i] = sub.ID
	}
	weaknesses, err := readWeaknesses(ctx, client, ids)
	if err != nil {
		return nil, err
	}

	pool := make([]candidate, len(subs))
	for i, sub := range subs {
		w := weaknesses[sub.ID]
		c := candidate{
			id: sub.ID, spared: sub.Status == entsub.StatusPROTECTED || len(sub.Edges.Aliases) > 0, sinceReturn: sub.NumBattles,
			figures: record.Retirement{
				At: time.Now().UTC(), Battles: sub.NumBattles, Evidence: w.Evidence.Evidence(), NumVoters: &w.NumVoters, PoolSize: len(subs),
			},
		}
		if sub.Retirement != nil {
			c.sinceReturn -= sub.Retirement.Battles
		}
		if row := ratings.Row(sub.ID, false); row != nil {
			c.figures.Rating, c.figures.Bar = &row.Rating.Value, ratings.Bar(row.Group)
		}
		pool[i] = c
	}
	return pool, nil
}
