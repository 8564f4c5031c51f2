package board

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/storedrating"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

const (
	// quickCounts is the most counts of a fit that takes a few thousandths of a second.
	quickCounts = 3000
	// restFactor is how many times its own duration a large fit waits before it runs again.
	restFactor = 4
	// allExactUpTo is the most submissions among which every difference is made exact.
	allExactUpTo = 1000
)

// A fitter makes one board after another, and reads only what has changed in between. One goroutine uses it.
type fitter struct {
	db           *store.DB
	config       Config
	takesBattles predicate.Submission
	// always keeps the tally complete, however many submissions there are.
	always bool

	roster *roster
	tally  *tally
	stored map[string]*ent.StoredRating
	ledger *ent.Ledger

	last *Board
	// The adjusted fit reads every length bucket. Where that is slow it lags, until adjustAt.
	lagging  bool
	adjustAt time.Time
}

// next returns the board as the tables have it, which is the last one if nothing has changed.
// The context must see every row.
func (f *fitter) next(ctx context.Context, submissionsChanged bool) (*Board, error) {
	if submissionsChanged {
		f.roster = nil
	}
	ledger, err := ReadLedger(ctx, f.db.Read)
	if err != nil {
		return nil, err
	}
	if f.last != nil && f.roster == f.last.roster && ledger.Version == f.last.version && ledger.Generation == f.last.generation &&
		(!f.lagging || time.Now().Before(f.adjustAt)) {
		return f.last, nil
	}
	if err := f.load(ctx, ledger); err != nil {
		return nil, err
	}

	b := &Board{config: f.config, roster: f.roster, version: ledger.Version, generation: ledger.Generation, quick: len(f.tally.pairs) <= quickCounts}
	if b.plain, err = f.fit(ctx, f.tally.pairs, f.plainOptions()); err != nil {
		return nil, err
	}
	b.findBars()
	for _, row := range b.plain.rows {
		if f.tally.isFree(row.ID) {
			b.fitted = append(b.fitted, row.ID)
		}
	}

	if f.lagging = len(f.tally.cells) > quickCounts && time.Now().Before(f.adjustAt); f.lagging {
		b.adjusted = f.last.adjusted
	} else {
		start := time.Now()
		if b.adjusted, err = f.fit(ctx, f.tally.cells, f.adjustedOptions(b.plain)); err != nil {
			return nil, err
		}
		f.adjustAt = time.Now().Add(restFactor * restFactor * time.Since(start))
	}
	f.last = b
	return b, nil
}

func (f *fitter) load(ctx context.Context, ledger *ent.Ledger) (err error) {
	if f.ledger == nil || f.ledger.Generation != ledger.Generation {
		f.roster, f.tally, f.stored, f.adjustAt = nil, nil, nil, time.Time{}
	}
	if f.roster == nil {
		if f.roster, err = loadRoster(ctx, f.db.Read, f.takesBattles, f.config); err != nil {
			return err
		}
	}
	if complete := f.always || f.roster.rated <= f.config.FullFitUpTo; f.tally == nil || complete != (f.tally.free == nil) {
		t, err := newTally(ctx, f.db, ledger, complete)
		if err != nil {
			return err
		}
		f.tally = t
	}
	if err := f.tally.follow(ctx, ledger.Version, f.roster.live); err != nil {
		return err
	}
	if f.stored == nil || f.ledger.SavedVersion != ledger.SavedVersion {
		if err := f.loadStored(ctx); err != nil {
			return err
		}
	}
	f.ledger = ledger
	return nil
}

// loadStored reads all ratings once, and after that those that a save may have changed.
func (f *fitter) loadStored(ctx context.Context) error {
	if f.stored == nil || f.tally.free == nil {
		rows, err := f.db.Read.StoredRating.Query().All(ctx)
		if err == nil {
			f.stored = byID(rows)
		}
		return err
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(f.tally.free)), idsPerQuery) {
		rows, err := f.db.Read.StoredRating.Query().Where(storedrating.IDIn(some...)).All(ctx)
		if err != nil {
			return err
		}
		maps.Copy(f.stored, byID(rows))
	}
	return nil
}

func byID(rows []*ent.StoredRating) map[string]*ent.StoredRating {
	m := make(map[string]*ent.StoredRating, len(rows))
	for _, row := range rows {
		m[row.ID] = row
	}
	return m
}

func (f *fitter) fit(ctx context.Context, counts []rating.Counts, opts rating.Options) (*table, error) {
	fit, err := rating.Fit(ctx, counts, opts)
	if err != nil {
		return nil, err
	}
	return newTable(fit.With(opts.Fixed), &f.tally.names, f.roster, f.config), nil
}

func (f *fitter) plainOptions() rating.Options {
	opts := f.options(func(r *ent.StoredRating) Rating { return Rating{r.Value, r.StandardError} })
	for id, r := range f.stored {
		if f.tally.isFree(id) && r.Wins+r.Losses+r.Ties >= f.config.MinBattles {
			opts.Reserve[f.tally.names.model(id)] = r.Value
		}
	}
	return f.carryLive(opts)
}

// adjustedOptions puts the adjusted board on the level of the plain one.
func (f *fitter) adjustedOptions(plain *table) rating.Options {
	opts := f.options(func(r *ent.StoredRating) Rating { return Rating{r.AdjustedValue, r.AdjustedError} })
	opts.Seat, opts.Length = true, true
	for _, row := range plain.rows {
		if f.tally.isFree(row.ID) && row.Record.Battles() >= f.config.MinBattles {
			opts.Reserve[row.model] = row.Rating.Value
		}
	}
	return f.carryLive(opts)
}

func (f *fitter) carryLive(opts rating.Options) rating.Options {
	for _, id := range f.roster.live {
		model := f.tally.names.model(id)
		if value, settled := opts.Reserve[model]; settled {
			opts.Carry[model] = value
		}
	}
	return opts
}

func (f *fitter) options(stored func(*ent.StoredRating) Rating) rating.Options {
	names := &f.tally.names
	opts := rating.Options{Prior: f.config.Prior, Carry: map[rating.ID]float64{}, Reserve: map[rating.ID]float64{}}
	if f.roster.pinned != "" {
		opts.Pin = &rating.Pin{Model: names.model(f.roster.pinned), Value: f.config.PinValue}
	}
	if f.tally.free != nil || len(names.ids) > allExactUpTo {
		opts.Live = make([]rating.ID, len(f.roster.live))
		for i, id := range f.roster.live {
			opts.Live[i] = names.model(id)
		}
	}
	for id, row := range f.stored {
		if !f.tally.isFree(id) && f.roster.byID[id] != nil {
			r := stored(row)
			opts.Fixed = append(opts.Fixed, rating.Rating{
				Model: names.model(id), Group: names.model(row.GroupID), Value: r.Value, StandardError: r.StandardError,
				Record: rating.Record{Wins: row.Wins, Losses: row.Losses, Ties: row.Ties},
			})
		}
	}
	return opts
}
