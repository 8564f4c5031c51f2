package rating_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
)

func TestAShareOfIndependentObservationsHasWilsonsInterval(t *testing.T) {
	t.Parallel()
	var tally rating.ShareTally
	assert.Equal(t, rating.Share{High: 1}, tally.Share())
	for i := range 1000 {
		tally.Add("", float64(min(1, i%5)))
	}
	share := tally.Share()
	assert.InDeltaSlice(t, []float64{0.8, 0.7741, 0.8236}, []float64{share.Value, share.Low, share.High}, 0.0002)
}

func TestAShareCoversTheTruthWhereVotersDiffer(t *testing.T) {
	t.Parallel()
	for _, voters := range []int{8, 100} {
		random, covered := rand.New(rand.NewPCG(1, uint64(voters))), 0
		for range 400 {
			var tally rating.ShareTally
			for voter := range voters {
				liking := 0.2 + 0.8*random.Float64()
				for range 5 + 60*(voter%2) {
					tally.Add(strconv.Itoa(voter), float64(int(random.Float64()+liking)))
				}
			}
			if share := tally.Share(); share.Low <= 0.6 && 0.6 <= share.High {
				covered++
			}
		}
		assert.InDelta(t, 0.96, float64(covered)/400, 0.035, "%d voters", voters)
	}
}

func TestVotersWhoAllAgreeCountOnceEach(t *testing.T) {
	t.Parallel()
	var tally rating.ShareTally
	for i := range 300 {
		tally.Add(strconv.Itoa(i%3), 1)
	}
	assert.Equal(t, rating.Wilson(1, 3), tally.Share())
}
