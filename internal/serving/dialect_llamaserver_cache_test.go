package serving_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// Ten full prompts are five caches, and the slots would take them all at once.
const (
	smallCache = 1024
	fullPrompt = 480
	prompts    = 10
)

// smallLlamaServer starts the real one with a runtime's flags. requests counts what reaches it for work.
func smallLlamaServer(t *testing.T, checkpoint modeltest.Options) (address string, requests *atomic.Int32) {
	path, info, _ := modeltest.GGUF(t, checkpoint)
	spec := serving.Spec{Model: info, ContextTokens: smallCache, Sequences: 2 * prompts}
	direct, _ := enginetest.ServeLlamaServer(t, "llama-server", path, append(spec.LlamaServerFlags(1), "--cache-ram", "0")...)
	target, err := url.Parse(direct)
	require.NoError(t, err)
	proxy, requests := httputil.NewSingleHostReverseProxy(target), &atomic.Int32{}
	proxy.Transport, proxy.FlushInterval = &http.Transport{DisableKeepAlives: true}, -1
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/completion" || r.URL.Path == "/embedding" {
			requests.Add(1)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL, requests
}

// distinctPrompt shares no start with that of another number.
func distinctPrompt(number int) []int32 {
	prompt := make([]int32, fullPrompt)
	for i := range prompt {
		prompt[i] = int32(20 + (number*7+i*(number+1))%200)
	}
	return prompt
}

func together(each func(number int)) {
	var all sync.WaitGroup
	for number := range prompts {
		all.Go(func() { each(number) })
	}
	all.Wait()
}

func TestPeerLlamaServerAnswersTenFullPromptsAtOnce(t *testing.T) {
	t.Parallel()
	address, requests := smallLlamaServer(t, modeltest.Options{})
	answerAll := func(t *testing.T, candidates int, clientOf func(number int) *serving.Client) {
		requests.Store(0)
		together(func(number int) {
			var streamed strings.Builder
			got, err := clientOf(number).Complete(t.Context(), serving.Request{
				Prompt: distinctPrompt(number), Candidates: candidates, MaxTokens: 12, OnText: func(piece string) { streamed.WriteString(piece) },
			})
			if assert.NoError(t, err, "%v", errors.Unwrap(err)) && assert.Len(t, got, candidates) {
				assert.NotEmpty(t, got[0].Text)
				assert.True(t, candidates > 1 || got[0].Text == streamed.String())
			}
		})
		t.Logf("%d prompts took %d requests", prompts, requests.Load())
	}
	one := enginetest.Connect(t, address)
	one.SetCache(smallCache, 1)

	t.Run("left to itself it fails them", func(t *testing.T) {
		var all [][]int32
		for number := range prompts {
			all = append(all, distinctPrompt(number))
		}
		// As one body they are sure to be in flight together.
		body, err := json.Marshal(map[string]any{"prompt": all, "n_predict": 12})
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/completion", strings.NewReader(string(body)))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+enginetest.Key)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		var failure wire.Failure
		require.NoError(t, json.NewDecoder(response.Body).Decode(&failure))
		assert.ErrorContains(t, failure.Error, wire.CacheFull)
	})
	t.Run("admitted by tokens none is sent twice", func(t *testing.T) {
		answerAll(t, 1, func(int) *serving.Client { return one })
		assert.EqualValues(t, prompts, requests.Load())
	})
	t.Run("with several candidates", func(t *testing.T) {
		answerAll(t, 2, func(int) *serving.Client { return one })
	})
	t.Run("from two servers that know nothing of each other", func(t *testing.T) {
		two := []*serving.Client{enginetest.Connect(t, address), enginetest.Connect(t, address)}
		answerAll(t, 1, func(number int) *serving.Client { return two[number%2] })
	})
	t.Run("with more candidates than the cache holds", func(t *testing.T) {
		got, err := one.Complete(t.Context(), serving.Request{Prompt: append(distinctPrompt(0), distinctPrompt(1)...), Candidates: 8, MaxTokens: 24})
		require.NoError(t, err)
		require.Len(t, got, 8)
		assert.Equal(t, 24, got[7].Tokens)
	})
}

func TestPeerLlamaServerScoresMoreThanItsCacheHolds(t *testing.T) {
	t.Parallel()
	address, _ := smallLlamaServer(t, modeltest.Options{Labels: []string{"no", "yes"}})
	var inputs [][]int32
	for number := range prompts {
		inputs = append(inputs, distinctPrompt(number))
	}
	client := enginetest.Connect(t, address)
	states, err := client.Embed(t.Context(), inputs)
	require.NoError(t, err)
	require.Len(t, states, prompts)
	last, err := client.Embed(t.Context(), inputs[prompts-1:])
	require.NoError(t, err)
	assert.InDeltaSlice(t, last[0], states[prompts-1], 0.05)
}

func TestAStreamThatAnOverflowCutsOffGoesOn(t *testing.T) {
	t.Parallel()
	var asked []wire.CompletionRequest
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/completion" {
			fmt.Fprint(w, `{"total_slots": 4, "tokens": [7, 8]}`)
			return
		}
		var body wire.CompletionRequest
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		asked = append(asked, body)
		if len(asked) == 1 {
			fmt.Fprint(w, "data: {\"content\":\"Good day\",\"tokens_predicted\":2}\n\ndata: {\"error\":{\"code\":500,\"message\":\"Context size has been exceeded.\"}}\n\n")
			return
		}
		fmt.Fprint(w, "data: {\"content\":\", knight\"}\n\ndata: {\"stop\":true,\"stop_type\":\"eos\",\"tokens_predicted\":3}\n\n")
	}))
	var streamed string
	got, err := enginetest.Connect(t, server.URL).Complete(t.Context(), serving.Request{
		Prompt: []int32{1}, MaxTokens: 10, OnText: func(piece string) { streamed += piece },
	})
	server.Close()
	require.NoError(t, err)
	assert.Equal(t, []serving.Candidate{{Text: "Good day, knight", Tokens: 5}}, got)
	assert.Equal(t, got[0].Text, streamed)
	assert.Equal(t, []any{[]int32{1, 7, 8}, 8}, []any{asked[1].Prompt, asked[1].MaxTokens})
}
