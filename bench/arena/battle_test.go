//go:build bench

package arena_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
)

func TestABattleAgainstItsRepliesInTurn(t *testing.T) {
	const rounds = 7
	repos := []string{realmodel.SmolLM2, realmodel.DistilGPT2}
	for _, repo := range repos {
		realmodel.Fetch(t, repo)
	}
	s := harness.New(t, "--models-dir="+realmodel.Root(t))
	s.Env = []string{"TILTYARD_THREADS=0"}
	s.Start()
	var slugs []string
	for _, repo := range repos {
		// With no stop word, one candidate or another of the eight nearly always runs to the end.
		slugs = append(slugs, s.Admin.Finish("submissionCreate", harness.M{
			"modelRepo": repo, "generationParams": harness.M{"maxInputTokens": 512, "stoppingWords": []string{}},
		}))
	}

	// Each conversation begins differently, so that no engine finds it in its cache.
	asked := 0
	conversation := func() harness.M {
		asked++
		c := harness.Conversation(strings.Repeat("Tell me about the lighthouse and the storm. ", 80))
		c["botName"], c["memory"] = fmt.Sprint(asked, " Keeper"), "She keeps a lighthouse."
		return c
	}
	var battles, turns []float64
	for range rounds {
		battles = append(battles, seconds(func() {
			s.Admin.Mutate("battleCreate", harness.M{"conversation": conversation()}, "battle { replyA replyB }")
		}))
		turns = append(turns, seconds(func() {
			for _, slug := range slugs {
				s.Admin.Mutate("chat", harness.M{"submission": slug, "conversation": conversation()}, "reply { text }")
			}
		}))
	}
	battle, inTurn := median(battles), median(turns)
	fmt.Printf("%s at Q8_0, best-of-8, 512 + 64 tokens, medians of %d rounds\n", strings.Join(repos, " and "), rounds)
	fmt.Printf("  a battle %.2f s, its two replies in turn %.2f s: %.2f times (at most 1.2: %s)\n", battle, inTurn, battle/inTurn, verdict(t, battle <= 1.2*inTurn))
}
