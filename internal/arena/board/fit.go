package board

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/storedrating"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// A fit within all of these takes some hundredths of a second at most, so a reader may as well wait for it. They are
// sizes and not times, so that what a reader is promised does not depend on how busy the machine is.
const (
	quickCounts = 3000
	// quickModels bounds the submissions that are not held fixed. Time grows with its cube, however few have met.
	quickModels = 150
	// quickRoster bounds all submissions, which every board sorts and ranks.
	quickRoster = 2000
)

const (
	// quickVoterRows is the most voter counts that every fit passes over.
	quickVoterRows = 50_000
	// restFactor is how many times its own duration a large fit waits before it runs again.
	restFactor = 4
	// allExactUpTo is the most submissions among which every difference is made exact.
	allExactUpTo = 1000
	// refitHeadroom is how many times Config.MaxEntries a refit may use. Imports are held to that limit itself, so
	// the rest is room for the votes that come after them.
	refitHeadroom = 2
)

// A fitter makes one board after another, and reads only what has changed in between. One goroutine uses it.
type fitter struct {
	db           *store.DB
	config       Config
	takesBattles predicate.Submission
	maxEntries   int
	// complete keeps all counts in the tally, however many submissions there are.
	complete      bool
	withoutVoters bool
	// onSlow is called as soon as a fit turns out not to be quick.
	onSlow func()

	roster *roster
	tally  *tally
	stored map[string]*ent.StoredRating
	ledger *ent.Ledger

	last *Board
	// The adjusted fit reads every length bucket, and the errors every voter's counts. Where those are many, boards
	// take them over from the last one until catchUpAt, and are lagging.
	lagging   bool
	catchUpAt time.Time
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
		(!f.lagging || time.Now().Before(f.catchUpAt)) {
		return f.last, nil
	}
	if err := f.load(ctx, ledger); err != nil {
		return nil, err
	}
	b, err := f.fitBoard(ctx)
	if err != nil {
		return nil, err
	}
	f.last = b
	return b, nil
}

// fitBoard rates what has been loaded.
func (f *fitter) fitBoard(ctx context.Context) (*Board, error) {
	b := &Board{config: f.config, roster: f.roster, version: f.ledger.Version, generation: f.ledger.Generation}
	b.quick = len(f.tally.pairs) <= quickCounts && f.tally.numFree() <= quickModels && len(f.roster.byID) <= quickRoster
	if !b.quick {
		f.onSlow()
	}
	resting := time.Now().Before(f.catchUpAt)
	votersLag := resting && f.tally.hasManyVoterRows()
	f.lagging = votersLag || resting && len(f.tally.cells) > quickCounts

	opts := f.plainOptions()
	if votersLag {
		opts.VotersOf = f.last.plain.fit
	}
	plain, err := f.fit(ctx, f.tally.pairs, opts)
	if err != nil {
		return nil, err
	}
	b.plain = plain
	b.findBars()
	b.fitted, b.unrated = f.changed(plain)
	if f.lagging {
		b.adjusted = f.last.adjusted
		return b, nil
	}

	adjustedStart := time.Now()
	b.adjusted, err = f.fit(ctx, f.tally.cells, f.adjustedOptions(plain))
	if err != nil {
		return nil, err
	}
	f.catchUpAt = time.Now().Add(restFactor * restFactor * time.Since(adjustedStart))
	return b, nil
}

// changed lists the submissions that the fit has rated, and those with a stored rating that have lost all their votes.
func (f *fitter) changed(plain *table) (fitted, unrated []string) {
	for _, row := range plain.rows {
		if f.tally.isFree(row.ID) {
			fitted = append(fitted, row.ID)
		}
	}
	for id := range f.stored {
		if f.tally.isFree(id) && plain.byID[id] == nil {
			unrated = append(unrated, id)
		}
	}
	return fitted, unrated
}

