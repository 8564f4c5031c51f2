package arena

import (
	"context"
	"time"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// rowsPerWrite keeps the transactions of upkeep short, so that votes pass in between.
const rowsPerWrite = 500

// Expire closes the battles that got no vote in time, and deletes the text that has been kept long enough.
func (s *Service) Expire(ctx context.Context) error {
	ctx, now := viewer.System(ctx), time.Now()
	overdue := s.db.Read.Battle.Query().Where(battle.ClosedAtIsNil(), battle.ExpiresAtLT(now)).Limit(rowsPerWrite)
	err := inBatches(ctx, s.db, overdue.IDs, func(ctx context.Context, tx *store.Tx, ids []string) error {
		return tx.Battle.Update().Where(battle.IDIn(ids...), battle.StatusEQ(battle.StatusOPEN)).SetStatus(battle.StatusEXPIRED).SetClosedAt(now).Exec(ctx)
	})
	if err != nil || s.config.KeepText == 0 {
		return err
	}
	old := s.db.Read.BattleText.Query().Where(battletext.CreatedAtLT(now.Add(-s.config.KeepText))).Limit(rowsPerWrite)
	return inBatches(ctx, s.db, old.IDs, func(ctx context.Context, tx *store.Tx, ids []string) error {
		if _, err := tx.BattleText.Delete().Where(battletext.IDIn(ids...)).Exec(ctx); err != nil {
			return err
		}
		// The hash is one of the text.
		return tx.Battle.Update().Where(battle.IDIn(ids...), battle.IdempotencyKeyNotNil()).ClearIdempotencyKey().ClearIdempotencyHash().Exec(ctx)
	})
}

// inBatches changes the rows that find returns, which must then no longer match, until there are none.
func inBatches[ID any](
	ctx context.Context, db *store.DB, find func(context.Context) ([]ID, error), change func(context.Context, *store.Tx, []ID) error,
) error {
	for {
		ids, err := find(ctx)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return change(ctx, tx, ids) }); err != nil {
			return err
		}
	}
}
