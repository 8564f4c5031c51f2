package rating_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

func TestCarryKeepsTheSettledMeanAndPinOverridesIt(t *testing.T) {
	t.Parallel()
	counts := []rating.Counts{{A: 1, B: 2, AWins: 300, BWins: 200}}
	before := fit(t, counts, rating.Options{})
	opts := rating.Options{Carry: map[rating.ID]float64{1: row(t, before, 1).Value, 2: row(t, before, 2).Value, 99: 5}}

	// A weak newcomer would lift the others if the board were centered again, and widen their errors.
	counts = append(counts, rating.Counts{A: 3, B: 2, AWins: 1, BWins: 9})
	after := fit(t, counts, opts)
	assert.InDelta(t, row(t, before, 1).Value, row(t, after, 1).Value, 1e-9)
	assert.InDelta(t, row(t, before, 1).StandardError, row(t, after, 1).StandardError, 1e-9)

	opts.Pin = &rating.Pin{Model: 2, Value: 1200}
	pinned := fit(t, counts, opts)
	assert.InDelta(t, 1200, row(t, pinned, 2).Value, 1e-9)
	assert.InDelta(t, 1.0/10, rating.WinChance(row(t, pinned, 3).Value, 1200), 1e-9)
}

func TestLiveRefitAgreesWithTheFullOne(t *testing.T) {
	t.Parallel()
	arena := ratingtest.NewArena(1, 200, 80)
	live := arena.PlaySuccession(15, 1, 5)
	full := fit(t, arena.Counts, rating.Options{Prior: 1, Live: live})

	counts := slices.DeleteFunc(arena.Counts, func(c rating.Counts) bool {
		return !slices.Contains(live, c.A) && !slices.Contains(live, c.B)
	})
	retired := slices.DeleteFunc(slices.Clone(full.Ratings), func(r rating.Rating) bool { return slices.Contains(live, r.Model) })
	board := fit(t, counts, rating.Options{Prior: 1, Live: live, Fixed: retired})

	assert.Len(t, board.Ratings, len(live))
	assert.False(t, board.NeedsFullFit)
	for _, r := range board.Ratings {
		want := row(t, full, r.Model)
		assert.InDelta(t, want.Value, r.Value, 1e-8)
		assert.InEpsilon(t, want.StandardError, r.StandardError, 0.15)
		assert.Equal(t, want.Record, r.Record)
		assert.Equal(t, want.Group, r.Group)
	}
}

func TestFixedModelsKeepTheirGroups(t *testing.T) {
	t.Parallel()
	opts := rating.Options{Fixed: []rating.Rating{
		{Model: 2, Estimate: rating.Estimate{Value: 1100}, Group: 1}, {Model: 3, Estimate: rating.Estimate{Value: 900}, Group: 1}, {Model: 4, Estimate: rating.Estimate{Value: 1000}, Group: 4},
	}}
	counts := []rating.Counts{{A: 10, B: 2, Ties: 5}, {A: 11, B: 3, Ties: 5}, {A: 12, B: 4, Ties: 5}}
	board := fit(t, counts, opts)
	assert.Equal(t, []rating.ID{1, 4}, board.Groups)
	d, ok := board.Difference(10, 11)
	assert.True(t, ok)
	assert.InDelta(t, 200, d.Value, 1e-9)
	assert.False(t, board.NeedsFullFit)

	assert.True(t, fit(t, append(counts, rating.Counts{A: 11, B: 12, Ties: 1}), opts).NeedsFullFit)
}
