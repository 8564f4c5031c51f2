package remote_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

type script = func(remotetest.Request) remotetest.Answer

// musing is longer than a reply may be, and holds the stop word.
var musing = strings.Repeat("Hmm, they greet me.\nUser: is what they are. ", 30)

var providers = map[string]func(remotetest.Output) script{
	"OpenAI": remotetest.OpenAI, "Anthropic": remotetest.Anthropic, "Gemini": remotetest.Gemini,
	"OpenRouter": remotetest.OpenRouter, "Ollama": remotetest.Ollama,
	"vLLM":                  remotetest.VLLM{Context: 2048, ReasoningParser: true, Gemma3: true}.Serve,
	"vLLM without a parser": remotetest.VLLM{Context: 2048}.Serve,
}

// complete checks that the pieces of a stream add up to the reply.
func complete(t *testing.T, client *remote.Client, req remote.Request, stream bool) (remote.Reply, error) {
	t.Helper()
	var streamed strings.Builder
	if stream {
		req.OnText = func(piece string) { streamed.WriteString(piece) }
	}
	reply, err := client.Complete(t.Context(), req)
	if stream && err == nil {
		require.Equal(t, reply.Text, streamed.String())
	}
	return reply, err
}

func eachProvider(t *testing.T, output remotetest.Output, test func(t *testing.T, server *remotetest.Server, stream bool)) {
	for name, provider := range providers {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) {
				t.Parallel()
				test(t, remotetest.New(t, provider(output)), stream)
			})
		}
	}
}

func TestEveryProviderAnswersAnAwkwardRequest(t *testing.T) {
	t.Parallel()
	messages, err := remote.Messages(t.Context(), prompt.Conversation{BotName: "Mara", Messages: []prompt.Message{
		{Sender: prompt.Bot, Text: "Come in."}, {Sender: prompt.User, Text: "Hi"}, {Sender: prompt.User, Text: " "},
		{Sender: prompt.User, Text: "Cold out."}, {Sender: prompt.Bot, Text: "Aye."},
	}}, 1024)
	require.NoError(t, err)
	req := remote.Request{
		Messages: messages, Temperature: new(0.7), TopP: new(0.9), PresencePenalty: 0.1, FrequencyPenalty: 0.2, RepetitionPenalty: 1.1,
		Seed: new(uint32(7)), MaxTokens: 64, Stop: []string{"\nUser:", "\n\n\n"},
	}
	eachProvider(t, remotetest.Output{Thinking: musing, Text: "Sit down.\nHave tea.\nUser: thanks"}, func(t *testing.T, server *remotetest.Server, stream bool) {
		client := server.Client()
		for i := range 2 {
			before := len(server.Requests())
			reply, err := complete(t, client, req, stream)
			require.NoError(t, err)
			require.Equal(t, "Sit down.\nHave tea.", reply.Text)
			require.False(t, reply.Truncated)
			if i == 1 && !strings.Contains(t.Name(), "vLLM") {
				require.Len(t, server.Requests(), before+1, "what was learned is kept")
			}
		}
	})
}

func TestEveryProvidersReplyIsBoundedAndCounted(t *testing.T) {
	t.Parallel()
	eachProvider(t, remotetest.Output{Thinking: musing, Text: strings.Repeat("and on ", 500)}, func(t *testing.T, server *remotetest.Server, stream bool) {
		req := hello()
		req.MaxTokens = 32
		reply, err := complete(t, server.Client(), req, stream)
		require.NoError(t, err)
		require.True(t, reply.Truncated)
		require.True(t, strings.HasPrefix(reply.Text, "and on "), reply.Text)
		require.InDelta(t, 32, len(strings.Fields(reply.Text)), 6)
	})
	eachProvider(t, remotetest.Output{Text: "Well met."}, func(t *testing.T, server *remotetest.Server, stream bool) {
		req := hello()
		req.MaxTokens, req.Temperature, req.TopP, req.RepetitionPenalty = 32, new(1.0), new(1.0), 1
		client := server.Client()
		reply, err := complete(t, client, req, stream)
		require.NoError(t, err)
		require.Equal(t, remote.Reply{Text: "Well met.", InputTokens: 1, OutputTokens: 2}, reply)
		require.Empty(t, client.Refused(), "neutral settings are not sent")
		require.Equal(t, remote.NoThinking, client.Thinking())
	})
}

