package remote_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

const key = "sk-test-secret"

func hello() remote.Request {
	return remote.Request{Messages: []remote.Message{{Role: remote.User, Content: "Hello"}}}
}

func connect(t *testing.T, url string) *remote.Client {
	t.Helper()
	client, err := remote.New(remote.Config{BaseURL: url + "/", Model: "m", Key: key + "\n"})
	require.NoError(t, err)
	return client
}

func answering(t *testing.T, answer remotetest.Answer) *remotetest.Server {
	t.Helper()
	return remotetest.New(t, func(remotetest.Request) remotetest.Answer { return answer })
}

func events(body string) remotetest.Answer {
	return remotetest.Answer{Body: body, Header: http.Header{"Content-Type": {"text/event-stream; charset=utf-8"}}}
}

func requireDiscreet(t *testing.T, err error) {
	t.Helper()
	f := fault.As(err)
	require.NotNil(t, f)
	all := fmt.Sprint(f, f.Cause)
	require.NotContains(t, all, "127.0.0.1")
	require.NotContains(t, all, "sk-test")
}

func TestSendsStandardFieldsAndCutsAtEveryStopWord(t *testing.T) {
	t.Parallel()
	server := answering(t, remotetest.Answer{Text: "Hi there5 and more1", FinishReason: "length"})
	req := hello()
	req.Temperature, req.TopP, req.Seed = new(0.0), new(0.9), new(uint32(0))
	req.PresencePenalty, req.MaxTokens, req.Stop = 0.5, 64, []string{"1", "2", "3", "4", "5"}
	reply, err := connect(t, server.URL).Complete(t.Context(), req)
	require.NoError(t, err)
	require.Equal(t, remote.Reply{Text: "Hi there"}, reply)
	sent := server.Requests()[0]
	require.Equal(t, key, sent.Key)
	require.Equal(t, map[string]any{
		"model": "m", "messages": []any{map[string]any{"role": "user", "content": "Hello"}}, "temperature": 0.0, "top_p": 0.9,
		"seed": 0.0, "presence_penalty": 0.5, "max_tokens": 64.0,
	}, sent.Fields)
}

func TestAStopWordNeverEndsAReplyThatHasNoText(t *testing.T) {
	t.Parallel()
	for _, stream := range []bool{false, true} {
		req := hello()
		req.Stop = []string{"\n", "###"}
		reply, err := complete(t, answering(t, remotetest.Answer{Pieces: []string{"\n", "\n#", "## One", "\ntwo"}, FinishReason: "length"}).Client(), req, stream)
		require.NoError(t, err)
		require.Equal(t, "One", reply.Text)
		require.False(t, reply.Truncated)
	}
}

func TestAReplyThatIgnoresTheLimitIsCut(t *testing.T) {
	t.Parallel()
	for _, stream := range []bool{false, true} {
		req := hello()
		req.MaxTokens = 64
		reply, err := complete(t, answering(t, remotetest.Answer{Text: strings.Repeat("€€€ ", 10_000)}).Client(), req, stream)
		require.NoError(t, err)
		require.Equal(t, strings.Repeat("€€€ ", 51), reply.Text)
		require.True(t, reply.Truncated)
	}
}

func TestStreams(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer remotetest.Answer
		want   []string
	}{
		"stop word across pieces": {remotetest.Answer{Pieces: []string{"Hé\nU", "se", "r: no"}}, []string{"Hé"}},
		"false start":             {remotetest.Answer{Pieces: []string{"a\nU", "p", "\nUs"}}, []string{"a", "\nUp", "\nUs"}},
		"server does not stream":  {remotetest.Answer{Body: `{"choices":[{"message":{"content":"whole"}}]}`}, []string{"whole"}},
		"comments, CRLF, no DONE": {events(": ping\r\n\r\n" + `data:{"choices":[]}` + "\r\n\r\n" + `data:{"choices":[{"delta":{"content":"x"},"finish_reason":"stop"}]}`), []string{"x"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var pieces []string
			req := hello()
			req.Stop, req.OnText = []string{"\nUser:"}, func(piece string) { pieces = append(pieces, piece) }
			reply, err := answering(t, c.answer).Client().Complete(t.Context(), req)
			require.NoError(t, err)
			require.Equal(t, c.want, pieces)
			require.Equal(t, strings.Join(c.want, ""), reply.Text)
		})
	}
}

func TestAStreamThatIsLeftEarlyHasItsTokensEstimated(t *testing.T) {
	t.Parallel()
	req := remote.Request{Messages: []remote.Message{{Role: remote.User, Content: "Twelve bytes"}}, Stop: []string{"."}, OnText: func(string) {}}
	reply, err := answering(t, remotetest.Answer{Pieces: []string{"Eighteen bytes in.", " And more"}}).Client().Complete(t.Context(), req)
	require.NoError(t, err)
	require.Equal(t, remote.Reply{Text: "Eighteen bytes in", InputTokens: 3, OutputTokens: 5}, reply)
}

