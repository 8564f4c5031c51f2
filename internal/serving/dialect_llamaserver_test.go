package serving_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// both serves one checkpoint from llama-server and from the built-in engine.
func both(t *testing.T, checkpoint modeltest.Options, args ...string) (peer, ours *serving.Client, info model.Info) {
	path, info, _ := modeltest.GGUF(t, checkpoint)
	url, _ := enginetest.ServeLlamaServer(t, "llama-server", path, append(args, "-np", "3", "-kvu", "-c", "1024", "-t", "1")...)
	return enginetest.Connect(t, url), enginetest.Start(t, engine.Options{Model: path, Pooling: info.Pooling}), info
}

func TestPeerLlamaServerCompletesAsTheBuiltInEngineDoes(t *testing.T) {
	t.Parallel()
	peer, ours, info := both(t, modeltest.Options{Oddities: []modeltest.Oddity{modeltest.SeveralEnds}})
	const text = "hello </s> knight 🙂"
	prompt, err := ours.Tokenize(t.Context(), text)
	require.NoError(t, err)
	complete := func(t *testing.T, client *serving.Client, req serving.Request) []serving.Candidate {
		req.Prompt = prompt
		candidates, err := client.Complete(t.Context(), req)
		require.NoError(t, err)
		return candidates
	}
	greedy := complete(t, ours, serving.Request{MaxTokens: 6})[0]

	t.Run("tokens and logits", func(t *testing.T) {
		ids, err := peer.Tokenize(t.Context(), text)
		require.NoError(t, err)
		assert.Equal(t, prompt, ids)
		want, err := ours.NextTokens(t.Context(), prompt, 5)
		require.NoError(t, err)
		got, err := peer.NextTokens(t.Context(), prompt, 5)
		require.NoError(t, err)
		assert.Equal(t, want[0].ID, got[0].ID)
		assert.InDelta(t, want[4].LogProb, got[4].LogProb, 0.05)
	})

	t.Run("greedy text, stops, ends and streams", func(t *testing.T) {
		words := strings.Fields(greedy.Text)
		third, err := ours.Tokenize(t.Context(), " "+words[2])
		require.NoError(t, err)
		for _, req := range []serving.Request{{}, {Stop: []string{words[3] + " " + words[4]}}, {Ends: third}} {
			req.MaxTokens = 6
			want, streamed := complete(t, ours, req)[0], ""
			for _, req.OnText = range []func(string){nil, func(piece string) { streamed += piece }} {
				got := complete(t, peer, req)[0]
				assert.Equal(t, []any{want.Text, want.Tokens, want.Truncated}, []any{got.Text, got.Tokens, got.Truncated})
				assert.InDelta(t, want.MeanLogProb, got.MeanLogProb, 0.05)
			}
			assert.Equal(t, want.Text, streamed)
		}
	})

	t.Run("more candidates than slots", func(t *testing.T) {
		run := func() (texts []string) {
			for _, c := range complete(t, peer, serving.Request{Candidates: 7, MaxTokens: 6, Temperature: 1, TopK: 40, Seed: new(uint32(1))}) {
				texts = append(texts, c.Text)
			}
			return texts
		}
		texts := run()
		assert.Equal(t, texts, run())
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(texts))), 7)
	})

	t.Run("invalid bytes and control tokens", func(t *testing.T) {
		req := serving.Request{Candidates: 6, MaxTokens: 40, Temperature: 1000, Seed: new(uint32(1)), Ends: info.Vocabulary.Ends}
		for _, c := range complete(t, peer, req) {
			assert.True(t, utf8.ValidString(c.Text))
			assert.NotRegexp(t, `</?s>|<end\d>`, c.Text)
		}
	})

	t.Run("a stop word before any text", func(t *testing.T) {
		first, rest, _ := strings.Cut(strings.TrimSpace(greedy.Text), " ")
		req := serving.Request{MaxTokens: 6, Stop: []string{first}}
		want, _, _ := strings.Cut(rest, first)
		require.NotEmpty(t, want)
		for _, client := range []*serving.Client{ours, peer} {
			assert.Equal(t, strings.TrimSpace(want), strings.TrimSpace(complete(t, client, req)[0].Text))
		}
	})

	t.Run("the repetition penalty counts the prompt", func(t *testing.T) {
		plain, err := ours.Tokenize(t.Context(), greedy.Text)
		require.NoError(t, err)
		req := serving.Request{Prompt: slices.Concat(plain, prompt, prompt), MaxTokens: 6}
		texts := map[*serving.Client][]string{}
		for _, req.RepetitionPenalty = range []float64{1, 5} {
			for _, client := range []*serving.Client{ours, peer} {
				candidates, err := client.Complete(t.Context(), req)
				require.NoError(t, err)
				texts[client] = append(texts[client], candidates[0].Text)
			}
		}
		assert.Equal(t, texts[ours], texts[peer])
		assert.NotEqual(t, strings.Fields(texts[ours][0])[0], strings.Fields(texts[ours][1])[0], "only the prompt can change the first word")
	})

	t.Run("refusals", func(t *testing.T) {
		_, err := peer.Complete(t.Context(), serving.Request{Prompt: make([]int32, 2000), MaxTokens: 1})
		assert.True(t, fault.Is(err, fault.LimitExceeded), err)
		_, err = peer.Complete(t.Context(), serving.Request{Prompt: []int32{99999}, MaxTokens: 1})
		assert.True(t, fault.Is(err, fault.InvalidInput), err)
	})
}

