package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestPastALimitTheAnswerNamesIt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	slug := greeter(t, s, "greeter")
	const filtered = `query($w: SubmissionWhereInput) { submissions(where: $w) { totalCount } }`
	deepFilter := M{"private": true}
	for range 30 {
		deepFilter = M{"not": deepFilter}
	}
	long := func(messages int, text string) M {
		list := make([]M, messages)
		for i := range list {
			list[i] = M{"sender": "USER", "text": text}
		}
		return M{"input": M{"submission": slug, "conversation": M{"messages": list}}}
	}

	for name, c := range map[string]struct {
		query     string
		variables M
		setting   string
	}{
		"a large body":             {strings.Repeat(" ", 4<<20), nil, "--max-body"},
		"deep fields":              {"{ viewer " + strings.Repeat("{ a ", 20) + strings.Repeat("}", 21), nil, "--max-depth"},
		"a million brackets":       {"{ a(b: " + strings.Repeat("[", 1<<20), nil, "--max-depth"},
		"a deep variable":          {filtered, M{"w": deepFilter}, "--max-depth"},
		"a chain of fragments":     {"{ ...f0 }" + numbered(500, " fragment f%d on Query { ...f%d }"), nil, "--max-depth"},
		"fragments that double":    {"{ ...f0 }" + numbered(40, " fragment f%d on Query { ...f%d ...f%[2]d }"), nil, "--max-fields"},
		"one field many times":     {"{" + strings.Repeat(" __typename", 101) + "}", nil, "--max-fields"},
		"many fields":              {"{" + numbered(2001, " a%d_%d") + "}", nil, "--max-fields"},
		"a default in many places": {"query($a: [Int] = [" + strings.Repeat("1 ", 1000) + "]) { a(b: [" + strings.Repeat("$a ", 1000) + "]) }", nil, "--max-tokens"},
		"a variable in many places": {
			`mutation($c: ConversationInput!) { comparisonCreate(input: {submissions: [], conversations: [` + strings.Repeat("$c ", 1000) + `]}) { __typename } }`,
			M{"c": long(1000, "hi")["input"].(M)["conversation"]}, "--max-tokens",
		},
		"many directives":        {"{ __typename" + strings.Repeat(" @a", 2001) + "}", nil, "--max-fields"},
		"many aliases":           {"{" + numbered(51, " a%d_%d: __typename") + "}", nil, "--max-aliases"},
		"many tokens":            {"{ a(b: [" + strings.Repeat("1 ", 1<<20) + "]) }", nil, "--max-tokens"},
		"many values":            {filtered, M{"w": make([]int, 1<<20)}, "--max-tokens"},
		"a wide filter":          {filtered, M{"w": M{"slugIn": make([]string, 500)}}, "--max-filter"},
		"a large page":           {"{ submissions(first: 201) { totalCount } }", nil, "--max-page"},
		"an answer that doubles": {"{ __schema { types { " + numbered(50, " a%d_%d: fields { name description type { name kind ofType { name kind } } args { name } }") + " } } }", nil, "--max-cost"},
	} {
		t.Run(name, func(t *testing.T) {
			response := s.Admin.In(t).Try(c.query, c.variables)
			refusedFor(t, response, "LIMIT_EXCEEDED", c.setting)
			assert.Less(t, len(response.Raw), 500)
		})
	}
	assert.Contains(t, s.Admin.RefusedWith("LIMIT_EXCEEDED", "chat", long(2001, "hi")["input"].(M)), "--max-messages")
	assert.Contains(t, s.Admin.RefusedWith("LIMIT_EXCEEDED", "chat", long(2, strings.Repeat("a", 600<<10))["input"].(M)), "--max-conversation")
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, s.Admin.Fetch("GET", "/graphql", "", "X-Filler", strings.Repeat("a", 80<<10)).Status)
	ws := open(t, s, "")
	ws.subscribe("1", strings.Repeat(" ", 4<<20), nil)
	ws.closes(websocket.StatusMessageTooBig, "--max-body")

	// What lies just within the limits works.
	assert.Equal(t, greeting, s.Admin.Do(chatOnce, long(2000, strings.Repeat("a", 500))).Get("chat.reply.text").String())
	s.Admin.Do("{"+numbered(50, " a%d_%d: __typename")+strings.Repeat(" __typename", 100)+"}", nil)
	s.Admin.Do("{ submissions(first: 200, where: {or: ["+strings.Repeat("{private: true} ", 249)+"]}) { totalCount } }", nil)
	assert.Less(t, s.Metrics()["go_memstats_sys_bytes"], float64(256<<20))
}

