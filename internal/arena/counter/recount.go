package counter

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/recount"
	"github.com/tiltyard/tiltyard/internal/arena/evidence"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/arena/retirement"
	"github.com/tiltyard/tiltyard/internal/store"
)

const (
	// subjectsPerBatch bounds the verdicts that one batch recounts, each of which may rest on thousands of battles.
	subjectsPerBatch = 10
	// recountTopic is notified when a recount has ended.
	recountTopic = "recounts"
)

// EnqueueRecount has the counter follow a voter, in the transaction that voids or restores them. A recount of
// that voter which is under way starts again.
func EnqueueRecount(ctx context.Context, tx *store.Tx, voterID string) error {
	if err := tx.Recount.Create().SetID(voterID).OnConflictColumns(recount.FieldID).UpdateLastSubjectID().Exec(ctx); err != nil {
		return fmt.Errorf("queue a recount: %w", err)
	}
	return nil
}

// AwaitRecount returns when no recount of the voter is left, and Await then covers it.
func (c *Counter) AwaitRecount(ctx context.Context, voterID string) error {
	ended, stop := c.db.Listen(recountTopic)
	defer stop()
	for {
		left, err := c.db.Read.Recount.Query().Where(recount.ID(voterID)).Exist(ctx)
		c.Request()
		if err != nil {
			return fmt.Errorf("wait for a recount: %w", err)
		}
		if !left {
			return nil
		}
		signal(c.hurry)
		select {
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// advanceRecount does the next part of the oldest recount. It works toward the voter's present state, so
// voiding and restoring in mid-recount needs no care.
func (b *batch) advanceRecount(ctx context.Context) error {
	job, err := b.tx.Recount.Query().Order(recount.ByCreatedAt()).First(ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	b.moreUpkeep = true
	v, err := b.tx.Voter.Get(ctx, job.ID)
	if err != nil {
		return err
	}
	subjects, err := evidence.Subjects(ctx, b.tx, v.ID, job.LastSubjectID, subjectsPerBatch)
	if err != nil {
		return err
	}
	if err := b.recountSubjects(ctx, subjects, v); err != nil {
		return err
	}
	moved, err := b.recountVotes(ctx, v)
	if err != nil {
		return err
	}
	if len(subjects) == subjectsPerBatch || moved == votesPerBatch {
		return nil
	}
	b.refit = true
	b.tx.Notify(recountTopic)
	if err := b.tx.Recount.DeleteOne(job).Exec(ctx); err != nil {
		return err
	}
	return b.experiments.Judge(ctx, b.tx)
}

func (b *batch) recountSubjects(ctx context.Context, subjects []string, v *ent.Voter) error {
	if len(subjects) == 0 {
		return nil
	}
	if err := experiment.Recount(ctx, b.tx, subjects, v); err != nil {
		return err
	}
	if err := retirement.Recount(ctx, b.tx, subjects, v); err != nil {
		return err
	}
	return b.tx.Recount.Update().Where(recount.ID(v.ID)).SetLastSubjectID(subjects[len(subjects)-1]).Exec(ctx)
}

// recountVotes moves some of the voter's counted votes between rated and void, and returns how many.
func (b *batch) recountVotes(ctx context.Context, v *ent.Voter) (int, error) {
	from, to := record.Voided, reasonFor(v)
	if to == record.Voided {
		from = ""
	}
	votes, err := b.tx.Battle.Query().Where(battle.VoterID(v.ID), counted(from)).Limit(votesPerBatch).All(ctx)
	if err != nil || len(votes) == 0 {
		return 0, err
	}
	ids := make([]string, len(votes))
	for i, vote := range votes {
		ids[i] = vote.ID
		b.changes = append(b.changes, change{vote, from, -1}, change{vote, to, 1})
	}
	return len(votes), b.tx.Battle.Update().Where(battle.IDIn(ids...)).SetUnratedReason(to).Exec(ctx)
}
