package battlelog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// maxVoterBattles limits the battles whose voter a tally keeps: 4 bytes each, and about 80 for each voter.
const maxVoterBattles = 10_000_000

// VoterKey stands for a voter's name. It is a hash, so that no name is kept and none is too long.
type VoterKey uint64

// vote is a battle in four bytes: its row in Tally.Counts times four, plus the first seat's score in halves.
type vote uint32

func newVote(row int32, halves int) vote { return vote(row)<<2 | vote(halves) }

func (v vote) row() int32 { return int32(v >> 2) }

func (v vote) halves() int { return int(v & 3) }

type voter struct {
	key   VoterKey
	votes []vote
}

// voterTally collects the battles of each voter.
type voterTally struct {
	list  []voter
	index map[VoterKey]int32
	// battles includes those past the limit.
	battles int
}

func (t *voterTally) add(name string, v vote) {
	t.battles++
	if t.battles > maxVoterBattles {
		return
	}
	key := VoterKey(xxhash.Sum64String(name))
	i, ok := t.index[key]
	if !ok {
		i = int32(len(t.list))
		t.index[key] = i
		t.list = append(t.list, voter{key: key})
	}
	t.list[i].votes = append(t.list[i].votes, v)
}

// sorted returns the voters in an order that the order of the battles has no part in. moved gives each row of
// counts its new place.
func (t *voterTally) sorted(moved []int32) []voter {
	for _, voter := range t.list {
		for i, v := range voter.votes {
			voter.votes[i] = newVote(moved[v.row()], v.halves())
		}
		slices.Sort(voter.votes)
	}
	slices.SortFunc(t.list, func(x, y voter) int { return cmp.Compare(x.key, y.key) })
	return t.list
}

// NumVoters returns the number of different voters that the log names.
func (t *Tally) NumVoters() int { return len(t.voters) }

// Voters yields each voter's part of Counts. The slice is valid until the next.
func (t *Tally) Voters() iter.Seq2[VoterKey, []rating.Counts] {
	return func(yield func(VoterKey, []rating.Counts) bool) {
		var counts []rating.Counts
		for _, voter := range t.voters {
			counts = counts[:0]
			for i, v := range voter.votes {
				if i == 0 || v.row() != voter.votes[i-1].row() {
					all := &t.Counts[v.row()]
					counts = append(counts, rating.Counts{A: all.A, B: all.B, Bucket: all.Bucket})
				}
				addBattle(&counts[len(counts)-1], v.halves())
			}
			if !yield(voter.key, counts) {
				return
			}
		}
	}
}

// VoterCounts is Voters in the form of rating.Options.Voters.
func (t *Tally) VoterCounts(yield func([]rating.Counts) bool) {
	for _, counts := range t.Voters() {
		if !yield(counts) {
			return
		}
	}
}
