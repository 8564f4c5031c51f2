//go:build bench

package arena_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

const (
	languages, characters = 10, 990
	// commonTag is on half of the battles.
	commonTag = "lang:0"
)

// drawTags returns a battle's four tags: its depth, one of ten languages, each half as common as the last, and
// two of the characters.
func drawTags(random *rand.Rand) []string {
	first := random.IntN(characters)
	return slices.Sorted(slices.Values([]string{
		[]string{"depth:1", "depth:2-4", "depth:5-9", "depth:10-24"}[random.IntN(4)],
		fmt.Sprint("lang:", min(languages-1, int(random.ExpFloat64()/math.Ln2))),
		fmt.Sprint("character:", first), fmt.Sprint("character:", (first+1+random.IntN(characters-1))%characters),
	}))
}

func TestTagsSlowNoVoteAndNoBoard(t *testing.T) {
	const rounds, groupRounds, battles = 300, 5, 1_000_000
	h := history{voted: battles, open: rounds + groupRounds*votesPerRound, voters: 10_000}
	plain := newArena(t, h)
	h.tagged = true
	tagged := newArena(t, h)

	readBoard := func(a *arena, tag string) {
		variables := harness.M{}
		if a == tagged && tag != "" {
			variables["tag"] = tag
		}
		page := a.app.Do(`query($tag: String) { leaderboard(tag: $tag) { edges { node { rank numBattles rating { value low high } submission { slug } } } } }`, variables)
		require.Len(t, page.Get("leaderboard.edges").Array(), poolSize)
	}
	steps := []struct {
		name string
		do   func(a *arena, round int)
	}{
		{"a battle, with models that answer at once", func(a *arena, round int) {
			input := harness.M{"voter": fmt.Sprint("voter-", round), "conversation": harness.Conversation("Hello.")}
			if a == tagged {
				input["tags"] = []string{commonTag, fmt.Sprint("character:", round), fmt.Sprint("character:", rounds+round)}
			}
			a.app.Mutate("battleCreate", input, "battle { id }")
		}},
		{"a vote", func(a *arena, _ int) { a.app.Mutate("battleVote", a.take(1)[0], harness.BattleFields) }},
		{"the leaderboard, with that vote counted", func(a *arena, _ int) { readBoard(a, "") }},
		{"the leaderboard again", func(a *arena, _ int) { readBoard(a, "") }},
		{"that of one of ten tags, against the whole", func(a *arena, round int) { readBoard(a, fmt.Sprint("character:", round%10)) }},
	}
	times := make([][2][]float64, len(steps))
	for round := range rounds {
		for k, a := range []*arena{plain, tagged} {
			for i, step := range steps {
				times[i][k] = append(times[i][k], 1000*seconds(func() { step.do(a, round) }))
			}
		}
	}
	var underLoad [2][]float64
	for range groupRounds {
		for k, a := range []*arena{plain, tagged} {
			underLoad[k] = append(underLoad[k], 1000/a.voteRate(t))
		}
	}
	require.Equal(t, battles+h.open, tagged.ratedBattles())

	fmt.Printf("%d battles, %d submissions, %d voters: median ms without tags, and with 3 of %d and a depth on each battle\n", battles, poolSize, h.voters, languages+characters)
	report := func(name string, times [2][]float64) {
		without, with := median(times[0]), median(times[1])
		fmt.Printf("  %-43s %5.2f %5.2f  %.2f times (at most 2: %s)\n", name, without, with, with/without, verdict(t, with <= 2*without))
	}
	for i, step := range steps {
		report(step.name, times[i])
	}
	report(fmt.Sprintf("a counted vote, from %d clients", clients), underLoad)

	fmt.Println("Median ms of 3 requests for what is not kept from an earlier one")
	unkept := func(name string, do func(i int)) {
		var times []float64
		for i := range 3 {
			// An erasure drops what is kept, also that of a voter who is not known.
			tagged.app.Mutate("voterErase", harness.M{"voter": "nobody"}, "")
			times = append(times, 1000*seconds(func() { do(i) }))
		}
		fmt.Printf("  %-43s %5.0f\n", name, median(times))
	}
	unkept("the board of a tag on 2,000 battles", func(i int) { readBoard(tagged, fmt.Sprint("character:", 500+i)) })
	unkept("the board of a tag on 500,000", func(int) { readBoard(tagged, commonTag) })
	unkept("the segments of a submission with 67,000", func(i int) {
		require.Len(t, tagged.app.Submission(fmt.Sprint("model-", i), "segments { tag winRatio { low } }").Get("segments").Array(), 50)
	})
	for name, tag := range map[string]string{"rare": "character:7", "common": commonTag} {
		unkept("10 battles that it lost, with a "+name+" tag", func(i int) {
			page := tagged.app.Do(`query($slug: String, $tag: String!) {
				battles(first: 10, opened: true, submission: $slug, where: {outcome: LOST, tags: [$tag]}) { edges { node { tags } } }
			}`, harness.M{"slug": fmt.Sprint("model-", i), "tag": tag})
			require.Len(t, page.Get("battles.edges").Array(), 10)
		})
	}
}