func TestAModelsFilesAreHeldToTheSettings(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--max-model-file=1KiB", "--max-model-header=1KiB", "--max-shards=1"} {
		s := harness.Start(t, flag)
		s.AddModel("acme/tiny", modeltest.Options{Shards: 2})
		setting, _, _ := strings.Cut(flag, "=")
		assert.Regexp(t, "LIMIT_EXCEEDED.*"+setting, s.Admin.Refused("submissionCreate", M{"modelRepo": "acme/tiny"})[0].Raw)
	}
}

func TestThePageOfLimitsHasEachLimitAndNoUnknownSetting(t *testing.T) {
	t.Parallel()
	rows := func(page, pattern string) (names []string) {
		text, err := os.ReadFile(filepath.Join(harness.Root(t), "docs", page))
		require.NoError(t, err)
		for _, row := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			names = append(names, row[1])
		}
		return names
	}
	// The page of settings is generated from the flags.
	settings, listed := rows("configuration.md", "(?m)^\\| `([a-z-]+)`"), rows("limits.md", "(?m)^\\| `--([a-z-]+)` \\|")
	require.Contains(t, listed, "max-body")
	for _, name := range settings {
		if regexp.MustCompile("max-|-per-(key|voter|address)|^(read|write|reply)-timeout|-quota").MatchString(name) && !strings.HasPrefix(name, "kserve-") {
			assert.Contains(t, listed, name)
		}
	}
	assert.Subset(t, settings, listed)
}

func TestRequestsCountPerKeyVoterAndAddress(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--rate-limits", "--trusted-proxies=127.0.0.1",
		"--requests-per-key=6", "--requests-per-voter=2", "--requests-per-address=3")
	// On a busy machine a bucket refills a little meanwhile, so this is at least the limit.
	until := func(setting string, c *harness.Client, headers ...string) (served int) {
		t.Helper()
		for ; served < 100; served++ {
			if answer := c.Fetch("POST", "/graphql", typename, headers...); answer.Status == http.StatusTooManyRequests {
				refusedFor(t, gjson.Parse(answer.Body), "RATE_LIMITED", setting)
				assert.Positive(t, answer.Get("errors.0.extensions.retryAfterSeconds").Int())
				assert.Equal(t, answer.Get("errors.0.extensions.retryAfterSeconds").Raw, answer.Header.Get("Retry-After"))
				return served
			}
		}
		require.Fail(t, "no limit came", setting)
		return served
	}
	app, other := s.Account("app", "FRONTEND"), s.Account("other", "FRONTEND")
	ann, annAgain, bob, otherAnn := app.Token("ann"), app.Token("ann"), app.Token("bob"), other.Token("ann")

	assert.GreaterOrEqual(t, until("--requests-per-voter", ann), 2)
	assert.Less(t, until("--requests-per-voter", annAgain), 2, "a new token is the same voter")
	assert.GreaterOrEqual(t, until("--requests-per-key", app), 3, "voters do not use up their app's key")
	assert.GreaterOrEqual(t, until("--requests-per-voter", bob), 2)
	assert.GreaterOrEqual(t, until("--requests-per-voter", otherAnn), 2)

	assert.GreaterOrEqual(t, until("--requests-per-address", s.Client("")), 3)
	assert.GreaterOrEqual(t, until("--requests-per-address", s.Client("wrong"), "X-Forwarded-For", "192.0.2.1"), 3)
	assert.Less(t, until("--requests-per-address", s.Client(""), "X-Forwarded-For", "192.0.2.9, 192.0.2.1"), 3, "a caller's own claim does not count")
	assert.Equal(t, http.StatusOK, s.Client("").Fetch("GET", "/healthz", "").Status)

	refusedFor(t, other.Try("mutation {"+numbered(8, " a%d_%d: apiKeyCreate(input: {}) { apiKey }")+"}", nil), "RATE_LIMITED", "--requests-per-key")
	ws := open(t, s, other.Key)
	for i := 0; ; i++ {
		require.Less(t, i, 100)
		ws.subscribe("1", "{ nothing }", nil)
		if ws.expect("error").Get("0.extensions.code").String() == "RATE_LIMITED" {
			break
		}
	}
}

