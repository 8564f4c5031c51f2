package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// M is a JSON object.
type M = map[string]any

// Client makes requests with one key, or with none.
type Client struct {
	Key    string
	server *Server
	t      testing.TB
}

// Client returns a client with that key, which may be empty.
func (s *Server) Client(key string) *Client { return &Client{Key: key, server: s, t: s.t} }

// ClientAt returns a client that keeps to one address, so that a restart of the server does not race with it.
func ClientAt(t testing.TB, url, key string) *Client {
	return &Client{Key: key, server: &Server{URL: url}, t: t}
}

// Developer makes a developer's account.
func (s *Server) Developer(uid string) *Client {
	s.t.Helper()
	return s.Account(uid, "DEVELOPER")
}

// Member makes a developer's account in a team.
func (s *Server) Member(uid, team string) *Client {
	s.t.Helper()
	return s.Client(s.Admin.Mutate("developerCreate", M{"uid": uid, "team": team}, "apiKey").Get("apiKey").String())
}

// Account makes an account with that role.
func (s *Server) Account(uid, role string) *Client {
	s.t.Helper()
	return s.Client(s.Admin.Mutate("developerCreate", M{"uid": uid, "role": role}, "apiKey").Get("apiKey").String())
}

// In returns the same client for a subtest.
func (c *Client) In(t testing.TB) *Client { return &Client{Key: c.Key, server: c.server, t: t} }

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

func (c *Client) send(ctx context.Context, accept, query string, variables M) (*http.Response, error) {
	body, err := json.Marshal(M{"query": query, "variables": variables})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.URL+"/graphql", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", accept)
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	return httpClient.Do(request)
}

// Post returns the whole response, errors included. Any goroutine may call it.
func (c *Client) Post(query string, variables M) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	response, err := c.send(ctx, "application/json", query, variables)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return gjson.ParseBytes(body), err
}

// Try is Post for a server that must answer.
func (c *Client) Try(query string, variables M) gjson.Result {
	c.t.Helper()
	response, err := c.Post(query, variables)
	require.NoError(c.t, err)
	return response
}

// Do returns the data of a response that must have no top-level error.
func (c *Client) Do(query string, variables M) gjson.Result {
	c.t.Helper()
	response := c.Try(query, variables)
	require.Empty(c.t, response.Get("errors").Raw, query)
	require.True(c.t, response.Get("data").Exists(), response.Raw)
	return response.Get("data")
}
