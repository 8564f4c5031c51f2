package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestChatStreamGivesTokensOrTheFinishedReply(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/tiny", modeltest.Options{})
	phone := s.Account("app", "FRONTEND").Token("ann")
	pieces := func(stream *harness.Stream) (texts []string, whole string) {
		events := stream.All()
		for _, e := range events[:len(events)-1] {
			texts = append(texts, e.Get("text").String())
		}
		whole = events[len(events)-1].Get("reply.text").String()
		require.NotEmpty(t, whole)
		assert.Equal(t, whole, strings.Join(texts, ""))
		return texts, whole
	}
	for _, bestOf := range []int{1, 4} {
		slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/tiny", "generationParams": M{"bestOf": bestOf, "maxOutputTokens": 64, "stoppingWords": []string{}}})
		input := saying(slug, "hello")
		input["input"].(M)["seed"] = 7
		texts, whole := pieces(phone.Subscribe(chatStream, input))
		_, overSSE := pieces(phone.SubscribeSSE(chatStream, input))
		assert.Equal(t, []string{whole, whole}, []string{overSSE, phone.Do(chatOnce, input).Get("chat.reply.text").String()})
		if bestOf > 1 {
			assert.Len(t, texts, 1)
			continue
		}
		// A receiver that falls behind gets what has gathered as one piece.
		harness.Until(t, "a reply comes in pieces", func() bool {
			texts, _ = pieces(phone.Subscribe(chatStream, input))
			return len(texts) > 1
		})
	}
	assert.Equal(t, "NOT_FOUND", phone.Subscribe(chatStream, saying("nobody", "hello")).Next().Get("userErrors.0.code").String())
}

func TestLeavingAStreamStopsItsReply(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--reply-timeout=1h")
	slug, arrived, _ := heldEndpoint(t, s)
	for _, subscribe := range []func(string, M) *harness.Stream{s.Admin.Subscribe, s.Admin.SubscribeSSE} {
		stream := subscribe(chatStream, saying(slug, hold))
		harness.Receive(t, arrived)
		stream.Close()
	}
	harness.Until(t, "both are canceled", func() bool { return s.Metrics()[`tiltyard_replies_total{kind="ENDPOINT",result="CANCELED"}`] == 2 })
}

func TestARevokedKeyEndsItsSubscriptionsAndThoseOfItsTokens(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	slug, app := greeter(t, s, "greeter"), s.Account("app", "FRONTEND")
	made := app.Mutate("apiKeyCreate", M{}, "apiKey key { id }")
	doomed := s.Client(made.Get("apiKey").String())
	clients := []*harness.Client{doomed, doomed.Token("ann")}

	kept := app.Subscribe(statusOf, M{"slug": slug})
	kept.Next()
	var sockets []socket
	var streams []*harness.Stream
	for _, c := range clients {
		ws, stream := open(t, s, c.Key), c.SubscribeSSE(statusOf, M{"slug": slug})
		ws.subscribe("1", statusOf, M{"slug": slug})
		ws.expect("next")
		stream.Next()
		sockets, streams = append(sockets, ws), append(streams, stream)
	}

	app.Mutate("apiKeyRevoke", M{"key": made.Get("key.id").String()}, "")
	for i, c := range clients {
		sockets[i].closes(4403, "revoked")
		refusedFor(t, harness.Receive(t, streams[i].Responses), "UNAUTHENTICATED", "revoked")
		assert.Empty(t, streams[i].All())
		refusedFor(t, c.Try("{ __typename }", nil), "UNAUTHENTICATED", "revoked")
	}
	s.Admin.Mutate("submissionDeactivate", M{"submission": slug}, "")
	assert.Equal(t, "INACTIVE", kept.Next().Get("status").String())
}

func TestAnAdminsTokenSeesNoneOfTheAdminsComparisons(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	input := M{"submissions": []string{greeter(t, s, "first"), greeter(t, s, "second")}, "numConversations": 1, "judge": "OWNER"}
	made := s.Admin.Mutate("comparisonCreate", input, "comparison { id run { id } }").Get("comparison")
	s.Admin.Succeeds(made.Get("run.id").String())

	const read = `query($id: ID!) { node(id: $id) { ... on Comparison { nextMatch { replyA } } } }`
	id := M{"id": made.Get("id").String()}
	assert.Equal(t, greeting, s.Admin.Do(read, id).Get("node.nextMatch.replyA").String())
	assert.Equal(t, "null", s.Admin.Token("ann").Do(read, id).Get("node").Raw)
}

func TestAnExpiredTokenEndsItsSocket(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	var token string
	var ws socket
	harness.Until(t, "a socket has opened before its token expired", func() bool {
		token = s.Admin.Mutate("voterTokenCreate", M{"voter": "ann", "seconds": 3}, "token").Get("token").String()
		ws = knock(t, s, token)
		_, err := ws.next()
		return err == nil
	})
	ws.closes(4403, "expired")
	refusedFor(t, s.Client(token).Try("{ __typename }", nil), "UNAUTHENTICATED", "expired")
}

