//go:build bench

package reward_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
)

var pairCount = flag.Int("pairs", 2000, "pairs to train on")

// longPairs returns a file in which each pair has a conversation of its own that fills the backbone's context, and
// two replies of 45 words, which is about the 64 tokens that a reply may have by default.
func longPairs(t *testing.T, from, to int) []byte {
	words := strings.Fields(strings.Join(messages(t), " "))
	var file bytes.Buffer
	for i := from; i < to; i++ {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		say := func(role string, count int, last string) map[string]string {
			var text strings.Builder
			for range count {
				text.WriteString(words[random.IntN(len(words))] + " ")
			}
			return map[string]string{"role": role, "content": text.String() + last}
		}
		require.NoError(t, json.NewEncoder(&file).Encode(map[string][]any{
			"prompt": {say("system", 40, ""), say("user", 50, ""), say("assistant", 50, ""), say("user", 30, "")},
			"chosen": {say("assistant", 44, "lovely")}, "rejected": {say("assistant", 44, "horrid")},
		}))
	}
	return file.Bytes()
}

// trainBinary returns the time of `tiltyard reward train`, and the most memory that it held together with its engine.
func trainBinary(t *testing.T, dir string, pairs []byte) (elapsed time.Duration, memory uint64) {
	command := exec.CommandContext(t.Context(), os.Getenv("TILTYARD_BIN"), "reward", "train", "-", "-o", filepath.Join(dir, "reward.json"),
		"--models-dir", realmodel.Root(t), "--cache", dir, "--threads", strconv.Itoa(*threads))
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(pairs), t.Output(), t.Output()
	start := time.Now()
	require.NoError(t, command.Start(), "TILTYARD_BIN must name the binary")
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for {
		select {
		case err := <-exited:
			require.NoError(t, err)
			elapsed = time.Since(start)
			t.Logf("%s, of which %s on a processor; %d MB at most", elapsed.Round(time.Second),
				(command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Round(time.Second), memory/1e6)
			return elapsed, memory
		case <-time.After(500 * time.Millisecond):
			memory = max(memory, residentBytes(&process.Process{Pid: int32(command.Process.Pid)}))
		}
	}
}

func residentBytes(p *process.Process) (total uint64) {
	if info, err := p.MemoryInfo(); err == nil {
		total = info.RSS
	}
	children, _ := p.Children() // One that has just ended has none.
	for _, child := range children {
		total += residentBytes(child)
	}
	return total
}

func TestCostOfTraining(t *testing.T) {
	realmodel.Fetch(t, preference.DefaultBackbone().Repo)
	dir := t.TempDir()
	first, memory := trainBinary(t, dir, longPairs(t, 0, *pairCount))
	assert.Less(t, first, 15*time.Minute)
	assert.Less(t, memory, uint64(1e9))

	t.Log("Again, with a twentieth more:")
	again, _ := trainBinary(t, dir, longPairs(t, 0, *pairCount*21/20))
	assert.Less(t, again, first/4)
}

// The chat model finds all but the newest turn in its cache, as it does in use. The backbone's window moves on, so
// it does not.
func TestCostOfScoring(t *testing.T) {
	w, options := startWriter(t, smolLM2Medium), backbone(t, preference.DefaultBackbone().Layers, model.PoolMean)
	var writing, scoring time.Duration
	for i, persona := range personas {
		c := persona
		for turn, text := range messages(t)[i*8:][:8] {
			c = saying(c, prompt.User, text)
			start := time.Now()
			replies := w.write(t, c, serving.Request{Candidates: 8, Temperature: 1, TopK: 40, Seed: new(uint32(turn))})
			written := time.Now()
			_, err := options.States(t.Context(), c, replies)
			require.NoError(t, err)
			writing, scoring = writing+written.Sub(start), scoring+time.Since(written)
			c = saying(c, prompt.Bot, replies[0])
		}
	}
	t.Logf("24 turns of 3 chats: %s to write 8 candidates, %s to read their states, which adds %.1f%%",
		(writing / 24).Round(time.Millisecond), (scoring / 24).Round(time.Millisecond), 100*scoring.Seconds()/writing.Seconds())
	assert.LessOrEqual(t, scoring, writing/4)
}
