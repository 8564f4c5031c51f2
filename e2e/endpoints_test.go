package e2e_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

type script = func(remotetest.Request) remotetest.Answer

// streamed returns the text of a streamed answer of the OpenAI route.
func streamed(t *testing.T, c *harness.Client, request M) (text string) {
	t.Helper()
	request["stream"] = true
	body, err := json.Marshal(request)
	require.NoError(t, err)
	answer := c.Fetch("POST", "/v1/chat/completions", string(body))
	require.Contains(t, answer.Body, "data: [DONE]")
	for line := range strings.Lines(answer.Body) {
		text += gjson.Get(strings.TrimPrefix(line, "data: "), "choices.0.delta.content").String()
	}
	return text
}

func TestEndpointsOfEveryProviderDeployAndShowNoThinking(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	const poem = "Roses are red.\nThe sea is not."
	output := remotetest.Output{Thinking: strings.Repeat("They want a poem.\n", 100), Text: poem}
	var slugs []string
	for name, provider := range map[string]script{
		"openai": remotetest.OpenAI(output), "anthropic": remotetest.Anthropic(output), "gemini": remotetest.Gemini(output),
		"openrouter": remotetest.OpenRouter(output), "ollama": remotetest.Ollama(output),
		"vllm": remotetest.VLLM{Context: 4096, ReasoningParser: true, Gemma3: true}.Serve(output),
		"r1":   remotetest.VLLM{Context: 4096, TemplateOpensThinking: true}.Serve(output),
	} {
		log := s.CLI(harness.AdminKey).Run("endpoint", "add", name, remotetest.New(t, provider).URL, name, "--temperature=0.7", "--top-p=0.9", "--frequency-penalty=0.1")
		if name == "openai" {
			assert.Contains(t, log, "The model thinks before it answers")
			assert.Contains(t, log, "refuses: frequency_penalty, temperature, top_p.")
		}
		slugs = append(slugs, name+"_v1")
	}

	// A stream is the hardest first request for a process that has learned nothing itself.
	s.Stop()
	s.Start()
	for _, slug := range slugs {
		messages := []M{{"role": "assistant", "content": "Hello."}, {"role": "user", "content": "A poem"}, {"role": "user", "content": "please"}}
		assert.Equal(t, poem, streamed(t, s.Admin, M{"model": slug, "messages": messages, "seed": 1}), slug)
		assert.Equal(t, poem, s.Admin.Chat(slug, "A poem").Get("text").String(), slug)
	}
}

func TestAnAnswerWithNothingToShowGivesUpItsSeat(t *testing.T) {
	t.Parallel()
	// A failure is hidden from its owner for as long as its battle could take votes.
	s := harness.Start(t, "--runtime=none", "--battle-timeout=5s", "--vote-within=1s")
	models := s.Contestants()
	models.Add("alder", 1000)
	models.Add("birch", 1001)
	codes := map[string]string{"empty": "EMPTY_REPLY", "filtered": "FILTERED_REPLY", "errored": "UNAVAILABLE"}
	asked := map[string]*atomic.Bool{}
	for name, failing := range map[string]script{
		"empty": remotetest.Say("\n"),
		"filtered": func(remotetest.Request) remotetest.Answer {
			return remotetest.Answer{Text: "Then he", FinishReason: "content_filter"}
		},
		"errored": remotetest.OpenRouterFailing(http.StatusBadGateway, "Once upon"),
	} {
		models.Add(name, 900)
		seen := new(atomic.Bool)
		asked[name] = seen
		models.Script(name, func(r remotetest.Request) remotetest.Answer {
			seen.Store(true)
			return failing(r)
		})
	}
	harness.Until(t, "each has been drawn", func() bool {
		battle := s.Admin.Battle("ann", "Hello.")
		require.ElementsMatch(t, []string{"My strength is 1000", "My strength is 1001"}, []string{battle.Get("replyA").String(), battle.Get("replyB").String()})
		s.Admin.Vote("ann", battle, "TIE")
		return asked["empty"].Load() && asked["filtered"].Load() && asked["errored"].Load()
	})
	for name, code := range codes {
		harness.Until(t, "the owner reads "+code, func() bool {
			return s.Admin.Submission(name+"_v1", "recentFailures { code }").Get("recentFailures.0.code").String() == code
		})
	}

	// A provider's filter is a fact about the model, and no reason to give up measuring it.
	comparison := s.Admin.Mutate("comparisonCreate", M{"submissions": []string{"alder_v1", "filtered_v1"}, "numConversations": 1, "judge": "OWNER"}, "comparison { run { id } }")
	s.Admin.Succeeds(comparison.Get("comparison.run.id").String())
}

