package battlelog

import (
	"cmp"
	"errors"
	"fmt"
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
	// Warnings are sentences for the user, beside those of the reader's Summary.
	Warnings []string

	voters voterTally
}

// Tally reads the rest of the log and adds it up.
func (r *Reader) Tally() (*Tally, error) {
	var counts []rating.Counts
	rows := map[uint64]int32{}
	voters := &voterTally{}
	for {
		e, err := r.next()
		if errors.Is(err, io.EOF) {
			return newTally(r.names.list, counts, voters), nil
		}
		if err != nil {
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
			rows[key] = row
			counts = append(counts, rating.Counts{A: int(e.a), B: int(e.b), Bucket: bucket})
		}
		halves := halvesOf(e.outcome)
		addBattle(&counts[row], halves)
		if e.voter != "" {
			voters.add(e.voter, row, halves)
		}
	}
}

// halvesOf returns the first seat's score in halves of a win.
func halvesOf(outcome Outcome) int {
	switch outcome {
	case AWins:
		return 2
	case BWins:
		return 0
	}
	return 1
}

func addBattle(c *rating.Counts, halves int) {
	switch halves {
	case 2:
		c.AWins++
	case 0:
		c.BWins++
	default:
		c.Ties++
	}
}

// newTally numbers the models by name instead of by first appearance, and sorts the rows by them.
func newTally(names []string, counts []rating.Counts, voters *voterTally) *Tally {
	used := make([]bool, len(names))
	for _, c := range counts {
		used[c.A], used[c.B] = true, true
	}
	t := &Tally{Counts: make([]rating.Counts, len(counts))}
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
	order := make([]int32, len(counts))
	for row, c := range counts {
		counts[row].A, counts[row].B = ids[c.A], ids[c.B]
		order[row] = int32(row)
	}
	slices.SortFunc(order, func(i, j int32) int {
		x, y := &counts[i], &counts[j]
		return cmp.Or(x.A-y.A, x.B-y.B, x.Bucket-y.Bucket)
	})
	moved := make([]int32, len(counts))
	for place, row := range order {
		t.Counts[place], moved[row] = counts[row], int32(place)
	}
	voters.sort(moved)
	t.voters = *voters
	if voters.battles > maxVoterBattles {
		t.Warnings = append(t.Warnings, fmt.Sprintf(
			"Voters were kept for the first %d battles that name one. The other %d are taken as independent.", maxVoterBattles, voters.battles-maxVoterBattles))
	}
	return t
}
