package board

import (
	"context"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/predicate"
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

// A tally is a copy of the pair counts: of all, or of those in which a free submission has a seat.
// It keeps up by reading only the rows that votes have changed, so its cost does not grow with the battles.
type tally struct {
	db      *store.DB
	counted predicate.PairCount
	names   names
	// version is the ledger's, as far as the copy has followed it.
	version int64
	// free is nil in a copy of all counts.
	free map[string]bool

	// cells has an entry for each row of the table, and pairs the same without their length buckets.
	cells, pairs []rating.Counts
	cellOf       map[int64]int32
	pairOf       map[[2]int32]int32
}

// newTally returns a copy that has followed the ledger. A partial one frees the submissions that have battled
// since the last full refit, since their stored ratings no longer stand for them.
func newTally(ctx context.Context, db *store.DB, ledger *ent.Ledger, complete bool) (*tally, error) {
	t := &tally{db: db, names: names{models: map[string]rating.ID{}}, cellOf: map[int64]int32{}, pairOf: map[[2]int32]int32{}}
	var err error
	if t.counted, err = Counted(ctx, db.Read); err != nil {
		return nil, err
	}
	if complete {
		t.version = ledger.Version
		return t, t.read(ctx, nil, t.counted)
	}
	t.version, t.free = ledger.RefitVersion, map[string]bool{}
	return t, nil
}

// follow catches up with the ledger, and frees the live submissions.
func (t *tally) follow(ctx context.Context, version int64, live []string) error {
	newcomers := map[string]bool{}
	note := func(id string) {
		if t.free != nil && !t.free[id] {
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

	ids := make([]string, 0, len(newcomers))
	for id := range newcomers {
		ids = append(ids, id)
	}
	for some := range slices.Chunk(ids, idsPerQuery) {
		if err := t.read(ctx, nil, t.counted, paircount.Or(paircount.AIDIn(some...), paircount.BIDIn(some...))); err != nil {
			return err
		}
		for _, id := range some {
			t.free[id] = true
		}
	}
	t.version = version
	return nil
}

// read copies rows, of which there may be millions: ent would hold them all, and take several times as long.
func (t *tally) read(ctx context.Context, seated func(id string), where ...predicate.PairCount) error {
	selector := sql.Dialect(t.db.Dialect()).Select(
		paircount.FieldID, paircount.FieldAID, paircount.FieldBID, paircount.FieldBucket,
		paircount.FieldAWins, paircount.FieldBWins, paircount.FieldTies,
	).From(sql.Table(paircount.Table))
	for _, p := range where {
		p(selector)
	}
	query, args := selector.Query()
	rows, err := t.db.Read.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()

	var id, bucket, aWins, bWins, ties int64
	var a, b string
	for rows.Next() {
		if err := rows.Scan(&id, &a, &b, &bucket, &aWins, &bWins, &ties); err != nil {
			return err
		}
		t.set(id, rating.Counts{A: t.names.model(a), B: t.names.model(b), Bucket: int(bucket), AWins: int(aWins), BWins: int(bWins), Ties: int(ties)})
		if seated != nil {
			seated(a)
			seated(b)
		}
	}
	return rows.Err()
}

// set replaces a row, so reading one twice does no harm.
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

func (t *tally) isFree(id string) bool { return t.free == nil || t.free[id] }
