package rating_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/rating"
)

func TestGroupsThatNeverMetLeaveEachOthersAdjustedRatingsAlone(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		own, strangers := anyCounts().Draw(t, "own"), anyCounts().Draw(t, "strangers")
		for i := range strangers {
			strangers[i].A += 100
			strangers[i].B += 100
		}
		together := fitAny(t, slices.Concat(own, strangers), true)
		for _, counts := range [][]rating.Counts{own, strangers} {
			alone := fitAny(t, counts, true)
			for _, want := range alone.Ratings {
				got, _ := together.Rating(want.Model)
				require.InDelta(t, want.Value, got.Value, 1e-3)
				require.InEpsilon(t, want.StandardError, got.StandardError, 1e-3)
				require.InDelta(t, alone.Effects(want.Model).Seat.Value, together.Effects(want.Model).Seat.Value, 1e-3)
				require.InDelta(t, alone.Effects(want.Model).Length.Value, together.Effects(want.Model).Length.Value, 1e-3)
			}
		}
	})
}

func TestAGroupsEffectsRestOnItsOwnVoters(t *testing.T) {
	t.Parallel()
	own := [][]rating.Counts{
		{{A: 0, B: 1, Bucket: 3, AWins: 30, BWins: 5}, {A: 1, B: 0, Bucket: -2, AWins: 20, BWins: 10}},
		{{A: 0, B: 1, Bucket: -1, AWins: 10, BWins: 15}, {A: 1, B: 0, Bucket: 4, AWins: 12, BWins: 12}},
	}
	strangers := slices.Repeat([][]rating.Counts{{{A: 2, B: 3, Bucket: 5, AWins: 1, BWins: 9}, {A: 3, B: 2, AWins: 5, BWins: 5}}}, 7)
	opts := rating.Options{Prior: 1, Seat: true, Length: true}
	alone, together := fitVoters(t, opts, own), fitVoters(t, opts, slices.Concat(own, strangers))

	assert.Equal(t, rating.Support{NumVoters: 2}, together.Effects(0).Seat.Support)
	assert.Equal(t, rating.Support{NumVoters: 7}, together.Effects(3).Length.Support)
	assert.InDelta(t, alone.Effects(0).Length.StandardError, together.Effects(0).Length.StandardError, 1e-3)
}
