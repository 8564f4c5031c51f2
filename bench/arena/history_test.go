//go:build bench

package arena_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
)

func TestALongHistorySlowsNothing(t *testing.T) {
	for _, voters := range []int{10_000, 100_000} {
		t.Run(fmt.Sprint(voters), func(t *testing.T) { compareHistories(t, voters) })
	}
}

func compareHistories(t *testing.T, voters int) {
	const rounds, short, long = 300, 10_000, 1_000_000
	arenas := []*arena{
		newArena(t, history{voted: short, open: rounds, voters: voters}),
		newArena(t, history{voted: long, open: rounds, voters: voters}),
	}
	leaderboard := func(a *arena, _ int) {
		page := a.app.Do("{ leaderboard { edges { node { rank rating { value low high } submission { slug numBattles numWins } } } } }", nil)
		require.Len(t, page.Get("leaderboard.edges").Array(), poolSize)
	}
	steps := []struct {
		name string
		do   func(a *arena, round int)
	}{
		{"a battle, with models that answer at once", func(a *arena, round int) {
			a.app.Mutate("battleCreate", harness.M{"voter": fmt.Sprint("voter-", round), "conversation": harness.Conversation("Hello.")}, "battle { id }")
		}},
		{"a vote", func(a *arena, _ int) { a.app.Mutate("battleVote", a.take(1)[0], harness.BattleFields) }},
		{"the leaderboard, with that vote counted", leaderboard},
		{"the leaderboard again", leaderboard},
	}

	times := make([][2][]float64, len(steps))
	for round := range rounds {
		for size, a := range arenas {
			for i, step := range steps {
				times[i][size] = append(times[i][size], 1000*seconds(func() { step.do(a, round) }))
			}
		}
	}
	require.Equal(t, long+rounds, arenas[1].ratedBattles())
	fmt.Printf("%d submissions, %d voters, median ms of %d requests at %d and at %d stored battles\n", poolSize, voters, rounds, short, long)
	for i, step := range steps {
		few, many := median(times[i][0]), median(times[i][1])
		fmt.Printf("  %-43s %5.2f %5.2f  %.2f times (at most 2: %s)\n", step.name, few, many, many/few, verdict(t, many <= 2*few))
	}
}

func TestUpgradeAndRecount(t *testing.T) {
	h := history{voted: 100_000, voters: 10, format1: true}
	a := newArena(t, h)
	tables := traffic.Tables(t, a.Server)
	backfill := seconds(func() {
		harness.Until(t, "the old votes have their voters", func() bool { return traffic.Select(t, tables, "SELECT id FROM backfills WHERE done") != nil })
	})
	var voided int
	recount := seconds(func() {
		voided = int(a.app.Mutate("voterVoid", harness.M{"voter": "voter-0"}, "battles").Get("battles").Int())
	})
	require.Equal(t, h.voted-voided, a.ratedBattles())
	traffic.AssertConsistent(t, tables)
	fmt.Printf("Attributing %d votes of format 1 took %.1f s, and voiding %d of them %.1f s.\n", h.voted, backfill, voided, recount)
}