func TestOpenSubscriptionsAreLimitedAndFreed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--rate-limits", "--subscriptions-per-key=3", "--subscriptions-per-voter=1", "--subscriptions-per-address=2")
	slug, app := M{"slug": greeter(t, s, "greeter")}, s.Account("app", "FRONTEND")
	for _, c := range []struct {
		key, setting string
		most         int
	}{
		{app.Key, "--subscriptions-per-key", 3}, {"", "--subscriptions-per-address", 2},
		{app.Token("ann").Key, "--subscriptions-per-voter", 1}, {app.Token("bob").Key, "--subscriptions-per-voter", 1},
	} {
		var ws socket
		for range c.most {
			ws = open(t, s, c.key)
			ws.subscribe("1", statusOf, slug)
			ws.expect("next")
		}
		knock(t, s, c.key).closes(websocket.StatusTryAgainLater, c.setting)
		ws.subscribe("2", statusOf, slug)
		assert.Contains(t, ws.expect("error").Get("0.message").String(), c.setting)
		assert.Equal(t, http.StatusTooManyRequests, s.Client(c.key).Fetch("POST", "/graphql", encode(M{"query": statusOf, "variables": slug}), "Accept", "text/event-stream").Status)

		require.NoError(t, ws.CloseNow())
		harness.Until(t, "the place is free", func() bool {
			return harness.Receive(t, s.Client(c.key).SubscribeSSE(statusOf, slug).Responses).Get("data").Exists()
		})
	}
}

// connect opens a bare connection and sends the text.
func connect(t *testing.T, s *harness.Server, text string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return conn.(*net.TCPConn)
}

func post(length int, headers string) string {
	return fmt.Sprintf("POST /graphql HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\nContent-Length: %d\r\n%s\r\n", length, headers)
}

func TestSlowWritersAreCutOff(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--read-timeout=2s")
	slug := greeter(t, s, "greeter")
	patient := []*harness.Stream{s.Admin.Subscribe(statusOf, M{"slug": slug}), s.Admin.SubscribeSSE(statusOf, M{"slug": slug})}
	for _, stream := range patient {
		stream.Next()
	}

	headers, body := connect(t, s, "POST /graphql HTTP/1.1\r\nHost:"), connect(t, s, post(100, "")+"{")
	silent, halfway := dial(t, s, "graphql-transport-ws"), open(t, s, "")
	message, err := halfway.Writer(halfway.ctx, websocket.MessageText)
	require.NoError(t, err)
	_, err = message.Write([]byte(strings.Repeat(" ", 20_000)))
	require.NoError(t, err)

	_, err = io.ReadAll(headers)
	require.NoError(t, err, "the server closes the connection")
	answer, _ := io.ReadAll(body)
	assert.Regexp(t, "(?s)408 Request Timeout.*--read-timeout", string(answer))
	silent.closes(4408, "--read-timeout")
	_, err = halfway.next()
	require.Error(t, err)
	require.NoError(t, halfway.ctx.Err())

	s.Admin.Mutate("submissionDeactivate", M{"submission": slug}, "")
	for _, stream := range patient {
		assert.Equal(t, "INACTIVE", stream.Next().Get("status").String(), "a quiet subscription is no slow request")
	}
}

func TestAnImportMayTakeLongButMayNotStall(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--read-timeout=2s")
	const line, lines = `{"model_a": "x", "model_b": "y", "winner": "tie"}` + "\n", 30
	head := strings.Replace(post(lines*len(line), "Connection: close\r\nAuthorization: Bearer "+harness.AdminKey+"\r\n"), "/graphql", "/battles/import", 1)
	answer, _ := io.ReadAll(connect(t, s, head+line))
	assert.Regexp(t, "(?s)408 Request Timeout.*--read-timeout", string(answer))

	steady := connect(t, s, head)
	for range lines {
		time.Sleep(100 * time.Millisecond) // The slowness is what is tested.
		_, err := io.WriteString(steady, line)
		require.NoError(t, err)
	}
	answer, _ = io.ReadAll(steady)
	assert.Regexp(t, `(?s)201 Created.*"battles":30`, string(answer))
	assert.Len(t, s.Admin.Do("{ battleImports { id } }", nil).Get("battleImports").Array(), 1)
}

func TestSlowReadersAreCutOff(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--write-timeout=500ms")
	// Each answer has some 60 KB, and together they are more than the kernel's buffers take.
	const query, times = `{ __schema { types { description fields { name description args { description } } } } }`, 400
	body := encode(M{"query": query})
	conn := connect(t, s, strings.Repeat(post(len(body), "")+body, times))
	require.NoError(t, conn.SetReadBuffer(4096))
	ws := open(t, s, "")
	for i := range times {
		if ws.Write(ws.ctx, websocket.MessageText, []byte(encode(M{"type": "subscribe", "id": fmt.Sprint(i), "payload": M{"query": query}}))) != nil {
			break
		}
	}

	assert.Equal(t, "admin", s.Admin.Do("{ viewer { uid } }", nil).Get("viewer.uid").String())
	harness.Until(t, "the websocket is closed", func() bool { return s.Metrics()["tiltyard_websockets"] == 0 })
	harness.Until(t, "the connection is closed", func() bool {
		_, err := io.WriteString(conn, "\r\n")
		return err != nil && !strings.Contains(err.Error(), "timeout")
	})
}