func TestADeployFailsIfAllRepliesAreEmpty(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	cli := s.CLI(harness.AdminKey)
	endless := remotetest.New(t, remotetest.OpenAI(remotetest.Output{Thinking: strings.Repeat("hm ", 9000)}))
	assert.Regexp(t, "All 5 replies were empty.* on thinking", cli.Fails("endpoint", "add", "endless", endless.URL, "o9"))
	assert.Equal(t, "FAILED", s.Admin.Status("endless_v1"))

	// Without weights all tokens are equally likely, and the first is made to end a reply.
	s.AddModel("acme/mute", modeltest.Options{Edit: func(c *tiny.Checkpoint) {
		for i, tensor := range c.Tensors {
			c.Tensors[i] = tiny.Tensor{Name: tensor.Name, Shape: tensor.Shape}
		}
		c.Files["generation_config.json"] = M{"eos_token_id": []int{0}}
	}})
	assert.Regexp(t, "All 5 replies were empty.* ends its turn at once", cli.Fails("submit", "acme/mute", "--temperature=0", "--best-of=1"))
	assert.Equal(t, "FAILED", s.Admin.Status("acme-mute_v1"))
}

func TestAnAdminReplacesAnEndpointsKeyAndAddress(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	var valid atomic.Value
	valid.Store("old")
	guarded := func(text string) *remotetest.Server {
		return remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
			if r.Key != valid.Load() {
				return remotetest.Answer{Status: http.StatusUnauthorized}
			}
			return remotetest.Answer{Text: text}
		})
	}
	here, there := guarded("Here."), guarded("There.")
	cli := s.CLI(harness.AdminKey)
	slug := strings.TrimSpace(cli.With("TILTYARD_ENDPOINT_KEY=old").Run("endpoint", "add", "Far Model", here.URL, "far", "--temperature=0.5", "--max-output-tokens=40", "--quiet"))
	s.Contestants().Add("rival", 1000)
	s.Admin.Vote("ann", s.Admin.Battle("ann", "Hello."), "A")
	say := func() string { return s.Admin.Chat(slug, "Where?").Get("text").String() }
	assert.Equal(t, "Here.", say())

	assert.Regexp(t, "refused access.*Nothing was changed", cli.Fails("endpoint", "update", slug, "--key=typo"))
	assert.Contains(t, cli.Fails("endpoint", "update", slug), "nothing to change")
	assert.Contains(t, cli.Fails("endpoint", "update", slug, "--base-url=ftp://x/v1"), "http://")
	assert.Contains(t, cli.With("TILTYARD_ENDPOINT_KEY=old").Fails("endpoint", "update", slug, "--base-url="+there.URL), "not sent to another host")
	assert.Empty(t, there.Requests())
	assert.Equal(t, "Here.", say())

	valid.Store("new")
	cli.With("TILTYARD_ENDPOINT_KEY=new").Run("endpoint", "update", slug)
	assert.Equal(t, "Here.", say())
	valid.Store("")
	cli.Run("endpoint", "update", slug, "--base-url="+there.URL, "--key=")
	assert.Equal(t, "There.", say())
	harness.Until(t, "it has its battle", func() bool { return s.Admin.Submission(slug, "numBattles").Get("numBattles").Int() == 1 })

	assert.Contains(t, cli.Fails("resubmit", slug, "--preset=chatml"), "is an endpoint")
	again := cli.JSON("resubmit", slug, "--top-p=0.5", "--clear=generationParams.temperature")
	assert.Equal(t, `["far-model_v2","Far Model",1,0.5,40]`,
		again.Get("[slug,displayName,generationParams.temperature,generationParams.topP,generationParams.maxOutputTokens]|@ugly").Raw)
	assert.Equal(t, "There.", s.Admin.Chat("far-model_v2", "Where?").Get("text").String())
}

func TestAnEndpointsDryRunShowsWhatIsThenStoredAndSent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	behind, cli := remotetest.New(t, remotetest.Say("Hello.")), s.CLI(harness.AdminKey)
	conversation := filepath.Join(t.TempDir(), "talk.json")
	require.NoError(t, os.WriteFile(conversation, []byte(`[{"role": "user", "content": "Where?"}]`), 0o600))
	const shown = "[displayName,private,unlisted,generationParams.temperature,generationParams.topP]|@ugly"
	stored := func(slug string) string {
		return s.Admin.Submission(slug, "displayName private unlisted generationParams { temperature topP }").Get(shown).Raw
	}

	add := []string{"endpoint", "add", "Far Model", behind.URL, "far", "--unlisted", "--temperature=0.5"}
	assert.Regexp(t, `(?s)Visibility +unlisted.*"content": "What's fresh today\?".*Nothing was sent`, cli.Run(append(add, "--dry-run")...))
	report := cli.JSON(append(add, "--dry-run", "--conversation", conversation)...)
	assert.Regexp(t, "(?s)http://.*topP", cli.Fails("endpoint", "add", "far", "ftp://x", "far", "--top-p=7", "--dry-run"))
	assert.Empty(t, behind.Requests())
	assert.Zero(t, s.Admin.Do("{ submissions { totalCount } }", nil).Get("submissions.totalCount").Int())
	slug := cli.JSON(add...).Get("slug").String()
	assert.Equal(t, `["Far Model",false,true,0.5,1]`, report.Get(shown).Raw)
	assert.Equal(t, report.Get(shown).Raw, stored(slug))
	assert.Equal(t, report.Get("modelInput").String(), cli.JSON("chat", slug, "--conversation", conversation).Get("modelInput").String())

	resubmit := []string{"resubmit", slug, "--top-p=0.5", "--private", "--clear=unlisted"}
	report = cli.JSON(append(resubmit, "--dry-run")...)
	assert.Equal(t, `["Far Model",true,false,0.5,0.5]`, report.Get(shown).Raw)
	assert.Equal(t, "far-model_v2", cli.JSON(resubmit...).Get("slug").String())
	assert.Equal(t, report.Get(shown).Raw, stored("far-model_v2"))
}

