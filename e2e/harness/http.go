package harness

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Answer is a whole HTTP response.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Get returns a part of a body that is JSON.
func (a Answer) Get(path string) gjson.Result { return gjson.Get(a.Body, path) }

// Fetch makes a request with the client's key. headers are names and values in turn.
func (c *Client) Fetch(method, path, body string, headers ...string) Answer {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.server.URL+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := httpClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	return AnswerOf(c.t, response)
}

// AnswerOf reads a response to its end.
func AnswerOf(t testing.TB, response *http.Response) Answer {
	t.Helper()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// Metrics returns the value of every series, by its name and labels as /metrics writes them.
func (s *Server) Metrics() map[string]float64 {
	s.t.Helper()
	answer := s.Admin.Fetch(http.MethodGet, "/metrics", "")
	require.Equal(s.t, http.StatusOK, answer.Status, answer.Body)
	series := map[string]float64{}
	for line := range strings.Lines(answer.Body) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			require.NoError(s.t, err)
			series[line[:space]] = value
		}
	}
	return series
}

// Endpoint enters an OpenAI-compatible server, such as a remotetest.Server, and returns its slug.
func (s *Server) Endpoint(name, url string) string {
	s.t.Helper()
	return s.Admin.Finish("endpointCreate", M{"name": name, "url": url, "model": "stand-in"})
}

// Token returns a client for one voter of a frontend.
func (c *Client) Token(voter string) *Client {
	c.t.Helper()
	return c.server.Client(c.Mutate("voterTokenCreate", M{"voter": voter}, "token").Get("token").String())
}