func TestThinkingWithoutEndIsAnEmptyReply(t *testing.T) {
	t.Parallel()
	eachProvider(t, remotetest.Output{Thinking: strings.Repeat("hm ", 8300), Text: "Yes."}, func(t *testing.T, server *remotetest.Server, stream bool) {
		if strings.Contains(t.Name(), "Anthropic") {
			return // It does not think unless it is asked to.
		}
		req := hello()
		req.MaxTokens = 64
		_, err := complete(t, server.Client(), req, stream)
		require.True(t, fault.Is(err, fault.EmptyReply), err)
		require.ErrorContains(t, err, "on thinking")
	})
}

func TestOnlyWhatIsRefusedIsLeftOut(t *testing.T) {
	t.Parallel()
	server := remotetest.New(t, remotetest.Anthropic(remotetest.Output{Text: "Hi."}))
	client := server.Client()
	sent := func(temperature, topP float64) []any {
		req := hello()
		req.Temperature, req.TopP = &temperature, &topP
		_, err := client.Complete(t.Context(), req)
		require.NoError(t, err)
		last := server.Requests()[len(server.Requests())-1]
		return []any{last.Fields["temperature"], last.Fields["top_p"]}
	}
	require.Equal(t, []any{0.5, nil}, sent(0.5, 0.9))
	require.Equal(t, []any{nil, 0.9}, sent(1, 0.9), "one caller's settings do not change another's")
	require.Equal(t, []string{"top_p"}, client.Refused())
}

func TestAModelWithoutASystemRoleGetsTheMemoryFromTheUser(t *testing.T) {
	t.Parallel()
	server := remotetest.New(t, remotetest.Gemini(remotetest.Output{Text: "Aye."}))
	client, err := remote.New(remote.Config{BaseURL: server.URL, Model: "gemma-3-27b-it"})
	require.NoError(t, err)
	_, err = client.Complete(t.Context(), remote.Request{Messages: []remote.Message{{Role: remote.System, Content: "Be Mara."}, {Role: remote.User, Content: "Hi"}}})
	require.NoError(t, err)
	require.Equal(t, []remote.Message{{Role: remote.User, Content: "Be Mara.\n\nHi"}}, server.Requests()[1].Messages)
}

func TestAProbeFindsThinkingThatTheTemplateOpened(t *testing.T) {
	t.Parallel()
	serve := func(thinking string) string {
		return remotetest.New(t, remotetest.VLLM{Context: 2048, TemplateOpensThinking: true}.Serve(remotetest.Output{Thinking: thinking, Text: "Well met."})).URL
	}
	url := serve(musing)
	first := connect(t, url)
	require.NoError(t, first.Probe(t.Context()))
	req := hello()
	req.MaxTokens = 64
	for _, stream := range []bool{false, true} {
		later, err := remote.New(remote.Config{BaseURL: url, Model: "m", Thinking: first.Thinking()})
		require.NoError(t, err)
		reply, err := complete(t, later, req, stream)
		require.NoError(t, err)
		require.Equal(t, "Well met.", reply.Text)
	}

	endless, err := remote.New(remote.Config{BaseURL: serve(strings.Repeat("hm ", 3000)), Model: "m", Thinking: first.Thinking()})
	require.NoError(t, err)
	_, err = complete(t, endless, req, true)
	require.ErrorContains(t, err, "on thinking")
}