// sillyTavernChat is a request as SillyTavern sends it, with the tools that Open WebUI adds to its own.
func sillyTavernChat(model string) M {
	return M{
		"model": model, "temperature": 0, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0, "max_tokens": 300, "logit_bias": M{}, "stop": []string{},
		"tools": []M{{"type": "function", "function": M{"name": "get_current_timestamp"}}}, "tool_choice": "auto",
		"messages": []M{
			{"role": "system", "content": "You are Mara, who keeps a lighthouse."},
			{"role": "system", "name": "example_user", "content": "Is it cold?"},
			{"role": "system", "name": "example_assistant", "content": "Aye, bitter cold."},
			{"role": "system", "content": "[Start a new Chat]"},
			{"role": "assistant", "content": "Come in out of the rain."},
			{"role": "user", "content": "What is your name?"},
			{"role": "system", "content": "[Answer in one sentence.]"},
		},
	}
}

func TestTheOpenAIRouteServesSillyTavernAndOpenWebUI(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	behind := remotetest.New(t, remotetest.VLLM{Gemma3: true}.Serve(remotetest.Output{Text: "Mara."}))
	assert.Equal(t, "Mara.", streamed(t, s.Admin, sillyTavernChat(s.Endpoint("gemma", behind.URL))))
	sent := behind.Requests()[len(behind.Requests())-1]
	assert.Equal(t, []remote.Message{
		{Role: "system", Content: "You are Mara, who keeps a lighthouse.\n\nUser: Is it cold?\nBot: Aye, bitter cold.\n[Start a new Chat]"},
		{Role: "user", Content: "[The chat begins.]"},
		{Role: "assistant", Content: "Come in out of the rain."},
		{Role: "user", Content: "What is your name?\n\n[Answer in one sentence.]"},
	}, sent.Messages)
	assert.NotContains(t, sent.Fields, "tools")
}

func TestPeerLlamaServerIsAnEndpoint(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("llama-server"); err != nil {
		t.Skip("needs llama-server on the PATH")
	}
	checkpoint := realmodel.Fetch(t, realmodel.SmolLM2)
	s := harness.Start(t, "--runtime=none")
	cli, file := s.CLI(harness.AdminKey), filepath.Join(t.TempDir(), "smol.gguf")
	cli.Run("quantize", string(checkpoint), "--output", file, "--type=q8_0")
	url, _ := enginetest.ServeLlamaServer(t, "llama-server", file, "--ctx-size", "512", "--parallel", "1", "--threads", "1")

	assert.Contains(t, cli.Fails("endpoint", "add", "locked", url+"/v1", "smol", "--key=wrong"), "refused access")
	t.Log(cli.Run("endpoint", "add", "smol", url+"/v1", "smol", "--key="+enginetest.Key, "--temperature=0", "--max-output-tokens=40", "--max-input-tokens=200"))
	chat := func(text string) gjson.Result {
		reply := s.Admin.Mutate("chat", M{"submission": "smol_v1", "conversation": harness.Conversation(text)}, "reply { text truncated inputTokens outputTokens }").Get("reply")
		t.Logf("%.50q: %s", text, reply.Raw)
		return reply
	}
	answer := chat("What is the capital of France?")
	assert.Contains(t, answer.Get("text").String(), "Paris")
	assert.False(t, answer.Get("truncated").Bool())
	assert.Positive(t, answer.Get("outputTokens").Int())
	poem := chat("Write a poem about the sea.")
	assert.Contains(t, poem.Get("text").String(), "\n")
	assert.True(t, poem.Get("truncated").Bool())
	assert.Less(t, chat(strings.Repeat("The rain fell all night. ", 4000)+"What was the weather?").Get("inputTokens").Int(), int64(300))
	// Each digit is a token, four times what is assumed.
	s.Admin.RefusedWith("LIMIT_EXCEEDED", "chat", M{"submission": "smol_v1", "conversation": harness.Conversation(strings.Repeat("7", 790))})

	inCharacter := streamed(t, s.Admin, sillyTavernChat("smol_v1"))
	t.Logf("SillyTavern: %q", inCharacter)
	assert.Contains(t, inCharacter, "Mara")
}
