package battlelog

import (
	"context"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// maxVoterBattles limits the battles whose voter a tally keeps, at 8 bytes each.
const maxVoterBattles = 10_000_000

// VoterKey stands for a voter's name. It is 46 bits of a hash, so that no name is kept and none is too long.
// Two voters who shared one would merely count as one.
type VoterKey uint64

func voterKey(name string) VoterKey {
	return VoterKey(xxhash.Sum64String(name) >> (64 - shardBits - voterBits))
}

// The parts of a vote, from its low end. The shard that holds it gives the remaining bits of the voter's key.
const (
	halvesBits = 2
	rowBits    = 24 // enough for MaxTallyRows
	voterBits  = 64 - rowBits - halvesBits
	shardBits  = 8
)

// vote is a battle as one number, which sorts by voter and then by row.
type vote uint64

func (v vote) voter() VoterKey { return VoterKey(v >> (rowBits + halvesBits)) }

// row is the index into Tally.Counts.
func (v vote) row() int32 { return int32(v >> halvesBits & (1<<rowBits - 1)) }

// halves is the first seat's score in halves of a win.
func (v vote) halves() int { return int(v & (1<<halvesBits - 1)) }

func newVote(voter VoterKey, row int32, halves int) vote {
	return vote(voter)<<(rowBits+halvesBits) | vote(row)<<halvesBits | vote(halves)
}

// voterTally collects the battles that name a voter. It appends them and sorts at the end, in shards that fit the
// processor's cache, which a map of 100,000 voters does not.
type voterTally struct {
	shards [1 << shardBits][]vote
	// battles includes those past the limit.
	battles int
	// voters is known once the votes are sorted.
	voters int
}

func (t *voterTally) add(key VoterKey, row int32, halves int) {
	t.battles++
	if t.battles > maxVoterBattles {
		return
	}
	shard := &t.shards[key>>voterBits]
	*shard = append(*shard, newVote(key, row, halves))
}

// sort puts the votes in an order that the order of the battles has no part in. moved gives each row of
// counts its new place.
func (t *voterTally) sort(moved []int32) error {
	counts, err := parallel.Map(context.Background(), len(t.shards), func(_ context.Context, shard int) (voters int, _ error) {
		votes := t.shards[shard]
		for i, v := range votes {
			votes[i] = newVote(v.voter(), moved[v.row()], v.halves())
		}
		slices.Sort(votes)
		for i, v := range votes {
			if i == 0 || v.voter() != votes[i-1].voter() {
				voters++
			}
		}
		return voters, nil
	})
	for _, voters := range counts {
		t.voters += voters
	}
	return err
}

// NumVoters returns the number of different voters that the log names.
func (t *Tally) NumVoters() int { return t.voters.voters }

// Voters yields each voter's part of Counts. The slice is valid until the next.
func (t *Tally) Voters() iter.Seq2[VoterKey, []rating.Counts] {
	return func(yield func(VoterKey, []rating.Counts) bool) {
		var counts []rating.Counts
		for shard, votes := range t.voters.shards {
			for i, v := range votes {
				if len(counts) == 0 || v.row() != votes[i-1].row() {
					all := &t.Counts[v.row()]
					counts = append(counts, rating.Counts{A: all.A, B: all.B, Bucket: all.Bucket})
				}
				addBattle(&counts[len(counts)-1], v.halves())
				if i+1 < len(votes) && votes[i+1].voter() == v.voter() {
					continue
				}
				if !yield(VoterKey(shard)<<voterBits|v.voter(), counts) {
					return
				}
				counts = counts[:0]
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
