package counter

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/store"
)

const (
	backfillID = 1
	// backfillPerBatch is larger than votesPerBatch, since the backfill writes one table.
	backfillPerBatch = 2000
)

// advanceBackfill attributes the next votes of format 1, which kept no counts by voter. It walks the battles in the
// order of their ids. Until it has passed a battle, counting and recounting leave that battle's voter to it.
func (b *batch) advanceBackfill(ctx context.Context) (err error) {
	b.backfill, err = b.tx.Backfill.Get(ctx, backfillID)
	if ent.IsNotFound(err) {
		b.backfill, err = beginBackfill(ctx, b.tx)
	}
	if err != nil || b.backfill.Done {
		return err
	}

	// Picking the ids first keeps the database from choosing another index, and sorting all battles for each batch.
	ids, err := b.tx.Battle.Query().Where(battle.IDGT(b.backfill.LastBattleID)).Order(battle.ByID()).Limit(backfillPerBatch).IDs(ctx)
	if err != nil {
		return err
	}
	votes, err := b.tx.Battle.Query().Where(battle.IDIn(ids...), counted("")).All(ctx)
	if err != nil {
		return err
	}
	if len(ids) > 0 {
		b.backfill.LastBattleID = ids[len(ids)-1]
	}
	for _, vote := range votes {
		if vote.VoterID != "" {
			b.attributed = append(b.attributed, b.boardVote(vote))
		}
	}
	b.backfill.Done = len(ids) < backfillPerBatch
	b.moreUpkeep = !b.backfill.Done
	b.refit = b.backfill.Done && b.backfill.LastBattleID != ""
	return b.tx.Backfill.Update().SetLastBattleID(b.backfill.LastBattleID).SetDone(b.backfill.Done).Exec(ctx)
}

func beginBackfill(ctx context.Context, tx *store.Tx) (*ent.Backfill, error) {
	if err := experiment.Backfill(ctx, tx); err != nil {
		return nil, err
	}
	return tx.Backfill.Create().SetID(backfillID).Save(ctx)
}
