package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battleimport"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/ratingsnapshot"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	"github.com/tiltyard/tiltyard/ent/storedrating"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/votercount"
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
	rows, err := s.db.Read.BattleImport.Query().Where(battleimport.StatusEQ(battleimport.StatusDONE)).Order(ent.Desc(battleimport.FieldID)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("list imports: %w", err)
	}
	return rows, nil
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

	history, err := board.DoneImports(ctx, s.db.Read)
	if err != nil {
		return err
	}
	if !slices.Contains(history, id) {
		return fault.New(fault.NotFound, "There is no import %.80q.", id).At("battleImport")
	}
	records, err := s.importedRecords(ctx, id)
	if err != nil {
		return fmt.Errorf("add up an import: %w", err)
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := requireHistory(ctx, tx, history); err != nil {
			return err
		}
		if err := tx.BattleImport.UpdateOneID(id).SetStatus(battleimport.StatusREMOVING).SetTouchedAt(time.Now()).Exec(ctx); err != nil {
			return err
		}
		for id, r := range records {
			if err := addRecord(ctx, tx, id, r, -1); err != nil {
				return err
			}
		}
		return board.Invalidate(ctx, tx)
	})
	if err != nil {
		return fmt.Errorf("withdraw an import: %w", err)
	}
	return errors.Join(s.purge(context.WithoutCancel(ctx), id), s.refit(ctx))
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

// DeleteAbandoned deletes what a server that stopped in an import has left behind.
func (s *Service) DeleteAbandoned(ctx context.Context) error {
	// Looking first keeps the lock from turning away an import for nothing.
	left, err := s.db.Read.BattleImport.Query().Where(battleimport.StatusNEQ(battleimport.StatusDONE)).Exist(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("look for unfinished imports: %w", err)
	}
	if !left || !s.importing.TryLock() {
		return nil
	}
	defer s.importing.Unlock()
	return s.deleteAbandoned(ctx)
}

// deleteAbandoned is for the holder of the importing lock, who knows that nothing in this process is importing.
func (s *Service) deleteAbandoned(ctx context.Context) error {
	left := s.db.Read.BattleImport.Query().Where(battleimport.StatusNEQ(battleimport.StatusDONE))
	if s.db.Shared() {
		left.Where(battleimport.TouchedAtLT(time.Now().Add(-abandonedAfter)))
	}
	ids, err := left.IDs(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("list unfinished imports: %w", err)
	}
	for _, id := range ids {
		if err := s.purge(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// purge deletes an import that is not DONE. No other can begin until its row has gone, which it does last.
func (s *Service) purge(ctx context.Context, id string) error {
	p := &purger{id: id}
	for !p.done {
		if err := s.db.Write(viewer.System(ctx), p.deleteSome); err != nil {
			return fmt.Errorf("delete the rows of import %s: %w", id, err)
		}
	}
	return nil
}

// A purger deletes one import, a few rows to a transaction.
type purger struct {
	id string
	// No index leads to an import's counts, so each search goes on after the last id that was deleted.
	lastPairCount, lastVoterCount   int64
	pairCountsGone, voterCountsGone bool
	done                            bool
}

func (p *purger) deleteSome(ctx context.Context, tx *store.Tx) error {
	unfinished := battleimport.And(battleimport.ID(p.id), battleimport.StatusNEQ(battleimport.StatusDONE))
	n, err := tx.BattleImport.Update().Where(unfinished).SetStatus(battleimport.StatusREMOVING).SetTouchedAt(time.Now()).Save(ctx)
	switch {
	case err != nil:
		return err
	case n == 0:
		p.done = true
		return nil
	case !p.voterCountsGone:
		return p.deleteVoterCounts(ctx, tx)
	case !p.pairCountsGone:
		return p.deletePairCounts(ctx, tx)
	}
	more, err := deleteUnusedNames(ctx, tx)
	if err != nil || more {
		return err
	}
	_, err = tx.BattleImport.Delete().Where(unfinished).Exec(ctx)
	return err
}

func (p *purger) deleteVoterCounts(ctx context.Context, tx *store.Tx) error {
	ids, err := tx.VoterCount.Query().Where(votercount.ImportID(p.id), votercount.IDGT(p.lastVoterCount)).Order(votercount.ByID()).Limit(rowsPerWrite).IDs(ctx)
	p.voterCountsGone = len(ids) == 0
	if err != nil || p.voterCountsGone {
		return err
	}
	p.lastVoterCount = slices.Max(ids)
	_, err = tx.VoterCount.Delete().Where(votercount.IDIn(ids...)).Exec(ctx)
	return err
}

func (p *purger) deletePairCounts(ctx context.Context, tx *store.Tx) error {
	ids, err := tx.PairCount.Query().Where(paircount.ImportID(p.id), paircount.IDGT(p.lastPairCount)).Order(paircount.ByID()).Limit(rowsPerWrite).IDs(ctx)
	p.pairCountsGone = len(ids) == 0
	if err != nil || p.pairCountsGone {
		return err
	}
	p.lastPairCount = slices.Max(ids)
	_, err = tx.PairCount.Delete().Where(paircount.IDIn(ids...)).Exec(ctx)
	return err
}

func deleteUnusedNames(ctx context.Context, tx *store.Tx) (more bool, err error) {
	ids, err := tx.Submission.Query().Where(entsub.KindEQ(entsub.KindIMPORTED), entsub.Or(entsub.Private(true), entsub.NumBattles(0))).Limit(namesPerWrite).IDs(ctx)
	if err != nil {
		return false, err
	}
	for _, rows := range []interface {
		Exec(context.Context) (int, error)
	}{
		tx.StatusChange.Delete().Where(statuschange.SubmissionIDIn(ids...)),
		tx.RatingSnapshot.Delete().Where(ratingsnapshot.SubmissionIDIn(ids...)),
		tx.StoredRating.Delete().Where(storedrating.IDIn(ids...)),
		tx.Submission.Delete().Where(entsub.IDIn(ids...)),
	} {
		if _, err := rows.Exec(ctx); err != nil {
			return false, err
		}
	}
	return len(ids) > 0, nil
}
