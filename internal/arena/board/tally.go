package board

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/votercount"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// idsPerQuery stays well under the databases' limits on a statement's arguments.
const idsPerQuery = 500

// names numbers submissions for the fit.
type names struct {
	ids    []string
	models map[string]rating.ID
}

func (n *names) model(id string) rating.ID {
	model, ok := n.models[id]
	if !ok {
		model = len(n.ids)
		n.ids, n.models[id] = append(n.ids, id), model
	}
	return model
}

// A tally is a copy of the counts: of all, or of those in which a free submission has a seat.
// It keeps up by reading only the rows that votes have changed, so that cost does not grow with the battles.
type tally struct {
	db *store.DB
	// imports lists those whose rows it holds.
	imports []string
	names   names
	// version is the ledger's, as far as the copy has followed it.
	version int64
	// free is nil in a copy of all counts.
	free map[string]bool

	// cells has an entry for each pair count, and pairs the same without their length buckets.
	cells, pairs []rating.Counts
	cellOf       map[int64]int32
	pairOf       map[[2]int32]int32
	// voters is nil in a tally that leaves them out.
	voters *voterTally
}

func newTally(db *store.DB, imports []string, withVoters bool) *tally {
	t := &tally{db: db, imports: imports, names: names{models: map[string]rating.ID{}}, cellOf: map[int64]int32{}, pairOf: map[[2]int32]int32{}}
	if withVoters {
		t.voters = &voterTally{byID: map[string]*voterRows{}}
	}
	return t
}

// startComplete reads all counts.
func (t *tally) startComplete(ctx context.Context, ledger *ent.Ledger) error {
	t.version = ledger.Version
	return t.read(ctx, nil, counted(t.imports))
}

// startPartial reads nothing yet. The first follow frees the submissions that have battled since the last full
// refit, since their stored ratings no longer stand for them.
func (t *tally) startPartial(ledger *ent.Ledger) {
	t.version, t.free = ledger.RefitVersion, map[string]bool{}
}

// follow catches up with the ledger, and frees the live submissions.
func (t *tally) follow(ctx context.Context, version int64, live []string) error {
	newcomers := map[string]bool{}
	note := func(id string) {
		if !t.isFree(id) {
			newcomers[id] = true
		}
	}
	if version != t.version {
		if err := t.read(ctx, note, paircount.VersionGT(t.version)); err != nil {
			return err
		}
	}
	for _, id := range live {
		note(id)
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(newcomers)), idsPerQuery) {
		if err := t.read(ctx, nil, counted(t.imports), paircount.Or(paircount.AIDIn(some...), paircount.BIDIn(some...))); err != nil {
			return err
		}
		for _, id := range some {
			t.free[id] = true
		}
	}
	t.version = version
	return nil
}

// read copies the matching rows of both tables of counts, whose columns are named alike. It tells seated, if that
// is set, of both submissions of each row.
func (t *tally) read(ctx context.Context, seated func(id string), where ...predicate.PairCount) error {
	err := t.scan(ctx, paircount.Table, seated, where, func(_ string, rowID int64, c rating.Counts) { t.set(rowID, c) })
	if err != nil {
		return fmt.Errorf("read pair counts: %w", err)
	}
	if t.voters == nil {
		return nil
	}
	defer t.voters.sort()
	if err := t.scan(ctx, votercount.Table, seated, where, t.voters.set); err != nil {
		return fmt.Errorf("read voter counts: %w", err)
	}
	return nil
}

// scan streams rows, of which there may be millions: ent would hold them all, and take several times as long.
func (t *tally) scan(ctx context.Context, table string, seated func(id string), where []predicate.PairCount, set func(voterID string, rowID int64, c rating.Counts)) error {
	var id, bucket, aWins, bWins, ties int64
	var a, b, voterID string
	targets := []any{&id, &a, &b, &bucket, &aWins, &bWins, &ties}
	selector := sql.Dialect(t.db.Dialect()).Select(
		paircount.FieldID, paircount.FieldAID, paircount.FieldBID, paircount.FieldBucket,
		paircount.FieldAWins, paircount.FieldBWins, paircount.FieldTies,
	).From(sql.Table(table))
	if table == votercount.Table {
		selector.AppendSelect(votercount.FieldVoterID)
		targets = append(targets, &voterID)
	}
	for _, p := range where {
		p(selector)
	}
	return t.db.Stream(ctx, selector, targets, func() {
		set(voterID, id, rating.Counts{A: t.names.model(a), B: t.names.model(b), Bucket: int(bucket), AWins: int(aWins), BWins: int(bWins), Ties: int(ties)})
		if seated != nil {
			seated(a)
			seated(b)
		}
	})
}

// set replaces a pair count, so reading one twice does no harm.
func (t *tally) set(row int64, c rating.Counts) {
	i, ok := t.cellOf[row]
	if !ok {
		i = int32(len(t.cells))
		t.cells, t.cellOf[row] = append(t.cells, rating.Counts{}), i
	}
	key := [2]int32{int32(c.A), int32(c.B)}
	k, ok := t.pairOf[key]
	if !ok {
		k = int32(len(t.pairs))
		t.pairs, t.pairOf[key] = append(t.pairs, rating.Counts{A: c.A, B: c.B}), k
	}
	old, pair := t.cells[i], &t.pairs[k]
	pair.AWins += c.AWins - old.AWins
	pair.BWins += c.BWins - old.BWins
	pair.Ties += c.Ties - old.Ties
	t.cells[i] = c
}

// numFree returns how many submissions a fit may have to rate.
func (t *tally) numFree() int {
	if t.free == nil {
		return len(t.names.ids)
	}
	return len(t.free)
}

func (t *tally) hasManyVoterRows() bool { return t.voters != nil && t.voters.rows > quickVoterRows }

func (t *tally) isFree(id string) bool { return t.free == nil || t.free[id] }
