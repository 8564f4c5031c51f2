package voters

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

// honestTally has voters who go by the strengths of four models, and returns their arena.
func honestTally(voters, votesEach int) (*tally, *ratingtest.Arena) {
	t, arena := newTally(), ratingtest.NewArena(1, 0, 0)
	arena.Strengths, arena.TieRate = []float64{900, 1000, 1100, 1200}, 0.2
	for i := range voters * votesEach {
		a, b := arena.Pair(4)
		t.add(fmt.Sprint("honest", i%voters), fmt.Sprint(a), fmt.Sprint(b), arena.Score(arena.Strengths[a], arena.Strengths[b]))
	}
	return t, arena
}

func oddOnes(voters []*Figures) map[string][]Oddity {
	odd := map[string][]Oddity{}
	for _, f := range voters {
		if len(f.Oddities()) > 0 {
			odd[f.id] = f.Oddities()
		}
	}
	return odd
}

func TestAVoterWhoOutvotesAllOthersIsStillAgainstTheCrowd(t *testing.T) {
	t.Parallel()
	tally, arena := honestTally(9, 100)
	for range 2000 {
		a, b := arena.Pair(4)
		tally.add("vandal", fmt.Sprint(min(a, b)), fmt.Sprint(max(a, b)), 1)
		tally.add("vandal", fmt.Sprint(max(a, b)), fmt.Sprint(min(a, b)), 0)
	}
	for range 60 {
		a, b := arena.Pair(4)
		tally.add("lazy", fmt.Sprint(a), fmt.Sprint(b), 0)
	}
	assert.Equal(t, map[string][]Oddity{"vandal": {AgainstCrowd}, "lazy": {OneSeat}}, oddOnes(tally.figures(4960)))
	assert.InDelta(t, 4000.0/4960, tally.voters["vandal"].Share, 1e-9)
	assert.Equal(t, []float64{1, 0}, []float64{*tally.voters["vandal"].AgainstCrowdShare(), *tally.voters["lazy"].FirstSeatShare()})
}

func TestHonestVotersAreSeldomOdd(t *testing.T) {
	t.Parallel()
	tally, _ := honestTally(2000, 25)
	assert.Less(t, len(oddOnes(tally.figures(50_000))), 6)
}

func TestFewVotesAreNoHabit(t *testing.T) {
	t.Parallel()
	tally := newTally()
	for range 10 {
		tally.add("ann", "a", "b", 1)
		tally.add("bob", "a", "b", 0.5)
	}
	assert.Empty(t, oddOnes(tally.figures(20)))
	assert.Nil(t, tally.voters["bob"].FirstSeatShare())
	assert.Nil(t, tally.voters["ann"].AgainstCrowdShare(), "there is no crowd")
	tally.add("ann", "a", "b", 1)
	assert.Equal(t, []Oddity{OneSeat}, tally.voters["ann"].Oddities())
}

func TestVoidVotersAreNoPartOfTheCrowd(t *testing.T) {
	t.Parallel()
	tally := newTally()
	for _, id := range []string{"ann", "bob", "cy"} {
		tally.add(id, "a", "b", 1)
	}
	for _, id := range []string{"bot1", "bot2", "bot3"} {
		tally.voter(id).void = true
		tally.add(id, "a", "b", 0)
	}
	tally.figures(3)
	assert.Equal(t, []float64{0, 1}, []float64{*tally.voters["ann"].AgainstCrowdShare(), *tally.voters["bot1"].AgainstCrowdShare()})
	assert.InDelta(t, 0.25, tally.voters["bot1"].Share, 1e-9)
}
