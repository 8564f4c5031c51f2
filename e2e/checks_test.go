package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func TestFaultsAtSubmitNameFieldAndCureAndLeaveNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--max-parameters=1M")
	s.AddModel("acme/good", modeltest.Options{Shape: tiny.Shape{Context: 512}})
	s.AddModel("acme/gated", modeltest.Options{})
	s.Hub.SetAccess("acme/gated", hubtest.Access{Gated: true, Readers: []string{"hf_reader"}})
	s.AddModel("acme/mamba", modeltest.Options{Oddities: []modeltest.Oddity{
		modeltest.Setting("architectures", []string{"MambaForCausalLM"}), modeltest.Setting("model_type", "mamba"),
	}})
	s.AddModel("acme/classifier", modeltest.Options{Architecture: modeltest.BERT})
	s.AddModel("acme/large", modeltest.Options{Shape: tiny.Shape{Hidden: 256}})
	dev := s.Developer("dev")
	params := func(p M) M { return M{"modelRepo": "acme/good", "generationParams": p} }

	for _, c := range []struct {
		input             M
		code, field, cure string
	}{
		{M{"modelRepo": "acme/missing"}, "REPO_NOT_FOUND", "modelRepo", "token"},
		{M{"modelRepo": "../etc"}, "INVALID_INPUT", "modelRepo", "owner/name"},
		{M{"modelRepo": "acme/gated"}, "REPO_GATED", "modelRepo", "token"},
		{M{"modelRepo": "acme/good", "revision": "nope"}, "REVISION_NOT_FOUND", "revision", "branches"},
		{M{"modelRepo": "acme/mamba"}, "UNSUPPORTED_ARCHITECTURE", "modelRepo", "Llama"},
		{M{"modelRepo": "acme/classifier"}, "UNSUPPORTED_ARCHITECTURE", "modelRepo", "rewardRepo"},
		{M{"modelRepo": "acme/large"}, "QUOTA_EXCEEDED", "modelRepo", "smaller"},
		{M{"modelRepo": "acme/good", "rewardRepo": "acme/good"}, "UNSUPPORTED_ARCHITECTURE", "rewardRepo", "ForSequenceClassification"},
		{M{"modelRepo": "acme/good", "rewardRepo": "acme/missing"}, "REPO_NOT_FOUND", "rewardRepo", "token"},
		{M{"modelRepo": "acme/good", "formatter": M{"botTemplate": "{bot}: {message}"}}, "INVALID_TEMPLATE", "formatter.botTemplate", "{bot_name}"},
		{M{"modelRepo": "acme/good", "modelName": "two\nlines"}, "INVALID_INPUT", "modelName", "one line"},
		{params(M{"temperature": 5.5}), "OUT_OF_RANGE", "generationParams.temperature", "0 to 5"},
		{params(M{"bestOf": 65}), "OUT_OF_RANGE", "generationParams.bestOf", "1 to 64"},
		{params(M{"repetitionPenalty": 0}), "OUT_OF_RANGE", "generationParams.repetitionPenalty", "1 is off"},
		{M{"modelRepo": "acme/good", "formatter": M{"preset": "MODEL"}}, "INVALID_INPUT", "formatter.preset", "PYGMALION"},
		{params(M{"stoppingWords": []string{"a", ""}}), "OUT_OF_RANGE", "generationParams.stoppingWords", "leave it out"},
		{params(M{"maxInputTokens": 449}), "OUT_OF_RANGE", "generationParams.maxInputTokens", "at most 448"},
	} {
		faults := dev.Refused("submissionCreate", c.input)
		require.Len(t, faults, 1, c.input)
		assert.Equal(t, c.code, faults[0].Get("code").String(), faults[0].Raw)
		assert.Equal(t, c.field, faults[0].Get("field").String(), faults[0].Raw)
		assert.Contains(t, faults[0].Get("message").String(), c.cure)
	}

	var fields []string
	for _, f := range dev.Refused("submissionCreate", M{
		"modelRepo": "acme/mamba", "rewardRepo": "acme/missing", "generationParams": M{"topP": 0, "maxOutputTokens": 2000},
		"formatter": M{"userTemplate": "{", "memoryTemplate": "{message}"},
	}) {
		fields = append(fields, f.Get("field").String())
	}
	assert.ElementsMatch(t, []string{
		"modelRepo", "rewardRepo", "generationParams.topP", "generationParams.maxOutputTokens", "formatter.userTemplate", "formatter.memoryTemplate",
	}, fields)

	assert.JSONEq(t, `{"submissions": {"totalCount": 0}, "runs": {"totalCount": 0}}`, s.Admin.Do(`{ submissions { totalCount } runs { totalCount } }`, nil).Raw)
	assert.Empty(t, s.Files())
	for _, repo := range []string{"acme/good", "acme/gated", "acme/mamba", "acme/large"} {
		assert.Zero(t, s.Hub.Downloads(repo, weightsFile))
	}

	slug := dev.Deploy("acme/good")
	assert.Equal(t, "acme-good_v1", slug, "no version was used up")
	assert.EqualValues(t, 512-6, dev.Submission(slug, "generationParams { maxInputTokens }").Get("generationParams.maxInputTokens").Int())
	s.Admin.Deploy("acme/large")
}

func TestWhatCanNeverFitIsRefusedAtSubmit(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--memory-limit=1MiB")
	s.AddModel("acme/model", modeltest.Options{})
	assert.Contains(t, s.Admin.RefusedWith("MODEL_TOO_LARGE", "submissionCreate", M{"modelRepo": "acme/model"}), "1.0 MiB")
}

func TestChecksThatTheHubDelaysOpenTheRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--check-timeout=1s")
	dev, other := s.Developer("dev"), s.Developer("other")
	submit := func(repo string) (slug, run string) {
		s.Hub.Script(repo, hubtest.Metadata, hubtest.RateLimit(2*time.Second), hubtest.RateLimit(time.Second))
		return dev.Begin("submissionCreate", M{"modelRepo": repo, "generationParams": harness.Quick()})
	}
	commit := s.AddModel("acme/public", modeltest.Options{AddedTokens: modeltest.ChatML()})
	s.AddModel("acme/secret", modeltest.Options{})
	s.Hub.SetAccess("acme/secret", hubtest.Access{Private: true, Readers: []string{"hf_reader"}})
	other.Finish("submissionCreate", M{"modelRepo": "acme/secret", "hubToken": "hf_reader", "generationParams": harness.Quick()})

	slug, run := submit("acme/public")
	dev.Events(run, "").Until(logSays("Checking access"))
	dev.Succeeds(run)
	checked := dev.Submission(slug, "revision private formatter { userTemplate }")
	assert.Equal(t, commit, checked.Get("revision").String())
	assert.False(t, checked.Get("private").Bool())
	assert.Contains(t, checked.Get("formatter.userTemplate").String(), "<|im_start|>")

	slug, run = submit("acme/secret")
	assert.Equal(t, "REPO_NOT_FOUND", dev.Await(run).Get("stages.0.error.code").String(), "an artifact that exists spares nobody the check")
	assert.JSONEq(t, `{"status": "FAILED", "private": true, "holds": []}`, dev.Submission(slug, "status private holds { role }").Raw)
}

func TestADryRunShowsThePromptAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	input := M{
		"modelRepo": "acme/model", "generationParams": M{"maxInputTokens": 200, "stoppingWords": []string{"###"}},
		"formatter": M{"preset": "CHATML", "truncateByMessage": true},
	}
	conversation := M{"memory": "a knight", "messages": []M{
		{"sender": "BOT", "text": strings.Repeat("the dragon ", 100)}, {"sender": "USER", "text": "hello"},
	}}
	report := dev.Do(`mutation($input: SubmissionInput!, $conversation: ConversationInput) {
		submissionCheck(input: $input, conversation: $conversation) { report {
			modelInput inputTokens cut { messages } warnings downloadBytes artifactBytes memoryBytes
		} }
	}`, M{"input": input, "conversation": conversation}).Get("submissionCheck.report")

	assert.EqualValues(t, 1, report.Get("cut.messages").Int())
	require.Len(t, report.Get("warnings").Array(), 3)
	assert.Contains(t, report.Get("warnings.0").String(), "<|im_end|>, which is no control token")
	assert.Contains(t, report.Get("warnings.2").String(), "No stop word")
	assert.Greater(t, report.Get("downloadBytes").Int(), report.Get("artifactBytes").Int())
	assert.Greater(t, report.Get("memoryBytes").Int(), report.Get("artifactBytes").Int())
	assert.Zero(t, dev.Do(`{ submissions { totalCount } }`, nil).Get("submissions.totalCount").Int())
	assert.Zero(t, s.Hub.Downloads("acme/model", weightsFile))
	assert.Empty(t, s.Files())

	slug := dev.Finish("submissionCreate", input)
	reply := dev.Mutate("chat", M{"submission": slug, "conversation": conversation}, "reply { modelInput inputTokens }").Get("reply")
	assert.Equal(t, report.Get("modelInput").String(), reply.Get("modelInput").String())
	assert.Equal(t, report.Get("inputTokens").Int(), reply.Get("inputTokens").Int())
	assert.Equal(t, report.Get("artifactBytes").Int(), dev.Submission(slug, "holds { artifact { bytes } }").Get("holds.0.artifact.bytes").Int())
}

func TestARepeatedSubmitIsHarmless(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--max-live=2")
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	input := M{"modelRepo": "acme/model", "generationParams": harness.Quick(), "idempotencyKey": "once"}

	answers := make([]string, 8)
	var all errgroup.Group
	for i := range answers {
		all.Go(func() error {
			response, err := dev.Post(harness.Mutation("submissionCreate", "submission { slug } run { id }"), M{"input": input})
			answers[i] = response.Raw
			return err
		})
	}
	require.NoError(t, all.Wait())
	assert.Len(t, slices.Compact(answers), 1)
	assert.Contains(t, answers[0], "acme-model_v1")
	dev.RefusedWith("CONFLICT", "submissionCreate", M{"modelRepo": "acme/model", "idempotencyKey": "once"})
	slug, _ := s.Developer("other").Begin("submissionCreate", input)
	assert.Equal(t, "acme-model_v2", slug, "a key is its developer's own")

	second := dev.Deploy("acme/model")
	assert.Contains(t, dev.RefusedWith("QUOTA_EXCEEDED", "submissionCreate", M{"modelRepo": "acme/model"}), "the limit is 2")
	slug, _ = dev.Begin("submissionCreate", input)
	assert.Equal(t, "acme-model_v1", slug, "a repeat needs no quota")
	dev.Mutate("submissionDeactivate", M{"submission": second}, "")
	dev.Deploy("acme/model")
	dev.RefusedWith("QUOTA_EXCEEDED", "submissionRedeploy", M{"submission": second})
}
