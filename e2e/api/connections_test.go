package api_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

const typename = `{"query": "{ __typename }"}`

// answerTo sends one request on a connection that is open, and reads its answer.
func answerTo(t *testing.T, conn net.Conn, request string) harness.Answer {
	t.Helper()
	_, err := io.WriteString(conn, request)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	return harness.AnswerOf(t, response)
}

func TestConnectionsAreLimitedAndFreed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		setting, code string
		status        int
	}{
		{"--max-connections", "OVERLOADED", http.StatusServiceUnavailable},
		{"--connections-per-address", "RATE_LIMITED", http.StatusTooManyRequests},
	} {
		t.Run(c.code, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, "--runtime=none", "--rate-limits", "--read-timeout=10m", c.setting+"=2")
			ws, kept := open(t, s, ""), connect(t, s, "")

			answer := s.Admin.Fetch("POST", "/graphql", typename)
			assert.Equal(t, c.status, answer.Status)
			refusedFor(t, answer.Get("@this"), c.code, c.setting)
			assert.Equal(t, "1", answer.Header.Get("Retry-After"))
			assert.Contains(t, s.Admin.Fetch("GET", "/v1/models", "").Get("error.message").String(), c.setting)
			knock(t, s, "").closes(websocket.StatusTryAgainLater, c.setting)
			assert.Equal(t, http.StatusOK, s.Admin.Fetch("GET", "/healthz", "").Status)
			_, err := io.ReadAll(connect(t, s, ""))
			require.NoError(t, err, "a silent one is closed long before the read timeout")
			assert.Equal(t, http.StatusOK, answerTo(t, kept, post(len(typename), "")+typename).Status)

			require.NoError(t, ws.CloseNow())
			harness.Until(t, "the place is free", func() bool { return s.Admin.Fetch("POST", "/graphql", typename).Status == http.StatusOK })
		})
	}
}

func TestConnectionsLeaveTheServerItsFiles(t *testing.T) {
	t.Parallel()
	s := harness.New(t, "--runtime=none", "--read-timeout=10m")
	s.OpenFiles = 300
	s.Start()
	kept := connect(t, s, "")
	for range s.OpenFiles + 50 {
		connect(t, s, "")
	}

	write := encode(M{"query": harness.Mutation("apiKeyCreate", "apiKey"), "variables": M{"input": M{}}})
	answer := answerTo(t, kept, post(len(write), "Authorization: Bearer "+harness.AdminKey+"\r\n")+write)
	assert.NotEmpty(t, answer.Get("data.result.apiKey").String(), answer.Body)
	harness.Until(t, "a further caller is told the limit", func() bool {
		answer, _ := io.ReadAll(connect(t, s, post(len(typename), "")+typename))
		return strings.Contains(string(answer), "100 connections open (--max-connections)")
	})
	assert.Contains(t, s.Log(), "--max-connections is lowered")
	assert.NotContains(t, s.Log(), "too many open files")
}
