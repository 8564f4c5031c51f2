package board

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battleimport"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// topic is notified whenever the ledger changes in a way that moves ratings.
const topic = "ratings"

const ledgerID = 1

// ReadLedger returns the ledger, which is all zeros until something has been counted.
func ReadLedger(ctx context.Context, client *ent.Client) (*ent.Ledger, error) {
	l, err := client.Ledger.Get(ctx, ledgerID)
	if ent.IsNotFound(err) {
		return &ent.Ledger{}, nil
	}
	return l, err
}

// WriteLedger stores what ReadLedger returned in the same transaction, and has every process fit its board again.
func WriteLedger(ctx context.Context, tx *store.Tx, l *ent.Ledger) error {
	if l.ID == 0 {
		if err := tx.Ledger.Create().SetID(ledgerID).Exec(ctx); err != nil {
			return err
		}
	}
	update := tx.Ledger.Update().SetVersion(l.Version).SetSavedVersion(l.SavedVersion).SetRefitVersion(l.RefitVersion).
		SetGeneration(l.Generation).SetRated(l.Rated).SetUnrated(l.Unrated).SetNillableRefitAt(l.RefitAt)
	if l.RefitAt == nil {
		update.ClearRefitAt()
	}
	tx.Notify(topic)
	return update.Exec(ctx)
}

// Invalidate tells every process that counts have come or gone by another way than votes. A full refit is then owed.
func Invalidate(ctx context.Context, tx *store.Tx) error {
	l, err := ReadLedger(ctx, tx.Client)
	if err != nil {
		return err
	}
	l.Generation, l.RefitAt = l.Generation+1, nil
	return WriteLedger(ctx, tx, l)
}

// Counted matches the pair counts that ratings rest on: those of votes and of finished imports.
func Counted(ctx context.Context, client *ent.Client) (predicate.PairCount, error) {
	imports, err := client.BattleImport.Query().Where(battleimport.StatusEQ(battleimport.StatusDONE)).IDs(viewer.System(ctx))
	return paircount.ImportIDIn(append(imports, "")...), err
}
