//go:build bench

package arena_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

const clients, voteRounds, votesPerRound = 64, 7, 3200

// rate has the clients send the operation once for each input, and returns the requests a second.
// The time includes the counting of votes.
func (a *arena) rate(t *testing.T, operation, answer string, inputs []harness.M) float64 {
	return float64(len(inputs)) / seconds(func() {
		var wg sync.WaitGroup
		for client := range clients {
			wg.Go(func() {
				for i := client; i < len(inputs); i += clients {
					response, err := a.app.Post(operation, harness.M{"input": inputs[i]})
					if !assert.Equal(t, answer, response.Raw, err) {
						return
					}
				}
			})
		}
		wg.Wait()
		a.ratedBattles()
	})
}

func (a *arena) voteRate(t *testing.T) float64 {
	return a.rate(t, harness.Mutation("battleVote", "battle { status }"), `{"data":{"result":{"battle":{"status":"VOTED"},"userErrors":[]}}}`, a.take(votesPerRound))
}

func TestGroupCommit(t *testing.T) {
	const total = voteRounds * votesPerRound
	h := history{voted: 10_000, open: total, voters: 10_000}
	grouped, single := newArena(t, h), newArena(t, h, "--vote-batch=1")
	var groups, singles, noOps []float64
	for range voteRounds {
		groups, singles = append(groups, grouped.voteRate(t)), append(singles, single.voteRate(t))
		noOps = append(noOps, grouped.rate(t, "mutation { __typename }", `{"data":{"__typename":"Mutation"}}`, make([]harness.M, votesPerRound)))
	}
	for _, a := range []*arena{grouped, single} {
		a.Kill()
		a.Start()
		require.Equal(t, h.voted+total, a.ratedBattles(), "every acknowledged vote outlives a kill")
	}

	group, each, noOp := median(groups), median(singles), median(noOps)
	fmt.Printf("%d clients, %d submissions, medians of %d rounds of %d requests\n", clients, poolSize, voteRounds, votesPerRound)
	fmt.Printf("  votes a second with group commit  %6.0f\n  with a commit each                %6.0f\n  mutations that do nothing         %6.0f\n", group, each, noOp)
	fmt.Printf("  group commit is %.1f times a commit each (at least 3: %s), and %.2f of the rate of doing nothing\n", group/each, verdict(t, group >= 3*each), group/noOp)
}
