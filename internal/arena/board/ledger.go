package board

import (
	"context"
	"fmt"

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
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return l, nil
}

// WriteLedger stores what ReadLedger returned in the same transaction, and has every process fit its board again.
func WriteLedger(ctx context.Context, tx *store.Tx, l *ent.Ledger) error {
	if l.ID == 0 {
		if err := tx.Ledger.Create().SetID(ledgerID).Exec(ctx); err != nil {
			return fmt.Errorf("create the ledger: %w", err)
		}
	}
	update := tx.Ledger.Update().SetVersion(l.Version).SetSavedVersion(l.SavedVersion).SetRefitVersion(l.RefitVersion).
		SetGeneration(l.Generation).SetRated(l.Rated).SetUnrated(l.Unrated).SetNillableRefitAt(l.RefitAt)
	if l.RefitAt == nil {
		update.ClearRefitAt()
	}
	tx.Notify(topic)
	if err := update.Exec(ctx); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

// Invalidate tells every process that counts have come or gone by another way than new votes. A full refit is then owed.
func Invalidate(ctx context.Context, tx *store.Tx) error {
	l, err := ReadLedger(ctx, tx.Client)
	if err != nil {
		return err
	}
	l.Generation, l.RefitAt = l.Generation+1, nil
	return WriteLedger(ctx, tx, l)
}

// DoneImports returns the ids of the imports that ratings rest on, in order.
func DoneImports(ctx context.Context, client *ent.Client) ([]string, error) {
	ids, err := client.BattleImport.Query().Where(battleimport.StatusEQ(battleimport.StatusDONE)).Order(battleimport.ByID()).IDs(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("list imports: %w", err)
	}
	return ids, nil
}

// counted matches the counts of votes and of the given imports.
func counted(imports []string) predicate.PairCount {
	return paircount.ImportIDIn(append([]string{""}, imports...)...)
}
