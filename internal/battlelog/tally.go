package battlelog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// MaxTallyRows limits the counts of a tally, at about 100 bytes each.
const MaxTallyRows = 10_000_000

const batchBattles = 8192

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

// Tally reads the rest of the log and adds it up. A second goroutine adds one batch while the next is read, since
// its tables miss the processor's cache on nearly every battle.
func (r *Reader) Tally() (*Tally, error) {
	sums := &sums{rows: map[uint64]int32{}}
	var adding errgroup.Group
	var batches [2][]tallied
	var readErr error
	for i := 0; readErr == nil; i = 1 - i {
		batches[i], readErr = r.readBatch(batches[i][:0])
		if err := adding.Wait(); err != nil {
			return nil, err
		}
		adding.Go(recovery.Wrap(func() error { return sums.add(batches[i]) }))
	}
	if err := adding.Wait(); err != nil {
		return nil, err
	}
	if !errors.Is(readErr, io.EOF) {
		return nil, readErr
	}
	return newTally(r.names.list, sums.counts, &sums.voters)
}

// tallied is what a tally keeps of a battle.
type tallied struct {
	line           int
	voter          VoterKey
	a, b           int32
	bucket, halves int8
	hasVoter       bool
}

// readBatch returns the battles before an error together with it.
func (r *Reader) readBatch(batch []tallied) ([]tallied, error) {
	for len(batch) < batchBattles {
		e, err := r.next()
		if err != nil {
			return batch, err
		}
		batch = append(batch, tallied{
			line: e.line, voter: voterKey(e.voter), hasVoter: e.voter != "", a: e.a, b: e.b,
			bucket: int8(rating.LengthBucket(e.lengthA, e.lengthB)), halves: int8(halvesOf(e.outcome)),
		})
	}
	return batch, nil
}

// sums is a tally in the order of the file.
type sums struct {
	counts []rating.Counts
	rows   map[uint64]int32
	voters voterTally
}

func (s *sums) add(batch []tallied) error {
	for _, b := range batch {
		// Memory runs out long before there are 2^28 names.
		key := uint64(b.a)<<36 | uint64(b.b)<<8 | uint64(b.bucket+rating.MaxBucket)
		row, ok := s.rows[key]
		if !ok {
			if len(s.counts) == MaxTallyRows {
				return fault.New(fault.LimitExceeded, "Line %d is past the limit of %d different pairings.", b.line, MaxTallyRows)
			}
			row = int32(len(s.counts))
			s.rows[key] = row
			s.counts = append(s.counts, rating.Counts{A: int(b.a), B: int(b.b), Bucket: int(b.bucket)})
		}
		addBattle(&s.counts[row], int(b.halves))
		if b.hasVoter {
			s.voters.add(b.voter, row, int(b.halves))
		}
	}
	return nil
}

// halvesOf returns the first seat's score in halves of a win.
func halvesOf(outcome rating.Outcome) int {
	switch outcome {
	case rating.OutcomeA:
		return 2
	case rating.OutcomeB:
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
func newTally(names []string, counts []rating.Counts, voters *voterTally) (*Tally, error) {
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
	if err := voters.sort(moved); err != nil {
		return nil, fmt.Errorf("sort the votes by voter: %w", err)
	}
	t.voters = *voters
	if voters.battles > maxVoterBattles {
		t.Warnings = append(t.Warnings, fmt.Sprintf(
			"Voters were kept for the first %d battles that name one. The other %d are taken as independent.", maxVoterBattles, voters.battles-maxVoterBattles))
	}
	return t, nil
}
