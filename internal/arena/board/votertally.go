package board

import (
	"cmp"
	"slices"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// voterTally is a copy of the voter counts. They have nearly a row for each vote, so it keeps them in 32 bytes
// each and with no index but their order.
type voterTally struct {
	byID map[string]*voterRows
	// list is sorted by id after each read, so that all processes put voters in the same clusters.
	list []*voterRows
	// grown lists the voters whose rows are out of order until the end of the read.
	grown []*voterRows
	// listed is the length of list when it was last sorted, and rows the number of all rows.
	listed, rows int
}

type voterRows struct {
	id   string
	rows []voterRow
	// sorted is how many rows at the front are in order of id.
	sorted int
}

type voterRow struct {
	id                               int64
	a, b, bucket, aWins, bWins, ties int32
}

func compareRows(x, y voterRow) int { return cmp.Compare(x.id, y.id) }

// set replaces a row, which must not come twice before the next sort.
func (t *voterTally) set(voterID string, rowID int64, c rating.Counts) {
	v := t.byID[voterID]
	if v == nil {
		v = &voterRows{id: voterID}
		t.byID[voterID] = v
		t.list = append(t.list, v)
	}
	row := voterRow{rowID, int32(c.A), int32(c.B), int32(c.Bucket), int32(c.AWins), int32(c.BWins), int32(c.Ties)}
	if i, found := slices.BinarySearchFunc(v.rows[:v.sorted], row, compareRows); found {
		v.rows[i] = row
		return
	}
	if v.sorted == len(v.rows) {
		t.grown = append(t.grown, v)
	}
	v.rows = append(v.rows, row)
	t.rows++
}

// sort ends a read.
func (t *voterTally) sort() {
	for _, v := range t.grown {
		slices.SortFunc(v.rows, compareRows)
		v.sorted = len(v.rows)
	}
	t.grown = nil
	if t.listed < len(t.list) {
		slices.SortFunc(t.list, func(x, y *voterRows) int { return cmp.Compare(x.id, y.id) })
		t.listed = len(t.list)
	}
}

// all is the tally as rating.Options.Voters.
func (t *voterTally) all(yield func([]rating.Counts) bool) {
	var counts []rating.Counts
	for _, v := range t.list {
		counts = counts[:0]
		for _, r := range v.rows {
			counts = append(counts, rating.Counts{A: int(r.a), B: int(r.b), Bucket: int(r.bucket), AWins: int(r.aWins), BWins: int(r.bWins), Ties: int(r.ties)})
		}
		if !yield(counts) {
			return
		}
	}
}
