// Package gpu_test takes the real binary through a model's life on a GPU. `make test-gpu` runs it on this
// machine's cards. The other tests run on a simulated card, for which llama-server computes on the CPU.
package gpu_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

type M = harness.M

var (
	realCard = flag.Bool("card", false, "run on this machine's GPUs")
	folder   = flag.String("model", "", "the folder of a checkpoint, in place of SmolLM2-135M-Instruct from the Hub")
)

// leftOver is how far the free memory may be from where it began, for the sake of other programs.
const leftOver = 128 << 20

func TestOnThisMachinesCard(t *testing.T) {
	if !*realCard {
		t.Skip("make test-gpu runs this")
	}
	t.Cleanup(func() {
		assert.False(t, t.Skipped(), "nothing was tested: give a checkpoint with ARGS='-model FOLDER'")
	})
	if *folder == "" {
		*folder = string(realmodel.Fetch(t, realmodel.SmolLM2))
	}
	checkCard(t, serverFor(t, *folder, "--profile-budget=30s"), filepath.Base(*folder), nil)
}

func TestPeerTheCheckOfACardPassesOnASimulatedOne(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "tiny")
	require.NoError(t, modeltest.WriteTo(dir, modeltest.Options{}))
	s := serverFor(t, dir, "--engine-context=1024", "--profile-concurrency=2", "--profile-samples=3")
	simulateCard(t, s)
	checkCard(t, s, "tiny", M{"bestOf": 2, "maxInputTokens": 400, "maxOutputTokens": 8})
}

func serverFor(t *testing.T, folder string, args ...string) *harness.Server {
	return harness.New(t, append(args, "--engine=auto", "--models-dir", filepath.Dir(filepath.Clean(folder)))...)
}

func simulateCard(t *testing.T, s *harness.Server) {
	s.Env = append(s.Env, "PATH="+enginetest.SimulateCard(t)+string(filepath.ListSeparator)+os.Getenv("PATH"), "CUDA_VISIBLE_DEVICES=0")
}

// memory sums what the driver calls free, and what the ledger has reserved by the estimates.
func memory(s *harness.Server) (free, reserved int64) {
	for _, device := range s.Admin.Do("{ devices { freeBytes reservedBytes } }", nil).Get("devices").Array() {
		free, reserved = free+device.Get("freeBytes").Int(), reserved+device.Get("reservedBytes").Int()
	}
	return free, reserved
}

func checkCard(t *testing.T, s *harness.Server, repo string, params M) {
	s.Start()
	card := s.Admin.Do("{ devices { name vendor } }", nil).Get("devices.0")
	require.NotEmpty(t, card.Get("vendor").String(), "the server uses no GPU: see its log below, or run tiltyard doctor")
	idle, _ := memory(s)

	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": repo, "generationParams": params})
	reply := s.Admin.Chat(slug, "What is the capital of France?").Get("text").String()
	require.NotEmpty(t, reply)
	t.Logf("%s on %s says: %s", repo, card.Get("name"), reply)

	leastFree := chatWithFullPrompts(t, s, slug)
	s.Admin.Finish("submissionMeasure", M{"submission": slug, "measurement": "PROFILE"})
	got := s.Admin.Submission(slug, "profile { cpu gpuCounts { name count } latencies { batchSize throughput latencyMean } } holds { artifact { bytes } }")
	assert.NotEmpty(t, got.Get("profile.gpuCounts").Array())
	assert.Empty(t, got.Get("profile.cpu").String())
	assert.Positive(t, got.Get("profile.latencies.0.throughput").Float())
	t.Logf("profile: %s", got.Get("profile").Raw)

	free, estimate := memory(s)
	used := idle - min(free, leastFree)
	t.Logf("memory: estimated %s, and at most %s by the driver's word (%.0f%%)", size(estimate), size(used), 100*float64(used)/float64(estimate))
	assert.LessOrEqual(t, used, estimate, "the estimate is too low, so the ledger would overfill a card")
	assert.Greater(t, used, got.Get("holds.0.artifact.bytes").Int()/2, "the weights are not on the card")

	s.Admin.Finish("submissionTeardown", M{"submission": slug})
	assert.Empty(t, s.Engines())
	assert.Empty(t, s.Files())
	harness.Until(t, "the driver shows the memory as free again", func() bool {
		free, reserved := memory(s)
		return reserved == 0 && idle-free < min(leftOver, used/2)
	})
}

// chatWithFullPrompts asks ten at once, which is more than the cache holds. It returns the least free memory meanwhile.
func chatWithFullPrompts(t *testing.T, s *harness.Server, slug string) (leastFree int64) {
	limit := s.Admin.Submission(slug, "generationParams { maxInputTokens }").Get("generationParams.maxInputTokens").Int()
	var chats errgroup.Group
	for i := range 10 {
		var messages []M
		for turn := range int(limit/10) | 1 {
			text := fmt.Sprint(i, turn, strings.Repeat(" and then the knight rode on", 2))
			messages = append(messages, M{"sender": []string{"USER", "BOT"}[turn%2], "text": text})
		}
		chats.Go(func() error {
			answer := s.Admin.Do(harness.Mutation("chat", "reply { inputTokens }"), M{"input": M{"submission": slug, "conversation": M{"messages": messages}}})
			if answer.Get("result.reply.inputTokens").Int() < limit*3/4 {
				return fmt.Errorf("a full prompt of %d tokens got %s", limit, answer.Raw)
			}
			return nil
		})
	}
	done := make(chan error, 1)
	go func() { done <- chats.Wait() }()
	for leastFree, _ = memory(s); ; {
		select {
		case err := <-done:
			require.NoError(t, err)
			return leastFree
		case <-time.After(100 * time.Millisecond):
			free, _ := memory(s)
			leastFree = min(leastFree, free)
		}
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }
