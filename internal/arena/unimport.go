package arena

import (
	"context"
	"errors"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battleimport"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/ratingsnapshot"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	"github.com/tiltyard/tiltyard/ent/storedrating"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// abandonedAfter is far longer than any one write of an import takes.
const abandonedAfter = time.Minute

// Imports lists the finished imports, newest first. It is for admins.
func (s *Service) Imports(ctx context.Context) ([]*ent.BattleImport, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	return s.db.Read.BattleImport.Query().Where(battleimport.StatusEQ(battleimport.StatusDONE)).Order(ent.Desc(battleimport.FieldID)).All(ctx)
}

// DeleteImport takes a log out of the history, with the names that no other has. It is for admins.
func (s *Service) DeleteImport(ctx context.Context, id string) error {
	if err := viewer.Require(ctx); err != nil {
		return err
	}
	if !s.importing.TryLock() {
		return errImporting()
	}
	defer s.importing.Unlock()

	done := battleimport.And(battleimport.ID(id), battleimport.StatusEQ(battleimport.StatusDONE))
	errMissing := fault.New(fault.NotFound, "There is no import %.80q.", id).At("battleImport")
	found, err := s.db.Read.BattleImport.Query().Where(done).Exist(ctx)
	if err != nil {
		return err
	}
	if !found {
		return errMissing
	}
	records, err := s.importedRecords(ctx, id)
	if err != nil {
		return err
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := requireNoImport(ctx, tx); err != nil {
			return err
		}
		n, err := tx.BattleImport.Update().Where(done).SetStatus(battleimport.StatusREMOVING).SetTouchedAt(time.Now()).Save(ctx)
		if err == nil && n == 0 {
			return errMissing
		}
		for id, r := range records {
			if err == nil {
				err = addRecord(ctx, tx, id, r, -1)
			}
		}
		if err != nil {
			return err
		}
		return board.Invalidate(ctx, tx)
	})
	if err != nil {
		return err
	}
	return errors.Join(s.purge(context.WithoutCancel(ctx), id), s.showImports(ctx))
}

// importedRecords returns what an import has added to each submission's counters.
func (s *Service) importedRecords(ctx context.Context, importID string) (map[string]rating.Record, error) {
	records := map[string]rating.Record{}
	for after := int64(0); ; {
		counts, err := s.db.Read.PairCount.Query().Where(paircount.ImportID(importID), paircount.IDGT(after)).Order(paircount.ByID()).Limit(10 * rowsPerWrite).All(ctx)
		if err != nil || len(counts) == 0 {
			return records, err
		}
		for _, c := range counts {
			records[c.AID] = records[c.AID].Plus(rating.Record{Wins: c.AWins, Losses: c.BWins, Ties: c.Ties})
			records[c.BID] = records[c.BID].Plus(rating.Record{Wins: c.BWins, Losses: c.AWins, Ties: c.Ties})
			after = c.ID
		}
	}
}

// TidyImports deletes what a server that stopped in an import has left behind.
func (s *Service) TidyImports(ctx context.Context) error {
	// Looking first keeps the lock from turning away an import for nothing.
	left, err := s.db.Read.BattleImport.Query().Where(battleimport.StatusNEQ(battleimport.StatusDONE)).Exist(viewer.System(ctx))
	if !left || !s.importing.TryLock() {
		return err
	}
	defer s.importing.Unlock()
	return s.tidyImports(ctx)
}

// tidyImports is for the holder of the importing lock, who knows that nothing in this process is importing.
func (s *Service) tidyImports(ctx context.Context) error {
	left := s.db.Read.BattleImport.Query().Where(battleimport.StatusNEQ(battleimport.StatusDONE))
	if s.db.Shared() {
		left.Where(battleimport.TouchedAtLT(time.Now().Add(-abandonedAfter)))
	}
	ids, err := left.IDs(viewer.System(ctx))
	for _, id := range ids {
		err = errors.Join(err, s.purge(ctx, id))
	}
	return err
}

// purge deletes an import that is not DONE. No other can begin until its row has gone, which it does last.
func (s *Service) purge(ctx context.Context, id string) error {
	ctx = viewer.System(ctx)
	unfinished := battleimport.And(battleimport.ID(id), battleimport.StatusNEQ(battleimport.StatusDONE))
	var after int64
	for gone := false; !gone; {
		err := s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			n, err := tx.BattleImport.Update().Where(unfinished).SetStatus(battleimport.StatusREMOVING).SetTouchedAt(time.Now()).Save(ctx)
			if gone = n == 0; err != nil || gone {
				return err
			}
			counts, err := tx.PairCount.Query().Where(paircount.ImportID(id), paircount.IDGT(after)).Order(paircount.ByID()).Limit(rowsPerWrite).IDs(ctx)
			if len(counts) > 0 {
				after = counts[len(counts)-1]
				_, err = tx.PairCount.Delete().Where(paircount.IDIn(counts...)).Exec(ctx)
				return err
			}
			if err != nil {
				return err
			}
			if more, err := deleteUnusedNames(ctx, tx); err != nil || more {
				return err
			}
			_, err = tx.BattleImport.Delete().Where(unfinished).Exec(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func deleteUnusedNames(ctx context.Context, tx *store.Tx) (more bool, err error) {
	ids, err := tx.Submission.Query().Where(entsub.KindEQ(entsub.KindIMPORTED), entsub.Or(entsub.Private(true), entsub.NumBattles(0))).Limit(namesPerWrite).IDs(ctx)
	for _, rows := range []interface {
		Exec(context.Context) (int, error)
	}{
		tx.StatusChange.Delete().Where(statuschange.SubmissionIDIn(ids...)),
		tx.RatingSnapshot.Delete().Where(ratingsnapshot.SubmissionIDIn(ids...)),
		tx.StoredRating.Delete().Where(storedrating.IDIn(ids...)),
		tx.Submission.Delete().Where(entsub.IDIn(ids...)),
	} {
		if err == nil {
			_, err = rows.Exec(ctx)
		}
	}
	return len(ids) > 0, err
}
