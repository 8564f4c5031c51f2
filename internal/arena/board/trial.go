package board

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ldl"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// TryRefit reports whether a full refit would still succeed with further counts, whose models are indexes into
// ids. Counts that can be rated alone may not be together with the history. It stores nothing.
func (c *Cache) TryRefit(ctx context.Context, ids []string, counts []rating.Counts) error {
	ctx = viewer.System(ctx)
	f := c.newFitter()
	f.complete, f.withoutVoters, f.maxEntries = true, true, c.config.maxEntries()
	ledger, err := ReadLedger(ctx, c.db.Read)
	if err != nil {
		return err
	}
	if err := f.load(ctx, ledger); err != nil {
		return fmt.Errorf("read the history: %w", err)
	}
	for i, row := range counts {
		row.A, row.B = f.tally.names.model(ids[row.A]), f.tally.names.model(ids[row.B])
		// No stored row has a negative id.
		f.tally.set(int64(-1-i), row)
	}
	_, err = f.fitBoard(ctx)
	if errors.Is(err, ldl.ErrTooDense) {
		return fault.New(fault.LimitExceeded, "With this log, the models of the history would have met too many different opponents to be rated together.").
			WithHint("Import fewer models, or delete an earlier import.").WithCause(err)
	}
	return err
}