func TestPeerLlamaServerAgreesOnKQuants(t *testing.T) {
	t.Parallel()
	source := modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 3, Hidden: 256, FeedForward: 512}})
	// Q4_K_M holds both Q4_K and Q6_K.
	path, _, _ := modeltest.Convert(t, source, quant.SchemeQ4KM)
	url, _ := enginetest.ServeLlamaServer(t, "llama-server", path, "-c", "512", "-t", "1")
	prompt := []int32{20, 30, 40, 50, 60, 70, 80, 90, 21, 31, 41}

	want, err := enginetest.Connect(t, url).NextTokens(t.Context(), prompt, 5)
	require.NoError(t, err)
	got, err := enginetest.Start(t, engine.Options{Model: path}).NextTokens(t.Context(), prompt, 20)
	require.NoError(t, err)

	require.Len(t, want, 5)
	for _, token := range want {
		at := slices.IndexFunc(got, func(ours serving.TokenLogProb) bool { return ours.ID == token.ID })
		require.GreaterOrEqual(t, at, 0, "token %d", token.ID)
		assert.InDelta(t, token.LogProb, got[at].LogProb, 0.1, "token %d", token.ID)
	}
}

func TestPeerLlamaServerEmbedsAsTheBuiltInEngineDoes(t *testing.T) {
	t.Parallel()
	for architecture, pooling := range map[modeltest.Architecture]string{modeltest.GPT2: "last", modeltest.DistilBERT: "cls"} {
		peer, ours, _ := both(t, modeltest.Options{Architecture: architecture, Labels: []string{"no", "yes"}}, "--embeddings", "--pooling", pooling)
		for _, inputs := range [][][]int32{{{20, 30, 40}}, {{20, 30, 40, 50}, {20, 30, 41}, {21}, {20, 30, 40, 50, 60}}} {
			want, err := ours.Embed(t.Context(), inputs)
			require.NoError(t, err)
			got, err := peer.Embed(t.Context(), inputs)
			require.NoError(t, err)
			for i := range want {
				assert.InDeltaSlice(t, want[i], got[i], 0.05, "%s, input %d", architecture, i)
			}
		}
		_, err := peer.Embed(t.Context(), [][]int32{make([]int32, 2000)})
		assert.True(t, fault.Is(err, fault.LimitExceeded), err)
	}
}