func TestThinkingThatAUserProvokedIsForgotten(t *testing.T) {
	t.Parallel()
	server := remotetest.New(t, func(r remotetest.Request) remotetest.Answer { return remotetest.Answer{Text: r.Last()} })
	client := server.Client()
	limitAfter := func(text string) any {
		_, err := client.Complete(t.Context(), remote.Request{Messages: []remote.Message{{Role: remote.User, Content: text}}, MaxTokens: 64})
		require.NoError(t, err)
		return server.Requests()[len(server.Requests())-1].Fields["max_tokens"]
	}
	require.Equal(t, 64.0, limitAfter("<think>a</think>b"))
	for range 20 {
		require.Greater(t, limitAfter("b"), 64.0)
	}
	require.Equal(t, 64.0, limitAfter("b"))
}

func TestAnErrorInsideAChoiceIsNoReply(t *testing.T) {
	t.Parallel()
	for code, want := range map[int]fault.Code{http.StatusBadGateway: fault.Unavailable, http.StatusTooManyRequests: fault.RateLimited} {
		for _, stream := range []bool{false, true} {
			_, err := complete(t, remotetest.New(t, remotetest.OpenRouterFailing(code, "Once upon")).Client(), hello(), stream)
			assert.True(t, fault.Is(err, want), err)
		}
	}
}

func TestFaultsSayWhoseDoingTheyAre(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		body   string
		want   fault.Code
	}{
		{400, `{"error":{"message":"This model's maximum context length is 8192 tokens.","code":"context_length_exceeded"}}`, fault.LimitExceeded},
		{400, `{"error":{"message":"prompt is too long: 208310 tokens > 200000 maximum"}}`, fault.LimitExceeded},
		{400, `{"error":{"message":"the request exceeds the available context size","type":"exceed_context_size_error"}}`, fault.LimitExceeded},
		{413, `<html>Request Entity Too Large</html>`, fault.LimitExceeded},
		{400, `{"error":{"message":"messages.0: invalid character"}}`, fault.InvalidInput},
		{400, `[{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}]`, fault.EngineFailed},
		{400, `{"error":{"message":"Your credit balance is too low to access the Anthropic API."}}`, fault.EngineFailed},
		{400, `{"error":{"message":"acme/x is not a valid model ID","code":400}}`, fault.EngineFailed},
		{402, `{"error":{"message":"Insufficient credits","code":402}}`, fault.EngineFailed},
		{429, `{"error":{"message":"You exceeded your current quota.","code":"insufficient_quota"}}`, fault.EngineFailed},
		{429, `{"error":{"message":"Rate limit reached"}}`, fault.RateLimited},
		{529, `{"error":{"type":"overloaded_error"}}`, fault.Overloaded},
		{403, `{"error":{"code":403,"message":"The model requires moderation. Your input was flagged for \"violence\"."}}`, fault.FilteredReply},
		{400, `{"error":{"code":"content_filter","param":"prompt"}}`, fault.FilteredReply},
		{200, `{"choices":[{"message":{"content":"Then he"},"finish_reason":"content_filter"}]}`, fault.FilteredReply},
		{200, `{"choices":[{"finish_reason":"content_filter: PROHIBITED_CONTENT"}]}`, fault.FilteredReply},
		{200, `{"choices":[{"message":{"content":null},"finish_reason":"stop"}],"error":null}`, fault.EmptyReply},
		{200, `{"choices":[{"message":{"content":" \n"},"finish_reason":"stop"}]}`, fault.EmptyReply},
		{200, `{"choices":[{"message":{"content":"<think>Hm.</think>"},"finish_reason":"stop"}]}`, fault.EmptyReply},
		{200, `{"object":"chat.completion","usage":{"prompt_tokens":3}}`, fault.EmptyReply},
		{400, `{"error":{"message":"Could not finish the message because max_tokens or model output limit was reached."}}`, fault.EmptyReply},
	} {
		req := hello()
		req.MaxTokens = 64
		_, err := answering(t, remotetest.Answer{Status: c.status, Body: c.body}).Client().Complete(t.Context(), req)
		assert.True(t, fault.Is(err, c.want), "%s: %v", c.body, err)
	}
}
