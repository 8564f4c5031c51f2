package engine_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// send posts a body, or gets the URL when that is empty.
func send(t require.TestingT, url, body string) (status int, answer string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+enginetest.Key)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(text)
}

func awaitPending(t *testing.T, baseURL string, count int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, body := send(c, baseURL+"/health", "")
		assert.Contains(c, body, fmt.Sprintf(`"pending":%d`, count))
	}, time.Minute, 5*time.Millisecond)
}

func startEndless(ctx context.Context, client *serving.Client) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := client.Complete(ctx, endless())
		result <- err
	}()
	return result
}

func TestBadRequestsAreRefusedAndTheEngineLives(t *testing.T) {
	t.Parallel()
	url := enginetest.Serve(t, engine.Options{Model: gguf(t, modeltest.Options{Architecture: modeltest.GPT2, Shape: tiny.Shape{Context: 32}})})
	for fields, want := range map[string]string{
		`"prompt":[]`:                     "no tokens",
		`"prompt":"text"`:                 "not the JSON",
		`"prompt":[-1]`:                   "not in the vocabulary",
		`"prompt":[99999]`:                "not in the vocabulary",
		`"n_predict":0`:                   "at least one token",
		`"n_predict":32`:                  "do not fit the context of 32",
		`"n_predict":9223372036854775807`: "do not fit",
		`"n_cmpl":0`:                      "number of candidates",
		`"n_cmpl":1025`:                   "number of candidates",
		`"n_cmpl":2,"stream":true`:        "single candidate",
		`"n_probs":-1`:                    "log-probabilities",
		`"n_probs":2000000`:               "log-probabilities",
		`"temperature":-1`:                "negative",
		`"top_k":-1`:                      "negative",
		`"top_p":0`:                       "Top-p",
		`"min_p":2`:                       "Min-p",
		`"presence_penalty":1e300`:        "penalties",
		`"stop":[""]`:                     "stop word",
		`"stop":[`:                        "not the JSON",
	} {
		status, body := send(t, url+"/completion", `{"prompt":[1],"n_predict":1,`+fields+`}`)
		assert.Equal(t, http.StatusBadRequest, status, fields)
		assert.Contains(t, body, want, fields)
	}

	client := enginetest.Connect(t, url)
	require.ErrorContains(t, client.SetThreads(t.Context(), 0), "number of threads")
	_, err := client.Embed(t.Context(), [][]int32{{1}})
	require.ErrorContains(t, err, "does not serve a classifier")
	_, err = client.Tokenize(t.Context(), strings.Repeat("a", 4<<20))
	assert.True(t, fault.Is(err, fault.LimitExceeded), err)
	assert.Equal(t, 2, complete(t, client, seeded(tokens(1, 30), 2, 2))[0].Tokens, "the last position is usable")
}

func TestOnlyHealthNeedsNoKey(t *testing.T) {
	t.Parallel()
	client := serving.NewClient(enginetest.Serve(t, engine.Options{Model: gguf(t, modeltest.Options{})}), "wrong")
	require.NoError(t, client.Health(t.Context()))
	_, tokenizeErr := client.Tokenize(t.Context(), "hello")
	_, completeErr := client.NextTokens(t.Context(), tokens(1, 1), 1)
	_, embedErr := client.Embed(t.Context(), [][]int32{{1}})
	for _, err := range []error{tokenizeErr, completeErr, embedErr, client.SetThreads(t.Context(), 1)} {
		assert.ErrorContains(t, err, "refused the server's key")
	}
}

func TestAFullQueueRefusesUntilItsClientsGo(t *testing.T) {
	t.Parallel()
	url := enginetest.Serve(t, engine.Options{Model: gguf(t, modeltest.Options{}), Queue: 1})
	client := enginetest.Connect(t, url)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	// The first takes the whole cache, so the second stays in the queue.
	running := startEndless(ctx, client)
	awaitPending(t, url, 1)
	var refusal *fault.Error
	results := make(chan error, 2)
	for range 2 {
		go func() { results <- <-startEndless(ctx, client) }()
	}
	require.ErrorAs(t, <-results, &refusal)
	assert.Equal(t, []any{fault.Overloaded, true, time.Second}, []any{refusal.Code, refusal.Passing, refusal.RetryAfter})

	cancel()
	require.ErrorIs(t, <-running, context.Canceled)
	require.Error(t, <-results)
	awaitPending(t, url, 0)
	complete(t, client, seeded(tokens(1, 5), 2, 2))
}

func TestHealthFailsOnlyWhileWorkIsStalled(t *testing.T) {
	t.Parallel()
	// With no patience at all, any pending work counts as stalled.
	url := enginetest.Serve(t, engine.Options{Model: gguf(t, modeltest.Options{}), StallTimeout: time.Nanosecond})
	client := enginetest.Connect(t, url)
	require.NoError(t, client.Health(t.Context()))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	startEndless(ctx, client)
	require.Eventually(t, func() bool { return fault.Is(client.Health(t.Context()), fault.EngineFailed) }, time.Minute, 5*time.Millisecond)
	cancel()
	awaitPending(t, url, 0)
}

func TestAVocabularyAloneTokenizes(t *testing.T) {
	t.Parallel()
	path, info, _ := modeltest.GGUF(t, modeltest.Options{Architecture: modeltest.Qwen2})
	client := enginetest.Start(t, engine.Options{Model: path, VocabOnly: true})
	tokenize := func(text string) []int32 {
		ids, err := client.Tokenize(t.Context(), text)
		require.NoError(t, err)
		return ids
	}

	assert.Empty(t, tokenize(""))
	assert.Len(t, tokenize(" hello knight"), 2)
	assert.Len(t, tokenize("\x00🙂"), 5)
	require.NotEmpty(t, info.Vocabulary.Controls)
	for text, id := range info.Vocabulary.Controls {
		assert.NotContains(t, tokenize(text), id)
	}
	for _, run := range []string{"z", " ", "\n", "?"} {
		assert.Len(t, tokenize(strings.Repeat(run, 100_000)), 100_000, "a run of %q", run)
	}
	require.NoError(t, client.Health(t.Context()))
	require.NoError(t, client.SetThreads(t.Context(), 2))
	_, err := client.Complete(t.Context(), seeded(tokens(1, 1), 1, 1))
	assert.ErrorContains(t, err, "does not write text")
}
