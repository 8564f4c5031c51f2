package serving_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// answering returns a client whose engine gives one answer to every request for work.
func answering(t *testing.T, status int, body string) (*serving.Client, *httptest.Server) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/props" {
			fmt.Fprint(w, `{"total_slots":8}`)
			return
		}
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return serving.NewClient(server.URL+"/", "key"), server
}

func TestFailuresBecomeFaultsWithoutAddresses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body       string
		code       fault.Code
		passing    bool
		retryAfter time.Duration
	}{
		{429, `slow down`, fault.Overloaded, true, 7 * time.Second},
		{500, `{"error":{"message":"Context size has been exceeded."}}`, fault.Overloaded, true, 7 * time.Second},
		{400, `{"error":{"type":"exceed_context_size_error","message":"too long"}}`, fault.LimitExceeded, false, 0},
		{413, `<html>`, fault.LimitExceeded, false, 0},
		{400, `{"error":{"type":"invalid_request_error"}}`, fault.InvalidInput, false, 0},
		{500, `{"error":{"message":"cannot reach 127.0.0.1"}}`, fault.EngineFailed, true, 0},
		{503, `no upstream at 127.0.0.1`, fault.EngineFailed, true, 0},
		{200, `data: {"index":1}`, fault.EngineFailed, true, 0},
		{200, `{}`, fault.EngineFailed, true, 0},
	} {
		client, _ := answering(t, c.status, c.body)
		_, err := client.Complete(t.Context(), serving.Request{})
		f := fault.As(err)
		require.NotNil(t, f, c.body)
		assert.Equal(t, []any{c.code, c.passing, c.retryAfter}, []any{f.Code, f.Passing, f.RetryAfter}, c.body)
		assert.NotContains(t, err.Error(), "127.0.0.1")
	}
}

func TestAnEngineThatIsGoneIsAPassingFault(t *testing.T) {
	t.Parallel()
	client, server := answering(t, http.StatusOK, "{}")
	require.NoError(t, client.Health(t.Context()))
	server.Close()

	err := client.Health(t.Context())

	require.EqualError(t, err, "The model's engine did not answer.")
	assert.True(t, fault.As(err).Passing)
}

func TestAStreamThatBreaksOffIsAFault(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"", `data: {"cont`, "data: {\"error\":{\"code\":500}}\n\n"} {
		client, _ := answering(t, http.StatusOK, ": ping\n\ndata: {\"content\":\"Hi\"}\r\n\r\n"+end)
		var got string
		_, err := client.Complete(t.Context(), serving.Request{OnText: func(piece string) { got += piece }})
		assert.True(t, fault.Is(err, fault.EngineFailed), err)
		assert.Equal(t, "Hi", got)
	}
}

func TestEmbedOrdersAndChecksTheStates(t *testing.T) {
	t.Parallel()
	embed := func(body string) ([][]float32, error) {
		client, _ := answering(t, http.StatusOK, body)
		return client.Embed(t.Context(), [][]int32{{1}, {2}})
	}
	states, err := embed(`[{"index":1,"embedding":[[2]]},{"index":0,"embedding":[[1]]}]`)
	require.NoError(t, err)
	assert.Equal(t, [][]float32{{1}, {2}}, states)

	for _, second := range []string{``, `,{"index":0,"embedding":[[2]]}`, `,{"index":2,"embedding":[[2]]}`, `,{"index":1,"embedding":[[2],[3]]}`} {
		_, err := embed(`[{"index":0,"embedding":[[1]]}` + second + `]`)
		assert.True(t, fault.Is(err, fault.EngineFailed), second)
	}
}

func TestASettingThatIsNoNumberIsRefused(t *testing.T) {
	t.Parallel()
	client, _ := answering(t, http.StatusOK, "{}")
	_, err := client.Complete(t.Context(), serving.Request{Temperature: math.NaN()})
	assert.True(t, fault.Is(err, fault.InvalidInput), err)
}