func (f *fitter) load(ctx context.Context, ledger *ent.Ledger) error {
	newGeneration := f.ledger == nil || f.ledger.Generation != ledger.Generation
	if newGeneration {
		f.roster, f.stored, f.catchUpAt = nil, nil, time.Time{}
	}
	if f.roster == nil {
		roster, err := loadRoster(ctx, f.db.Read, f.takesBattles, f.config)
		if err != nil {
			return fmt.Errorf("list submissions: %w", err)
		}
		f.roster = roster
	}
	complete := f.complete || f.roster.rated <= f.config.FullFitUpTo
	if newGeneration || f.tally == nil || complete != (f.tally.free == nil) {
		if err := f.renewTally(ctx, ledger, complete); err != nil {
			return err
		}
	}
	if err := f.tally.follow(ctx, ledger.Version, f.roster.live); err != nil {
		return err
	}
	if f.stored == nil || f.ledger.SavedVersion != ledger.SavedVersion {
		if err := f.loadStored(ctx); err != nil {
			return fmt.Errorf("read stored ratings: %w", err)
		}
	}
	f.ledger = ledger
	return nil
}

// renewTally starts a new tally, unless a complete one still serves: only imports change counts behind its back.
func (f *fitter) renewTally(ctx context.Context, ledger *ent.Ledger, complete bool) error {
	imports, err := DoneImports(ctx, f.db.Read)
	if err != nil {
		return err
	}
	if old := f.tally; old != nil {
		sameImports := slices.Equal(old.imports, imports)
		if sameImports && complete && old.free == nil {
			return nil
		}
		if !sameImports || old.hasManyVoterRows() {
			f.onSlow()
		}
	}
	// The new tally numbers the submissions anew, so nothing can be taken over from the last board.
	f.tally, f.catchUpAt = nil, time.Time{}
	t := newTally(f.db, imports, !f.withoutVoters)
	if !complete {
		t.startPartial(ledger)
	} else if err := t.startComplete(ctx, ledger); err != nil {
		return err
	}
	f.tally = t
	return nil
}

// loadStored reads all ratings once, and after that those that a save may have changed.
func (f *fitter) loadStored(ctx context.Context) error {
	if f.stored == nil || f.tally.free == nil {
		rows, err := f.db.Read.StoredRating.Query().All(ctx)
		if err != nil {
			return err
		}
		f.stored = byID(rows)
		return nil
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
	return newTable(fit.With(opts.Fixed), f.tally.names.ids, f.roster, f.config), nil
}

func (f *fitter) plainOptions() rating.Options {
	opts := f.options(func(r *ent.StoredRating) rating.Estimate {
		return storedEstimate(r, r.Value, r.StandardError, r.ClusteredError)
	})
	for id, r := range f.stored {
		if f.tally.isFree(id) && r.Wins+r.Losses+r.Ties >= f.config.MinBattles {
			opts.Reserve[f.tally.names.model(id)] = r.Value
		}
	}
	return f.carryLive(opts)
}

// adjustedOptions puts the adjusted board on the level of the plain one.
func (f *fitter) adjustedOptions(plain *table) rating.Options {
	opts := f.options(func(r *ent.StoredRating) rating.Estimate {
		return storedEstimate(r, r.AdjustedValue, r.AdjustedError, r.AdjustedClusteredError)
	})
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

// storedSupport allows for rows that were stored before voters were counted, in which both numbers are zero.
func storedSupport(voters, unattributed, battles int) rating.Support {
	if voters == 0 {
		unattributed = battles
	}
	return rating.Support{NumVoters: voters, NumUnattributed: unattributed}
}

func storedEstimate(r *ent.StoredRating, value, independentError, clusteredError float64) rating.Estimate {
	return rating.Estimate{
		Value: value, StandardError: max(independentError, clusteredError), IndependentError: independentError,
		Support: storedSupport(r.NumVoters, r.NumUnattributed, r.Wins+r.Losses+r.Ties),
	}
}

func (f *fitter) options(stored func(*ent.StoredRating) rating.Estimate) rating.Options {
	names := &f.tally.names
	opts := rating.Options{Prior: f.config.Prior, MaxEntries: f.maxEntries, Carry: map[rating.ID]float64{}, Reserve: map[rating.ID]float64{}}
	if f.tally.voters != nil {
		opts.Voters = f.tally.voters.all
	}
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
			opts.Fixed = append(opts.Fixed, rating.Rating{
				Model: names.model(id), Group: names.model(row.GroupID), Estimate: stored(row),
				Record: rating.Record{Wins: row.Wins, Losses: row.Losses, Ties: row.Ties},
			})
		}
	}
	return opts
}
