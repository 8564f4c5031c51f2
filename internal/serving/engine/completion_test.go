package engine_test

import (
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func TestSeededCandidatesDifferAndRepeat(t *testing.T) {
	t.Parallel()
	client := setup(t, modeltest.Options{}, engine.Options{})
	req := seeded(tokens(1, 300), 8, 6)

	first := complete(t, client, req)

	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(texts(first)))), 8)
	for _, c := range first {
		assert.Equal(t, []any{6, true, 6}, []any{c.Tokens, c.Truncated, len(strings.Fields(c.Text))})
	}
	assert.Equal(t, texts(first), texts(complete(t, client, req)))
	req.Seed = nil
	unseeded := texts(complete(t, client, req))
	assert.NotEqual(t, unseeded, texts(complete(t, client, req)))
}

func TestGreedyFollowsTheLikeliestTokens(t *testing.T) {
	t.Parallel()
	for _, architecture := range []modeltest.Architecture{modeltest.Llama, modeltest.GPT2} {
		client := setup(t, modeltest.Options{Architecture: architecture}, engine.Options{})
		prompt := tokens(2, 20)
		got := complete(t, client, serving.Request{Prompt: prompt, Candidates: 2, MaxTokens: 4})

		sum, walked := 0.0, prompt
		for range 4 {
			top, err := client.NextTokens(t.Context(), walked, 3)
			require.NoError(t, err)
			require.Len(t, top, 3)
			sum, walked = sum+top[0].LogProb, append(walked, top[0].ID)
		}
		ids, err := client.Tokenize(t.Context(), got[1].Text)
		require.NoError(t, err)
		assert.Equal(t, walked[len(prompt):], ids)
		assert.InDelta(t, sum/4, got[1].MeanLogProb, 0.01)
	}
}

func TestSettingsReachTheSampler(t *testing.T) {
	t.Parallel()
	client := setup(t, modeltest.Options{}, engine.Options{})
	reply := func(req serving.Request) string {
		req.Prompt, req.Candidates, req.MaxTokens = tokens(1, 9), 1, 30
		return complete(t, client, req)[0].Text
	}
	distinct := func(text string) int { return len(slices.Compact(slices.Sorted(strings.FieldsSeq(text)))) }
	greedy := reply(serving.Request{})

	assert.NotEqual(t, greedy, reply(serving.Request{Temperature: 2}))
	assert.Equal(t, greedy, reply(serving.Request{Temperature: 2, TopK: 1}))
	assert.Equal(t, greedy, reply(serving.Request{Temperature: 2, TopP: 1e-6}))
	assert.Equal(t, greedy, reply(serving.Request{Temperature: 2, MinP: 1}))
	assert.Equal(t, 1, distinct(reply(serving.Request{PresencePenalty: -50})))
	assert.Equal(t, 1, distinct(reply(serving.Request{FrequencyPenalty: -50})))
}

func TestPenaltiesIgnoreThePrompt(t *testing.T) {
	t.Parallel()
	client := setup(t, modeltest.Options{}, engine.Options{})
	everyWord, err := client.Tokenize(t.Context(), " "+strings.Join(strings.Fields(tiny.Words), " "))
	require.NoError(t, err)
	req := serving.Request{Prompt: everyWord, Candidates: 1, MaxTokens: 1}
	plain := complete(t, client, req)
	req.PresencePenalty = 100
	assert.Equal(t, texts(plain), texts(complete(t, client, req)))
}

func TestAStopWordSpansTokensAlsoInAStream(t *testing.T) {
	t.Parallel()
	client := setup(t, modeltest.Options{}, engine.Options{})
	req := seeded(tokens(3, 10), 1, 12)
	whole := complete(t, client, req)[0].Text
	words := strings.Fields(whole)
	req.Stop = []string{"never", words[6][len(words[6])-1:] + " " + words[7] + " " + words[8][:1]}
	var pieces []string
	req.OnText = func(piece string) { pieces = append(pieces, piece) }

	got := complete(t, client, req)[0]

	want, _, _ := strings.Cut(whole, req.Stop[1])
	assert.Equal(t, []any{want, 9, false}, []any{got.Text, got.Tokens, got.Truncated})
	assert.Equal(t, want, strings.Join(pieces, ""))
	assert.Greater(t, len(pieces), 4)
}