func TestLargeBodiesShareABoundedMemory(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--max-body=1MiB", "--max-body-memory=4MiB", "--read-timeout=10m")
	large := "{ __typename }" + strings.Repeat(" ", 900<<10)
	var stalled *net.TCPConn
	var refusal gjson.Result
	harness.Until(t, "the caller's share is taken", func() bool {
		// If the whole request gets the share first, it is the stalled one that is refused. So each try has its own.
		if stalled != nil {
			require.NoError(t, stalled.Close())
		}
		stalled = connect(t, s, post(1<<20, "")+strings.Repeat(" ", 200<<10))
		refusal, _ = s.Client("").Post(large+strings.Repeat(" ", 100<<10), nil)
		return refusal.Get("errors").Exists()
	})
	refusedFor(t, refusal, "OVERLOADED", "--max-body-memory")
	s.Client("").Do("{ __typename }", nil)
	s.Admin.Do(large, nil)

	require.NoError(t, stalled.CloseWrite())
	status, _ := bufio.NewReader(stalled).ReadString('\n')
	assert.NotEmpty(t, status)
	harness.Until(t, "the share is free", func() bool {
		response, _ := s.Client("").Post(large+strings.Repeat(" ", 100<<10), nil)
		return response.Get("data").Exists()
	})
}

func TestTooManyRepliesAreShedWithTheSecondsToWait(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--max-replies=2")
	slug, arrived, release := heldEndpoint(t, s)
	other, phone := greeter(t, s, "greeter"), s.Account("app", "FRONTEND").Token("ann")
	held := []*harness.Stream{phone.Subscribe(chatStream, saying(slug, hold)), phone.Subscribe(chatStream, saying(slug, hold))}
	harness.Receive(t, arrived)
	harness.Receive(t, arrived)

	for _, payload := range []gjson.Result{phone.Do(chatOnce, saying(slug, "hi")).Get("chat"), phone.Subscribe(chatStream, saying(slug, "hi")).Next()} {
		assert.Equal(t, "OVERLOADED", payload.Get("userErrors.0.code").String())
		assert.Positive(t, payload.Get("userErrors.0.retryAfterSeconds").Int())
	}
	answer := phone.Fetch("POST", "/v1/chat/completions", encode(M{"model": slug, "stream": true, "messages": []M{{"role": "user", "content": "hi"}}}))
	assert.Equal(t, http.StatusServiceUnavailable, answer.Status)
	assert.NotEmpty(t, answer.Header.Get("Retry-After"))
	assert.Contains(t, answer.Get("error.message").String(), "--max-replies")
	assert.Equal(t, greeting, phone.Chat(other, "hi").Get("text").String())

	close(release)
	for _, stream := range held {
		stream.All()
	}
	assert.Equal(t, greeting, phone.Chat(slug, "hi").Get("text").String())
	assert.Empty(t, s.Admin.Submission(slug, "recentFailures { code }").Get("recentFailures").Array())
}

func TestAnOverloadedEngineShedsLoadAndRecovers(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--engine-sequences=1", "--max-replies=1000")
	s.AddModel("acme/tiny", modeltest.Options{})
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/tiny", "generationParams": M{"bestOf": 1, "maxOutputTokens": 256, "temperature": 0, "stoppingWords": []string{}}})
	engines := s.Engines()

	// Callers come faster than one sequence can answer them, until its queue is full.
	var callers sync.WaitGroup
	results := make(chan gjson.Result, 10_000)
	for range 10 {
		for range 200 {
			callers.Go(func() {
				response, _ := s.Admin.Post(chatOnce, saying(slug, "hello"))
				results <- response.Get("data.chat")
			})
		}
		callers.Wait()
		if s.Metrics()[`tiltyard_replies_total{kind="BASIC",result="OVERLOADED"}`] > 0 {
			break
		}
	}
	close(results)
	answered, shed := 0, 0
	for result := range results {
		if result.Get("reply.text").Exists() {
			answered++
			continue
		}
		shed++
		require.Equal(t, "OVERLOADED", result.Get("userErrors.0.code").String(), result.Raw)
		require.Positive(t, result.Get("userErrors.0.retryAfterSeconds").Int())
	}
	assert.Positive(t, answered)
	assert.Positive(t, shed)
	s.Admin.Chat(slug, "hello")
	assert.Equal(t, engines, s.Engines(), "the engine was not restarted")
	assert.Empty(t, s.Admin.Submission(slug, "recentFailures { code }").Get("recentFailures").Array())
}