func TestTheOpenAIRouteMapsARequestOntoASubmission(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	behind := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if r.Fields["temperature"] == 5.0 {
			return remotetest.Answer{Status: http.StatusInternalServerError}
		}
		return remotetest.Answer{Text: greeting}
	})
	slug, dev := s.Endpoint("greeter", behind.URL), s.Developer("dev")
	complete := func(fields M) harness.Answer {
		request := M{"model": slug, "messages": []M{{"role": "user", "content": "hi"}}}
		for name, value := range fields {
			request[name] = value
		}
		return dev.Fetch("POST", "/v1/chat/completions", encode(request))
	}

	answer := complete(M{"temperature": 0.25, "max_tokens": 4096, "stop": "travel", "user": "ann", "top_p": nil, "messages": []M{
		{"role": "system", "content": "You keep an inn."},
		{"role": "assistant", "name": "Mira", "content": nil},
		{"role": "user", "content": []M{{"type": "text", "text": "a room"}, {"type": "text", "text": "please"}}},
	}})
	assert.Equal(t, "Well met,", answer.Get("choices.0.message.content").String(), answer.Body)
	sent := behind.Requests()[len(behind.Requests())-1]
	assert.Equal(t, "a room\nplease", sent.Last())
	assert.Regexp(t, "(?s)Mira.*You keep an inn", sent.Messages[0].Content)
	assert.Equal(t, []any{0.25, 64.0}, []any{sent.Fields["temperature"], sent.Fields["max_tokens"]}, "max_tokens only lowers the submission's")
	assert.Equal(t, greeting, complete(M{"stop": nil}).Get("choices.0.message.content").String(), "the submission keeps its own settings")

	for _, c := range []struct {
		param string
		value any
	}{
		{"n", 2}, {"tool_choice", "required"}, {"logprobs", true}, {"response_format", M{"type": "json_object"}}, {"temperature", -1}, {"temperature", "warm"},
		{"max_tokens", 0}, {"stop", ""}, {"stop", 3}, {"model", ""}, {"messages", []M{}}, {"messages", []M{{"role": "tool"}}},
		{"messages", []M{{"role": "user", "content": []M{{"type": "image_url"}}}}},
	} {
		answer := complete(M{c.param: c.value})
		assert.Equal(t, http.StatusBadRequest, answer.Status, answer.Body)
		assert.Equal(t, c.param, answer.Get("error.param").String(), answer.Body)
	}

	assert.Equal(t, http.StatusServiceUnavailable, complete(M{"temperature": 5}).Status)
	assert.Empty(t, s.Admin.Submission(slug, "recentFailures { code }").Get("recentFailures").Array(), "a caller's settings cannot get a model retired")
}

func TestVisitorsVoteUnderTheLimitsOfTheirAddress(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--visitors", "--rate-limits", "--trusted-proxies=127.0.0.1", "--visitors-per-address=2", "--visitor-battles-per-address=3")
	greeter(t, s, "alder")
	greeter(t, s, "birch")
	nobody := s.Client("")
	visit := func(c *harness.Client) (*harness.Client, string) {
		made := c.Do(newVisitor, nil).Get("visitorTokenCreate")
		return s.Client(made.Get("token").String()), made.Get("voter").String()
	}
	refusedFor(t, nobody.Try("mutation {"+numbered(3, " a%d_%d: visitorTokenCreate { token }")+"}", nil), "RATE_LIMITED", "--visitors-per-address")
	ann, name := visit(nobody)
	bob, _ := visit(nobody)
	refusedFor(t, nobody.Try(newVisitor, nil), "RATE_LIMITED", "--visitors-per-address")
	assert.NotEmpty(t, nobody.Fetch("POST", "/graphql", encode(M{"query": newVisitor}), "X-Forwarded-For", "192.0.2.1").Get("data.visitorTokenCreate.token").String())

	battle := ann.Battle("", "hello")
	ann, same := visit(ann)
	assert.Equal(t, name, same, "a fresh token is no new visitor")
	bob.RefusedWith("NOT_FOUND", "battleVote", M{"battle": battle.Get("id").String(), "outcome": "B"})
	bob.Battle("", "hello")
	refusedFor(t, bob.Try("mutation {"+numbered(3, " a%d_%d: battleCreate(input: {"+hello+"}) { battle { id } }")+"}", nil), "RATE_LIMITED", "--visitor-battles-per-address")
	assert.Equal(t, "A", ann.Vote("", battle, "A").Get("outcome").String())
	assert.EqualValues(t, 1, nobody.Do("{ arena { ratedBattles } }", nil).Get("arena.ratedBattles").Int())

	s.Stop()
	s.Args = []string{"--runtime=none"}
	s.Start()
	refusedFor(t, ann.Try("{ __typename }", nil), "UNAUTHENTICATED", "no longer")
	assert.Equal(t, "FORBIDDEN", nobody.Do(`mutation { visitorTokenCreate { userErrors { code } } }`, nil).Get("visitorTokenCreate.userErrors.0.code").String())
}