func TestReadsCountsAndTruncation(t *testing.T) {
	t.Parallel()
	body := `{"choices":[{"message":{"content":"So"},"finish_reason":"length"}],"usage":{"prompt_tokens":7,"completion_tokens":3},"error":null}`
	reply, err := answering(t, remotetest.Answer{Body: body}).Client().Complete(t.Context(), hello())
	require.NoError(t, err)
	require.Equal(t, remote.Reply{Text: "So", Truncated: true, InputTokens: 7, OutputTokens: 3}, reply)
}

func TestFaults(t *testing.T) {
	t.Parallel()
	const leak = `{"error":{"message":"127.0.0.1 dislikes ` + key + `"}}`
	for name, c := range map[string]struct {
		answer  remotetest.Answer
		says    string
		passing bool
		wait    time.Duration
	}{
		"rate limit":       {remotetest.Answer{Status: 429, Body: leak, Header: http.Header{"Retry-After": {"7"}}}, "rate limit", true, 7 * time.Second},
		"far date":         {remotetest.Answer{Status: 503, Header: http.Header{"Retry-After": {"Fri, 01 Jan 2500 00:00:00 GMT"}}}, "busy", true, time.Hour},
		"crash":            {remotetest.Answer{Status: 500, Body: leak}, "HTTP 500", true, 0},
		"key":              {remotetest.Answer{Status: 401, Body: "wrong key sk-test***"}, "Check its key", false, 0},
		"model":            {remotetest.Answer{Status: 404, Body: leak}, "no such model", false, 0},
		"request":          {remotetest.Answer{Status: 400, Body: leak}, "refused the request", false, 0},
		"web page":         {remotetest.Answer{Body: "<html>"}, "no chat completion", false, 0},
		"no choice":        {remotetest.Answer{Body: "{}"}, "no chat completion", false, 0},
		"error in success": {remotetest.Answer{Body: leak}, "while it answered", true, 0},
		"huge":             {remotetest.Answer{Body: strings.Repeat(" ", 17<<20)}, "16 MiB", false, 0},
		"huge stream":      {events(strings.Repeat(": "+strings.Repeat("ping", 1<<8)+"\n\n", 17<<10)), "16 MiB", false, 0},
		"huge event":       {events("data: " + strings.Repeat("x", 2<<20)), "1 MiB", false, 0},
		"cut stream":       {events(`data: {"choices":[{"delta":{"content":"x"}}]}` + "\n\n"), "broke off", true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := connect(t, answering(t, c.answer).URL).Complete(t.Context(), hello())
			require.ErrorContains(t, err, c.says)
			require.Equal(t, c.passing, fault.As(err).Passing)
			require.Equal(t, c.wait, fault.As(err).RetryAfter)
			requireDiscreet(t, err)
		})
	}
}

func TestBrokenConnections(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	for url, says := range map[string]string{server.URL: "broke off", strings.Replace(server.URL, "http", "https", 1): "does not speak TLS"} {
		_, err := connect(t, url+"/v1").Complete(t.Context(), hello())
		require.ErrorContains(t, err, says)
		requireDiscreet(t, err)
	}
}

func TestRedirectsStayAtTheOrigin(t *testing.T) {
	t.Parallel()
	other := remotetest.New(t, remotetest.Say("elsewhere"))
	for target, requests := range map[string]int{other.URL + "/chat/completions": 1, "/v1/chat/completions": 6} {
		server := answering(t, remotetest.Answer{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {target}}})
		_, err := connect(t, server.URL).Complete(t.Context(), hello())
		require.ErrorContains(t, err, "redirect")
		requireDiscreet(t, err)
		require.Len(t, server.Requests(), requests)
	}
	require.Empty(t, other.Requests())
}

func TestCancelAndTimeout(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	server := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		cancel()
		<-r.Context.Done()
		return remotetest.Answer{}
	})
	_, err := server.Client().Complete(ctx, hello())
	require.ErrorIs(t, err, context.Canceled)

	hasty, err := remote.New(remote.Config{BaseURL: server.URL, Model: "m", Name: "judge", Timeout: time.Nanosecond})
	require.NoError(t, err)
	_, err = hasty.Complete(t.Context(), hello())
	require.ErrorContains(t, err, "The judge did not answer within")
}

func TestNewReportsEveryFault(t *testing.T) {
	t.Parallel()
	_, err := remote.New(remote.Config{Key: "Bearer " + key})
	faults, _ := fault.Split(err)
	require.Len(t, faults, 3)
	require.NotContains(t, err.Error(), key)
}
