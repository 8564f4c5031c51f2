package compare

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
)

// A reply that came out well wins all its matches, so equals lie further apart than independent votes would put them.
func TestIntervalsCoverAlthoughMatchesShareReplies(t *testing.T) {
	t.Parallel()
	const trials, conversations = 100, 60
	random, ids, covered := rand.New(rand.NewPCG(1, 1)), []string{"a", "b", "c", "d", "e", "f"}, 0
	for range trials {
		var matches []*ent.ComparisonMatch
		for number := range conversations {
			quality := random.Perm(len(ids))
			for i := range ids {
				for j := range i {
					matches = append(matches, &ent.ComparisonMatch{
						Number: number, AID: ids[i], BID: ids[j], Outcome: higher("x", "y", float64(quality[i]), float64(quality[j])),
					})
				}
			}
		}
		standings, err := standingsOf(t.Context(), matches)
		require.NoError(t, err)
		for _, s := range standings {
			if r := (&Standing{ComparisonStanding: s}).Rating(); r.Low() <= 1000 && 1000 <= r.High() {
				covered++
			}
		}
	}
	assert.InDelta(t, 0.95, float64(covered)/float64(trials*len(ids)), 0.025)
}

func TestOneMatchGivesWideRanks(t *testing.T) {
	t.Parallel()
	standings, err := standingsOf(t.Context(), []*ent.ComparisonMatch{{AID: "a", BID: "b", Outcome: record.OutcomeB}})
	require.NoError(t, err)
	best := standings[0]
	assert.Equal(t, []any{"b", 1, 1, 2}, []any{best.SubmissionID, best.Rank, best.BestRank, best.WorstRank})
}

func TestAnEmptyReplyNeverBeatsAFullOne(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []record.Outcome{"B", "A", "TIE", "TIE"},
		[]record.Outcome{higher("", "x", 9, 0), higher("x", "", 0, 9), higher("", "", 1, 0), higher("x", "x", 1, 1)})
}
