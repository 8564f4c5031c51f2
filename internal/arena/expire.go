package arena

import (
	"context"
	"errors"
	"fmt"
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
	// None waits on another's success: the end of text is a promise to voters.
	return errors.Join(s.closeOverdue(ctx, now), s.deleteOldText(ctx, now), s.deleteOldReplyText(ctx, now))
}

func (s *Service) closeOverdue(ctx context.Context, now time.Time) error {
	overdue := battle.And(battle.ClosedAtIsNil(), battle.StatusEQ(battle.StatusOPEN), battle.ExpiresAtLT(now))
	err := inBatches(ctx, s.db, func(ctx context.Context) ([]string, error) {
		return s.db.Read.Battle.Query().Where(overdue).Limit(rowsPerWrite).IDs(ctx)
	}, func(ctx context.Context, tx *store.Tx, ids []string) error {
		return tx.Battle.Update().Where(battle.IDIn(ids...), overdue).SetStatus(battle.StatusEXPIRED).SetClosedAt(now).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("close overdue battles: %w", err)
	}
	return nil
}

func (s *Service) deleteOldText(ctx context.Context, now time.Time) error {
	if s.config.KeepText == 0 {
		return nil
	}
	err := inBatches(ctx, s.db, func(ctx context.Context) ([]string, error) {
		return s.db.Read.BattleText.Query().Where(battletext.CreatedAtLT(now.Add(-s.config.KeepText))).Limit(rowsPerWrite).IDs(ctx)
	}, func(ctx context.Context, tx *store.Tx, ids []string) error {
		if _, err := tx.BattleText.Delete().Where(battletext.IDIn(ids...)).Exec(ctx); err != nil {
			return err
		}
		// The hash is one of the text.
		return tx.Battle.Update().Where(battle.IDIn(ids...), battle.IdempotencyKeyNotNil()).ClearIdempotencyKey().ClearIdempotencyHash().Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("delete old battle text: %w", err)
	}
	return nil
}

// inBatches changes the rows that find returns, which must then no longer match, until there are none.
// find must build its query anew each time: an ent query keeps the columns that IDs adds to it.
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
