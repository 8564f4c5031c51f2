package api_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestABadRequestIsToldItsCause(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	for body, cause := range map[string]string{
		``:                                      "empty",
		`{"query": "{ __typename }"`:            "cut short",
		`{'query': 1}`:                          "at byte 2",
		`{"query": "{ __typename }"} {}`:        "goes on",
		`[{"query": "{ __typename }"}]`:         "Send one object",
		`{"query": "{ a }", "variables": "{}"}`: "variables cannot be this string",
		`{"qeury": "{ __typename }"}`:           "no query",
	} {
		answer := s.Admin.Fetch("POST", "/graphql", body)
		assert.Equal(t, http.StatusBadRequest, answer.Status, body)
		refusedFor(t, gjson.Parse(answer.Body), "INVALID_INPUT", cause)
	}
	assert.JSONEq(t, `{"data": {"__typename": "Query"}}`, s.Admin.Fetch("POST", "/graphql", "\ufeff{\"query\": \"{ __typename }\"}\r\n").Body)
	assert.Equal(t, http.StatusUnsupportedMediaType, s.Admin.Fetch("POST", "/graphql", "{}", "Content-Type", "text/plain").Status)
	assert.Equal(t, http.StatusMethodNotAllowed, s.Admin.Fetch("PUT", "/graphql", "{}").Status)
	assert.Equal(t, http.StatusMethodNotAllowed, s.Admin.Fetch("GET", "/graphql?query="+url.QueryEscape(newVisitor), "", "Accept", "text/event-stream").Status)

	for _, c := range []struct{ query, code, cause string }{
		{`{ viewer {`, "GRAPHQL_PARSE_FAILED", "Expected Name"},
		{`{ veiwer { uid } }`, "GRAPHQL_VALIDATION_FAILED", `Did you mean "viewer"`},
		{`{ ...a } fragment a on Query { ...a }`, "GRAPHQL_VALIDATION_FAILED", "within itself"},
		{`query a { __typename } query b { __typename }`, "GRAPHQL_VALIDATION_FAILED", "operationName"},
		{`query($uid: String!) { developer(uid: $uid) { uid } }`, "GRAPHQL_VALIDATION_FAILED", "variable.uid: must be defined"},
		{`subscription { runUpdates { id } }`, "INVALID_INPUT", "needs a websocket"},
		{`{ runs(where: {createdAtLT: "noon"}) { totalCount } }`, "INVALID_INPUT", "not a time"},
		{`{ submissions(where: {modelNumParametersGTE: "many"}) { totalCount } }`, "INVALID_INPUT", "many"},
		{`{ submissions(where: {not: {}}) { totalCount } }`, "INVALID_INPUT", "empty"},
		{`{ submissions(after: "page 2") { totalCount } }`, "INVALID_INPUT", "cursor"},
	} {
		refusedFor(t, s.Admin.Try(c.query, nil), c.code, c.cause)
	}
	assert.Equal(t, "admin", s.Admin.Do(`{ viewer { ... @defer { uid developer { uid } } } }`, nil).Get("viewer.developer.uid").String())
	assert.NotContains(t, s.Log(), "ERROR")
}

func TestAPersistedQueryRunsByItsHashWithTheCallersOwnRights(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	const query = `{ viewer { uid } }`
	extensions := M{"persistedQuery": M{"version": 1, "sha256Hash": fmt.Sprintf("%x", sha256.Sum256([]byte(query)))}}
	byHash := "/graphql?extensions=" + url.QueryEscape(encode(extensions))

	refusedFor(t, gjson.Parse(s.Admin.Fetch("POST", "/graphql", encode(M{"query": "{ __typename }", "extensions": extensions})).Body), "INVALID_INPUT", "sha256Hash")
	refusedFor(t, gjson.Parse(s.Admin.Fetch("GET", byHash, "").Body), "PERSISTED_QUERY_NOT_FOUND", "PersistedQueryNotFound")
	s.Admin.Fetch("POST", "/graphql", encode(M{"query": query, "extensions": extensions}))
	answer := s.Admin.Fetch("GET", byHash, "")
	assert.Equal(t, "admin", answer.Get("data.viewer.uid").String())
	assert.Equal(t, "no-store", answer.Header.Get("Cache-Control"))
	assert.JSONEq(t, `{"data": {"viewer": null}}`, s.Client("").Fetch("GET", byHash, "").Body)
}

func TestOnlyConfiguredOriginsMayCall(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--cors-origins=https://App.example:443/, https://*.staging.example")
	closed := harness.Start(t, "--runtime=none")
	allows := func(s *harness.Server, origin string) (requests, websockets bool) {
		preflight := s.Client("").Fetch("OPTIONS", "/v1/chat/completions", "", "Origin", origin,
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
		refusal := s.Client("wrong").Fetch("POST", "/graphql", "{}", "Origin", origin)
		assert.Equal(t, preflight.Header.Get("Access-Control-Allow-Origin"), refusal.Header.Get("Access-Control-Allow-Origin"))
		conn, _, err := websocket.Dial(t.Context(), s.URL+"/graphql", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}) //nolint:bodyclose // The library closes it.
		if err == nil {
			_ = conn.CloseNow()
		}
		return preflight.Header.Get("Access-Control-Allow-Origin") == origin, err == nil
	}
	for origin, want := range map[string]bool{
		"https://app.example": true, "https://pr-7.staging.example": true,
		"http://app.example": false, "https://app.example.other.example": false, "https://notstaging.example": false, "null": false,
	} {
		requests, websockets := allows(s, origin)
		assert.Equal(t, []bool{want, want}, []bool{requests, websockets}, origin)
		requests, websockets = allows(closed, origin)
		assert.False(t, requests || websockets, origin)
	}
	_, own := allows(closed, closed.URL)
	assert.True(t, own)
	assert.Contains(t, harness.NewCLI(t).Fails("serve", "--check", "--cors-origins=app.example/path"), "is no origin")
}