// At a huge temperature every token is as likely as any: end tokens, control tokens and lone bytes too.
func TestEveryKindOfTokenIsHandled(t *testing.T) {
	t.Parallel()
	path, info, _ := modeltest.GGUF(t, modeltest.Options{Oddities: []modeltest.Oddity{modeltest.SeveralEnds}})
	req := wire.CompletionRequest{
		Prompt: tokens(1, 3), Candidates: 150, MaxTokens: 80, Temperature: 1e6, TopP: 1, TopLogProbs: 1,
		Seed: new(uint32(1)), Stop: []string{"<s>"}, Ends: []int32{70},
	}
	encoded, err := json.Marshal(req)
	require.NoError(t, err)
	status, body := send(t, enginetest.Serve(t, engine.Options{Model: path})+"/completion", string(encoded))
	require.Equal(t, http.StatusOK, status, body)
	var results []wire.Completion
	require.NoError(t, json.Unmarshal([]byte(body), &results))

	want := map[int32]string{info.Vocabulary.Controls["<s>"]: wire.StopWord, 70: wire.StopEnd}
	for _, id := range info.Vocabulary.Ends {
		want[id] = wire.StopEnd
	}
	require.Len(t, want, 7)
	got := map[int32]string{}
	for _, result := range results {
		for _, step := range result.Steps[:result.Tokens-1] {
			require.NotContains(t, want, step.ID)
		}
		if result.StopType != wire.StopLimit {
			got[result.Steps[result.Tokens-1].ID] = result.StopType
		}
		assert.NotRegexp(t, `</?s>|<end\d>`, result.Content)
	}
	assert.Equal(t, want, got)
	assert.True(t, utf8.ValidString(body) && strings.ContainsRune(body, utf8.RuneError))
}

// logProbs returns the whole distribution after a prompt, by token id.
func logProbs(t *testing.T, client *serving.Client, prompt []int32) []float64 {
	top, err := client.NextTokens(t.Context(), prompt, 1000)
	require.NoError(t, err)
	all := make([]float64, len(top))
	for _, token := range top {
		all[token.ID] = token.LogProb
	}
	return all
}

func TestTheNextTurnReusesTheCacheAndGetsTheSameLogits(t *testing.T) {
	t.Parallel()
	path := gguf(t, modeltest.Options{Shape: tiny.Shape{Heads: 4, KVHeads: 2}})
	warm, cold := enginetest.Start(t, engine.Options{Model: path}), enginetest.Start(t, engine.Options{Model: path})
	complete(t, warm, seeded(tokens(1, 400), 4, 8))
	complete(t, warm, seeded(tokens(2, 100), 4, 8))
	next := slices.Concat(tokens(1, 400), tokens(3, 30))

	assert.Equal(t, 400, complete(t, warm, seeded(next, 4, 8))[0].Reused)
	assert.InDeltaSlice(t, logProbs(t, cold, next), logProbs(t, warm, next), 0.02)
}

func TestASlidingWindowIsNeverReusedWithHoles(t *testing.T) {
	t.Parallel()
	path := gguf(t, modeltest.Options{Architecture: modeltest.Gemma3, Oddities: []modeltest.Oddity{modeltest.Setting("sliding_window", 16)}})
	warm, cold := enginetest.Start(t, engine.Options{Model: path, Context: 256}), enginetest.Start(t, engine.Options{Model: path})
	// These wrap round the cache, and so take the cells that have left the first prompt's window.
	complete(t, warm, seeded(tokens(1, 180), 1, 1))
	for seed := 2; seed < 8; seed++ {
		complete(t, warm, seeded(tokens(seed, 2), 6, 11))
	}
	for _, length := range []int{185, 60} {
		assert.InDeltaSlice(t, logProbs(t, cold, tokens(1, length)), logProbs(t, warm, tokens(1, length)), 0.02)
	}
}

func TestACrowdedEngineAnswersAsAnEmptyOneDoes(t *testing.T) {
	t.Parallel()
	path := gguf(t, modeltest.Options{})
	crowded := enginetest.Start(t, engine.Options{Model: path, Context: 256, Sequences: 3})
	empty := enginetest.Start(t, engine.Options{Model: path})
	request := func(i int) serving.Request { return seeded(tokens(i%5, 20+18*i), 1+i%7, 5) }

	got := make([][]serving.Candidate, 12)
	var group errgroup.Group
	for i := range got {
		group.Go(func() (err error) { got[i], err = crowded.Complete(t.Context(), request(i)); return err })
	}
	require.NoError(t, group.Wait())

	// A rounding difference can tip a rare draw the other way; a wrong cache would change them all.
	different := 0
	for i := range got {
		for j, want := range complete(t, empty, request(i)) {
			if want.Text != got[i][j].Text || math.Abs(want.MeanLogProb-got[i][j].MeanLogProb) > 0.01 {
				different++
			}
		}
	}
	assert.LessOrEqual(t, different, 4)
}

func TestThreadsChangeBetweenSteps(t *testing.T) {
	t.Parallel()
	client := setup(t, modeltest.Options{}, engine.Options{})
	req := seeded(tokens(1, 20), 2, 2)
	want := texts(complete(t, client, req))
	for _, threads := range []int{2, 1, 2} {
		require.NoError(t, client.SetThreads(t.Context(), threads))
		assert.Equal(t, want, texts(complete(t, client, req)))
	}
}
