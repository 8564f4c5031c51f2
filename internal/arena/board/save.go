package board

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/storedrating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// snapshotGrowth is the rise in battles that earns a point of history, so that a newcomer's has many and a veteran's few.
const snapshotGrowth = 1.05

// errOvertaken ends a save whose board has been outdated by another refit or an import.
var errOvertaken = errors.New("board: a newer generation has begun")

// Save stores the ratings that votes have moved, with their history.
func (c *Cache) Save(ctx context.Context) error {
	b, err := c.Last(ctx)
	if err != nil {
		return err
	}
	ledger, err := ReadLedger(ctx, c.db.Read)
	if err != nil || ledger.SavedVersion >= b.version {
		return err
	}
	return b.save(ctx, c.db, func(*ent.Ledger) {})
}

// RefitIfDue rates all of history again if that is owed, or if votes have come and the last time is long ago.
func (c *Cache) RefitIfDue(ctx context.Context) error {
	ledger, err := ReadLedger(ctx, c.db.Read)
	if err != nil {
		return err
	}
	if ledger.RefitAt != nil && time.Since(*ledger.RefitAt) < c.config.RefitEvery {
		b, err := c.Last(ctx)
		if err != nil || !b.plain.fit.NeedsFullFit || b.generation != ledger.Generation {
			return err
		}
	}
	if ledger.RefitAt != nil && ledger.Version == ledger.RefitVersion {
		return nil
	}

	f := c.newFitter()
	f.complete = true
	b, err := f.next(viewer.System(ctx), true)
	if err != nil {
		return fmt.Errorf("refit all ratings: %w", err)
	}
	return b.save(ctx, c.db, func(l *ent.Ledger) {
		l.Generation, l.RefitVersion, l.RefitAt = l.Generation+1, b.version, new(time.Now())
	})
}

// save stores the board, unless a newer generation has made that pointless.
func (b *Board) save(ctx context.Context, db *store.DB, finish func(*ent.Ledger)) error {
	err := b.write(ctx, db, finish)
	if err != nil && !errors.Is(err, errOvertaken) {
		return fmt.Errorf("store ratings: %w", err)
	}
	return nil
}

// write uses short transactions, so that votes pass in between.
func (b *Board) write(ctx context.Context, db *store.DB, finish func(*ent.Ledger)) error {
	oldest := map[int]string{}
	for _, row := range b.plain.rows {
		if id, ok := oldest[row.Group]; !ok || row.ID < id {
			oldest[row.Group] = row.ID
		}
	}
	write := func(fn func(context.Context, *store.Tx, *ent.Ledger) error) error {
		return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			ledger, err := ReadLedger(ctx, tx.Client)
			if err != nil {
				return err
			}
			if ledger.Generation != b.generation {
				return errOvertaken
			}
			return fn(ctx, tx, ledger)
		})
	}

	for ids := range slices.Chunk(b.fitted, idsPerQuery) {
		err := write(func(ctx context.Context, tx *store.Tx, _ *ent.Ledger) error { return b.saveRows(ctx, tx, ids, oldest) })
		if err != nil {
			return err
		}
	}
	return write(func(ctx context.Context, tx *store.Tx, ledger *ent.Ledger) error {
		for ids := range slices.Chunk(b.unrated, idsPerQuery) {
			if _, err := tx.StoredRating.Delete().Where(storedrating.IDIn(ids...)).Exec(ctx); err != nil {
				return err
			}
		}
		ledger.SavedVersion = b.version
		finish(ledger)
		return WriteLedger(ctx, tx, ledger)
	})
}

func (b *Board) saveRows(ctx context.Context, tx *store.Tx, ids []string, oldest map[int]string) error {
	rows, err := tx.StoredRating.Query().Where(storedrating.IDIn(ids...)).All(ctx)
	if err != nil {
		return err
	}
	stored, now := byID(rows), time.Now()
	var ratings []*ent.StoredRatingCreate
	var snapshots []*ent.RatingSnapshotCreate
	for _, id := range ids {
		row := b.Row(id, false)
		adjusted := cmp.Or(b.Row(id, true), row)
		create := tx.StoredRating.Create().SetID(id).SetGroupID(oldest[row.Group]).
			SetValue(row.Rating.Value).SetStandardError(row.independentError).SetClusteredError(row.Rating.StandardError).
			SetAdjustedValue(adjusted.Rating.Value).SetAdjustedError(adjusted.independentError).SetAdjustedClusteredError(adjusted.Rating.StandardError).
			SetNumVoters(row.Rating.NumVoters).SetNumUnattributed(row.Rating.NumUnattributed).
			SetWins(row.Record.Wins).SetLosses(row.Record.Losses).SetTies(row.Record.Ties)
		ratings = append(ratings, create)

		battles := row.Record.Battles()
		if old := stored[id]; old != nil && !b.config.snapshotDue(old, battles, now) {
			create.SetSnapshotBattles(old.SnapshotBattles).SetSnapshotAt(old.SnapshotAt)
			continue
		}
		create.SetSnapshotBattles(battles).SetSnapshotAt(now)
		snapshots = append(snapshots, tx.RatingSnapshot.Create().SetSubmissionID(id).SetBattles(battles).
			SetValue(row.Rating.Value).SetStandardError(row.Rating.StandardError).
			SetNumVoters(row.Rating.NumVoters).SetNumUnattributed(row.Rating.NumUnattributed))
	}
	if err := tx.StoredRating.CreateBulk(ratings...).OnConflictColumns(storedrating.FieldID).UpdateNewValues().Exec(ctx); err != nil {
		return err
	}
	return tx.RatingSnapshot.CreateBulk(snapshots...).Exec(ctx)
}

// snapshotDue also holds once votes have been taken out, which may have moved the rating by any amount.
func (c Config) snapshotDue(old *ent.StoredRating, battles int, now time.Time) bool {
	return float64(battles) >= snapshotGrowth*float64(old.SnapshotBattles) || battles < old.Wins+old.Losses+old.Ties ||
		battles != old.SnapshotBattles && now.Sub(old.SnapshotAt) >= c.SnapshotEvery
}