func TestAWebsocketFollowsItsProtocol(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	slug := M{"slug": greeter(t, s, "greeter")}

	ws := open(t, s, harness.AdminKey)
	ws.send(M{"type": "ping", "payload": M{"n": 1}})
	assert.JSONEq(t, `{"n": 1}`, ws.expect("pong").Raw)
	for range 20 { // An id is free again as soon as its operation has ended, from either side.
		ws.subscribe("a", `{ viewer { uid } }`, nil)
		assert.Equal(t, "admin", ws.expect("next").Get("data.viewer.uid").String())
		ws.expect("complete")
		ws.subscribe("a", `{ nothing }`, nil)
		assert.Equal(t, "GRAPHQL_VALIDATION_FAILED", ws.expect("error").Get("0.extensions.code").String())
		ws.subscribe("a", statusOf, slug)
		ws.expect("next")
		ws.send(M{"type": "complete", "id": "a"})
	}
	ws.subscribe("a", statusOf, slug)
	ws.expect("next")
	ws.subscribe("a", statusOf, slug)
	ws.closes(4409, "already exists")

	dial(t, s, "mqtt").closes(4406, "graphql-transport-ws")
	knock(t, s, "wrong").closes(4403, "unknown")
	ws = dial(t, s, "graphql-transport-ws")
	ws.subscribe("a", statusOf, slug)
	ws.closes(4401, "connection_init")
	for code, message := range map[websocket.StatusCode]any{4429: M{"type": "connection_init"}, 4400: "hello"} {
		ws = open(t, s, "")
		ws.send(message)
		ws.closes(code, "")
	}

	legacy := dial(t, s, "graphql-ws")
	legacy.send(M{"type": "connection_init", "payload": M{"headers": M{"authorization": "Bearer " + harness.AdminKey}}})
	legacy.expect("connection_ack")
	legacy.send(M{"type": "start", "id": "1", "payload": M{"query": "{ viewer { uid } }"}})
	assert.Equal(t, "admin", legacy.expect("data").Get("data.viewer.uid").String())
	legacy.expect("complete")

	harness.Until(t, "nothing is left open", func() bool { return s.Metrics()["tiltyard_subscriptions"] == 0 })
}

func TestEventSourceCanFollowARun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	run := s.Admin.Submission(greeter(t, s, "greeter"), "runs { id }").Get("runs.0.id").String()
	query := url.Values{"query": {harness.RunEvents}, "variables": {encode(M{"run": run})}}
	answer := s.Admin.Fetch("GET", "/graphql?"+query.Encode(), "", "Accept", "text/event-stream")
	require.Contains(t, answer.Header.Get("Content-Type"), "text/event-stream")
	assert.Equal(t, len(s.Admin.Events(run, "").All()), strings.Count(answer.Body, "event: next\ndata: {"))
	assert.True(t, strings.HasSuffix(answer.Body, "event: complete\ndata: \n\n"), "EventSource drops an event without data")
}

func TestSIGTERMLetsRequestsFinishAndCutsSubscriptions(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--drain-timeout=10m")
	slug, arrived, release := heldEndpoint(t, s)
	assert.Equal(t, http.StatusOK, s.Client("").Fetch("GET", "/readyz", "").Status)

	watcher, busy, silent := open(t, s, ""), open(t, s, harness.AdminKey), dial(t, s, "graphql-transport-ws")
	watcher.subscribe("1", statusOf, M{"slug": slug})
	watcher.expect("next")
	events := s.Admin.SubscribeSSE(statusOf, M{"slug": slug})
	events.Next()
	busy.subscribe("1", chatOnce, saying(slug, hold))
	streamed, posted := s.Admin.SubscribeSSE(chatStream, saying(slug, hold)), make(chan gjson.Result, 1)
	go func() {
		response, _ := s.Admin.Post(chatOnce, saying(slug, hold))
		posted <- response
	}()
	for range 3 {
		harness.Receive(t, arrived)
	}

	stopped := make(chan bool)
	go func() {
		defer close(stopped)
		s.Stop()
	}()
	watcher.closes(websocket.StatusServiceRestart, "stopping")
	silent.closes(websocket.StatusServiceRestart, "stopping")
	assert.Empty(t, events.All())
	close(release)
	assert.Equal(t, greeting, harness.Receive(t, posted).Get("data.chat.reply.text").String())
	pieces := streamed.All()
	assert.Equal(t, greeting, pieces[len(pieces)-1].Get("reply.text").String())
	assert.Equal(t, greeting, busy.expect("next").Get("data.chat.reply.text").String())
	busy.expect("complete")
	busy.closes(websocket.StatusServiceRestart, "stopping")
	harness.Receive(t, stopped)
	assert.NotRegexp(t, "WARN|ERROR", s.Log())
}

func TestADrainEndsAtItsTimeout(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--drain-timeout=200ms")
	slug, arrived, _ := heldEndpoint(t, s)
	s.Admin.SubscribeSSE(chatStream, saying(slug, hold))
	harness.Receive(t, arrived)
	s.Stop()
	assert.Contains(t, s.Log(), "the time to drain ran out")
}
