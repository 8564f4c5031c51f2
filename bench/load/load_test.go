//go:build bench

// Package load_test measures a server under more work than it can do.
package load_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

type M = harness.M

// clients calls ask from n goroutines without a pause, until stop is called.
func clients(n int, ask func()) (stop func()) {
	var running sync.WaitGroup
	var stopped atomic.Bool
	for range n {
		running.Go(func() {
			for !stopped.Load() {
				ask()
			}
		})
	}
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}

func TestFortyClientsOnARealModel(t *testing.T) {
	const timeout, length = 6 * time.Second, 20 * time.Second
	realmodel.Fetch(t, realmodel.SmolLM2)
	s := harness.New(t, "--models-dir="+realmodel.Root(t), fmt.Sprint("--reply-timeout=", timeout), "--unhealthy-after=1s")
	s.Env = []string{"TILTYARD_THREADS=0"}
	s.Start()
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": realmodel.SmolLM2, "generationParams": M{"bestOf": 8, "maxInputTokens": 512, "maxOutputTokens": 64, "stoppingWords": []string{}}})

	var mu sync.Mutex
	var serial atomic.Int64
	outcomes := map[string]int{}
	chat := func() {
		// Each conversation begins differently, so that the engine does not find it in its cache.
		c := harness.Conversation(strings.Repeat("Tell me about the lighthouse and the storm. ", 40))
		c["memory"] = fmt.Sprint(serial.Add(1), " is her number. She keeps a lighthouse.")
		response, err := s.Admin.Post(`mutation($input: ChatInput!) { chat(input: $input) { userErrors { code retryAfterSeconds } } }`, M{"input": M{"submission": slug, "conversation": c}})
		if err != nil {
			t.Error(err)
		}
		refusal := response.Get("data.chat.userErrors.0")
		mu.Lock()
		outcomes[refusal.Get("code").String()]++
		mu.Unlock()
		time.Sleep(time.Duration(refusal.Get("retryAfterSeconds").Int()) * time.Second)
	}
	start := time.Now()
	for range 3 {
		chat()
	}
	alone := 3 / time.Since(start).Seconds()

	clear(outcomes)
	start = time.Now()
	stop := clients(40, chat)
	time.Sleep(length)
	stop()
	took, after := time.Since(start).Seconds(), s.Admin.Submission(slug, "status recentFailures { code }")
	fmt.Printf("%s, best-of-8, --reply-timeout %s: one client gets %.2f replies a second\n", realmodel.SmolLM2, timeout, alone)
	fmt.Printf("  40 clients for %.0f s: %d answered (%.2f of that rate), %d OVERLOADED, %d TIMEOUT; then %s with %d failures recorded\n",
		took, outcomes[""], float64(outcomes[""])/took/alone, outcomes["OVERLOADED"], outcomes["TIMEOUT"], after.Get("status"), after.Get("recentFailures.#").Int())
}

func TestAComparisonBesideVoters(t *testing.T) {
	const conversations, latency = 16, 500 * time.Millisecond
	s := harness.Start(t, "--runtime=none", "--max-open-battles=0")
	models := s.Contestants()
	slugs := []string{models.Add("alder", 1000), models.Add("birch", 1000)}
	var calls atomic.Int64
	for _, name := range []string{"alder", "birch"} {
		models.Script(name, func(r remotetest.Request) remotetest.Answer {
			if !strings.Contains(r.Last(), "a voter") {
				calls.Add(1)
			}
			time.Sleep(latency)
			return remotetest.Answer{Text: "Fine, thanks."}
		})
	}
	for _, voters := range []int{0, 3} {
		stop := clients(voters, func() {
			_, err := s.Admin.Post(harness.Mutation("battleCreate", ""), M{"input": M{"conversation": harness.Conversation("I am a voter.")}})
			assert.NoError(t, err)
		})
		calls.Store(0)
		start := time.Now()
		created := s.Admin.Mutate("comparisonCreate", M{"submissions": slugs, "numConversations": conversations, "judge": "OWNER"}, "comparison { run { id } }")
		s.Admin.Succeeds(created.Get("comparison.run.id").String())
		fmt.Printf("%d replies of a provider that takes %s, beside %d voters: %.1f s and %d calls\n", 2*conversations, latency, voters, time.Since(start).Seconds(), calls.Load())
		stop()
	}
}

func TestAddedTokensAgainstProse(t *testing.T) {
	const size, rounds = 40_000, 9
	// The tiny Qwen3 leaves little to time but the tokenizing.
	s := harness.Start(t, "--models-dir="+filepath.Join(harness.Root(t), "internal/model/agreement/testdata"))
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "checkpoints/qwen3", "generationParams": M{"bestOf": 1, "maxInputTokens": 480, "maxOutputTokens": 4}})
	patterns := []string{"The keeper saw ship %d pass the light at dawn. ", "<think>%d"}
	seconds := make([][]float64, len(patterns))
	for round := range rounds {
		for i, pattern := range patterns {
			var text strings.Builder
			for n := round; text.Len() < size; n++ {
				fmt.Fprintf(&text, pattern, n)
			}
			start := time.Now()
			s.Admin.Chat(slug, text.String())
			seconds[i] = append(seconds[i], time.Since(start).Seconds())
		}
	}
	prose, added := slices.Sorted(slices.Values(seconds[0]))[rounds/2], slices.Sorted(slices.Values(seconds[1]))[rounds/2]
	fmt.Printf("A chat with 40 KB of prose takes %.0f ms, and with 40 KB of added tokens %.0f ms: %.1f times\n", 1000*prose, 1000*added, added/prose)
}
