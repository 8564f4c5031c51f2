package battlelog

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// MaxTallyRows limits the counts of a tally, at about 100 bytes each.
const MaxTallyRows = 10_000_000

// Tally is a log added up. It is the same whatever the order of the battles.
type Tally struct {
	// Names holds the models that have a battle, sorted. An ID in Counts is an index into it.
	Names []string
	// Counts has a row for each pair and seat order, and with Options.Lengths for each length bucket.
	Counts []rating.Counts
}

// Tally reads the rest of the log and adds it up.
func (r *Reader) Tally() (*Tally, error) {
	var counts []rating.Counts
	rows := map[uint64]int32{}
	for {
		e, err := r.next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return sortTally(r.names.list, counts), nil
			}
			return nil, err
		}
		bucket := rating.LengthBucket(e.lengthA, e.lengthB)
		// Memory runs out long before there are 2^28 names.
		key := uint64(e.a)<<36 | uint64(e.b)<<8 | uint64(bucket+rating.MaxBucket)
		row, ok := rows[key]
		if !ok {
			if len(counts) == MaxTallyRows {
				return nil, fault.New(fault.LimitExceeded, "Line %d is past the limit of %d different pairings.", e.line, MaxTallyRows)
			}
			row = int32(len(counts))
			rows[key], counts = row, append(counts, rating.Counts{A: int(e.a), B: int(e.b), Bucket: bucket})
		}
		switch e.outcome {
		case AWins:
			counts[row].AWins++
		case BWins:
			counts[row].BWins++
		default:
			counts[row].Ties++
		}
	}
}

// sortTally numbers the models by name instead of by first appearance.
func sortTally(names []string, counts []rating.Counts) *Tally {
	used := make([]bool, len(names))
	for _, c := range counts {
		used[c.A], used[c.B] = true, true
	}
	t := &Tally{Counts: counts}
	for i, name := range names {
		if used[i] {
			t.Names = append(t.Names, name)
		}
	}
	slices.Sort(t.Names)
	ids := make([]rating.ID, len(names))
	for i, name := range names {
		ids[i], _ = slices.BinarySearch(t.Names, name)
	}
	for k, c := range counts {
		counts[k].A, counts[k].B = ids[c.A], ids[c.B]
	}
	slices.SortFunc(counts, func(x, y rating.Counts) int { return cmp.Or(x.A-y.A, x.B-y.B, x.Bucket-y.Bucket) })
	return t
}
