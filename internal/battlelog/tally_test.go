package battlelog

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating"
)

func tally(t *testing.T, file string, opts Options) *Tally {
	t.Helper()
	r, err := NewReader(t.Context(), strings.NewReader(file), opts)
	require.NoError(t, err)
	result, err := r.Tally()
	require.NoError(t, err)
	return result
}

func TestTallyKeepsSeatsAndBuckets(t *testing.T) {
	t.Parallel()
	const file = "model_a,model_b,winner,response_a,response_b\nz,y,model_a,ééé,x\nz,y,both_bad,,\nalone,alone,tie\ny,z,model_b,,\n"
	assert.Equal(t, &Tally{Names: []string{"y", "z"}, Counts: []rating.Counts{
		{A: 0, B: 1, BWins: 1}, {A: 1, B: 0, AWins: 1, Ties: 1},
	}}, tally(t, file, Options{}))
	assert.Equal(t, []rating.Counts{
		{A: 0, B: 1, BWins: 1}, {A: 1, B: 0, Ties: 1}, {A: 1, B: 0, Bucket: 4, AWins: 1},
	}, tally(t, file, Options{Lengths: true}).Counts)
}

func TestTallyKeepsEachVotersPartWhateverTheOrder(t *testing.T) {
	t.Parallel()
	rows := []string{"z,y,model_a,ann", "y,z,tie,bob", "z,y,model_b,ann", "y,z,model_b,ann", "z,y,tie,", "z,z,tie,cy"}
	file := func() string { return "model_a,model_b,winner,voter\n" + strings.Join(rows, "\n") }
	got := tally(t, file(), Options{})
	var parts [][]rating.Counts
	for counts := range got.VoterCounts {
		parts = append(parts, slices.Clone(counts))
	}
	assert.ElementsMatch(t, [][]rating.Counts{
		{{A: 0, B: 1, BWins: 1}, {A: 1, B: 0, AWins: 1, BWins: 1}},
		{{A: 0, B: 1, Ties: 1}},
	}, parts)
	assert.Equal(t, 2, got.NumVoters())
	slices.Reverse(rows)
	assert.Equal(t, got, tally(t, file(), Options{}))
}

func TestTallyOfSeveralBatches(t *testing.T) {
	t.Parallel()
	for _, battles := range []int{batchBattles, 3*batchBattles + 1} {
		file := "model_a,model_b,winner\n" + strings.Repeat("a,b,model_a\n", battles)
		assert.Equal(t, []rating.Counts{{A: 0, B: 1, AWins: battles}}, tally(t, file, Options{}).Counts)
		r, err := NewReader(t.Context(), strings.NewReader(file+"a,b,perhaps\n"), Options{})
		require.NoError(t, err)
		_, err = r.Tally()
		assert.ErrorContains(t, err, "perhaps")
	}
}

type referenceRatings struct {
	Models []struct {
		Model    string
		Rating   float64
		Sandwich float64 `json:"se_sandwich"`
		Fisher   float64 `json:"se_fisher"`
		rating.Record
	}
	WithSeat struct {
		Advantage float64 `json:"first_seat_advantage"`
		Sandwich  float64 `json:"se_sandwich"`
		Ratings   map[string]float64
	} `json:"with_seat_term"`
}

func TestReferenceRatings(t *testing.T) {
	t.Parallel()
	const path = "../../../shared/reference/battles/crowd-comparisons"
	file, err := os.ReadFile(path + ".csv")
	if os.IsNotExist(err) {
		t.Skip("the reference battles are absent")
	}
	require.NoError(t, err)
	expected, err := os.ReadFile(path + ".expected.json")
	require.NoError(t, err)
	var want referenceRatings
	require.NoError(t, json.Unmarshal(expected, &want))

	original := tally(t, string(file), Options{})
	checkReference(t, want, original, strings.NewReplacer())

	lines := strings.Split(strings.TrimSpace(string(file)), "\n")
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(lines)-1, func(i, j int) { lines[i+1], lines[j+1] = lines[j+1], lines[i+1] })
	assert.Equal(t, original, tally(t, strings.Join(lines, "\n"), Options{}))

	rename := strings.NewReplacer("Claude", "zz", "Weaver", "00", "GPT", "Ω")
	checkReference(t, want, tally(t, rename.Replace(string(file)), Options{}), rename)
}

func checkReference(t *testing.T, want referenceRatings, log *Tally, rename *strings.Replacer) {
	ids := map[string]rating.ID{}
	for id, name := range log.Names {
		ids[name] = id
	}
	board, err := rating.Fit(t.Context(), log.Counts, rating.Options{})
	require.NoError(t, err)
	seated, err := rating.Fit(t.Context(), log.Counts, rating.Options{Seat: true})
	require.NoError(t, err)
	require.Len(t, board.Ratings, len(want.Models))
	for _, m := range want.Models {
		got, _ := board.Rating(ids[rename.Replace(m.Model)])
		assert.InDelta(t, m.Rating, got.Value, 1e-6, m.Model)
		assert.InDelta(t, m.Sandwich, got.StandardError, 1e-6, m.Model)
		assert.InDelta(t, m.Fisher, got.Fisher, 1e-6, m.Model)
		assert.Equal(t, m.Record, got.Record, m.Model)
		got, _ = seated.Rating(got.Model)
		assert.InDelta(t, want.WithSeat.Ratings[m.Model], got.Value, 1e-6, m.Model)
	}
	assert.InDelta(t, want.WithSeat.Advantage, seated.Effects(0).Seat.Value, 1e-6)
	assert.InDelta(t, want.WithSeat.Sandwich, seated.Effects(0).Seat.StandardError, 1e-6)
}
