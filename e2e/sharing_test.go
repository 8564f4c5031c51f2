package e2e_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestSubmissionsShareOneBuildAndOneEngineUntilTheLastGoes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	commit := s.AddModel("acme/model", modeltest.Options{})
	holder := holdDownload(s, "acme/model")
	dev, sharer := s.Developer("dev"), s.Developer("sharer")

	v1, first := dev.Begin("submissionCreate", M{"modelRepo": "acme/model", "generationParams": harness.Quick()})
	harness.Receive(t, holder.Held())
	v2, second := sharer.Begin("submissionCreate", M{"modelRepo": "ACME/Model", "generationParams": harness.Quick()})
	sharer.Events(second, "").Until(logSays("building the same weights"))
	holder.Release()
	assert.Equal(t, allBuilt, stageStatuses(dev.Succeeds(first)))
	assert.Equal(t, buildShared, stageStatuses(sharer.Succeeds(second)))
	engines, files := s.Engines(), s.Files()
	require.Len(t, engines, 1)
	require.Len(t, files, 1)

	s.AddModel("acme/model", modeltest.Options{Seed: 9})
	slugs := []string{v2}
	for version := 3; version <= 9; version++ {
		slug, run := dev.Begin("submissionResubmit", M{"submission": v1, "generationParams": M{"topK": version}})
		assert.Equal(t, buildShared, stageStatuses(dev.Succeeds(run)))
		slugs = append(slugs, slug)
	}
	assert.JSONEq(t, `{"revision": "`+commit+`", "generationParams": {"topK": 9, "bestOf": 2}}`,
		dev.Submission("acme-model_v9", "revision generationParams { topK bestOf }").Raw)
	assert.Equal(t, 1, s.Hub.Downloads("acme/model", weightsFile))
	assert.Equal(t, engines, s.Engines())
	assert.Equal(t, files, s.Files())

	v10 := dev.Finish("submissionResubmit", M{"submission": v1, "revision": "main"})
	require.Equal(t, "acme-model_v10", v10)
	dev.Finish("submissionTeardown", M{"submission": v1})
	assert.Len(t, s.Files(), 2)
	for _, slug := range []string{v2, v10} {
		assert.NotEmpty(t, dev.Chat(slug, "hello").Get("text").String())
	}
	dev.RefusedWith("INVALID_STATE", "chat", M{"submission": v1, "conversation": harness.Conversation("hello")})

	for _, slug := range slugs {
		s.Admin.Finish("submissionTeardown", M{"submission": slug})
	}
	assert.Len(t, s.Engines(), 1)
	assert.NotEmpty(t, dev.Chat(v10, "hello").Get("text").String())
	dev.Finish("submissionTeardown", M{"submission": v10})
	assert.Empty(t, s.Files())
	assert.Empty(t, s.Engines())

	assert.JSONEq(t, `[{"to": "PENDING", "reason": "OWNER"}, {"to": "DEPLOYED", "reason": "PIPELINE"}, {"to": "INACTIVE", "reason": "ADMIN"}, {"to": "TORNDOWN", "reason": "ADMIN"}]`,
		sharer.Submission(v2, "statusChanges { to reason }").Get("statusChanges").Raw)
	assert.NotEmpty(t, dev.Events(first, "").All(), "a log outlives its submission's teardown")

	_, run := dev.Begin("submissionRedeploy", M{"submission": v1})
	assert.Equal(t, allBuilt, stageStatuses(dev.Succeeds(run)))
	assert.Equal(t, commit, dev.Submission(v1, "holds { artifact { revision } }").Get("holds.0.artifact.revision").String())
}

func TestASubmitDuringTheLastTeardownStillDeploys(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	old := dev.Deploy("acme/model")
	oldFiles := s.Files()

	// An engine that does not react keeps the teardown in UNDEPLOY for a while.
	require.NoError(t, syscall.Kill(s.Engines()[0], syscall.SIGSTOP))
	both := dev.Do(`mutation($old: String!, $input: SubmissionInput!) {
		teardown: submissionTeardown(input: { submission: $old }) { run { id } }
		again: submissionTeardown(input: { submission: $old }) { run { id } }
		create: submissionCreate(input: $input) { submission { slug } run { id } }
	}`, M{"old": old, "input": M{"modelRepo": "acme/model", "generationParams": harness.Quick()}})
	assert.Equal(t, both.Get("teardown").Raw, both.Get("again").Raw)
	assert.Equal(t, allBuilt, stageStatuses(dev.Succeeds(both.Get("create.run.id").String())))
	dev.Succeeds(both.Get("teardown.run.id").String())

	assert.NotEmpty(t, dev.Chat(both.Get("create.submission.slug").String(), "hello").Get("text").String())
	assert.Len(t, s.Engines(), 1)
	require.Len(t, s.Files(), 1)
	assert.NotEqual(t, oldFiles, s.Files())
}

func TestFourModelsAnswerWithRoomForTwo(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for i := range 4 {
		s.AddModel(fmt.Sprint("acme/model", i), modeltest.Options{Seed: uint64(i)})
	}
	each := s.Admin.Mutate("submissionCheck", M{"modelRepo": "acme/model0"}, "report { memoryBytes }").Get("report.memoryBytes").Int()
	s.Stop()
	s.Args = []string{fmt.Sprint("--memory-limit=", each*5/2)}
	s.Start()

	var slugs []string
	for i := range 4 {
		slugs = append(slugs, s.Admin.Deploy(fmt.Sprint("acme/model", i)))
		assert.Len(t, s.Engines(), min(i+1, 2))
	}
	health := func() []string {
		return harness.Strings(s.Admin.Do(`{ deployments { edges { node { status { health } } } } }`, nil).Get("deployments.edges.#.node.status.health"))
	}
	assert.Equal(t, []string{"ASLEEP", "ASLEEP", "READY", "READY"}, health())
	s.Admin.Chat(slugs[2], "hello")
	s.Admin.Chat(slugs[0], "hello")
	assert.Equal(t, []string{"READY", "ASLEEP", "READY", "ASLEEP"}, health(), "the least recently used gave way")

	var all errgroup.Group
	for i := range 12 {
		all.Go(func() error {
			response, err := s.Admin.Post(harness.Mutation("chat", "reply { text }"), M{"input": M{"submission": slugs[i%4], "conversation": harness.Conversation("hello")}})
			assert.NotEmpty(t, response.Get("data.result.reply.text").String(), response.Raw)
			return err
		})
	}
	require.NoError(t, all.Wait())
	device := s.Admin.Do(`{ devices { id reservedBytes engines { deployment { artifact { repo } } } } }`, nil).Get("devices.0")
	assert.Equal(t, "ram", device.Get("id").String())
	assert.Equal(t, 2*each, device.Get("reservedBytes").Int())
	assert.Len(t, device.Get("engines.#.deployment.artifact.repo").Array(), 2)
}

func TestABuildForAnotherVendorReusesAnEqualArtifact(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--amd-quantization=f16")
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	slug := dev.Deploy("acme/model")
	for _, c := range [][2]string{{"NVIDIA", "SKIPPED SKIPPED SKIPPED"}, {"AMD", "SUCCEEDED SUCCEEDED SUCCEEDED"}, {"AMD", "SKIPPED SKIPPED SKIPPED"}} {
		_, run := dev.Begin("submissionBuild", M{"submission": slug, "vendor": c[0]})
		assert.Equal(t, c[1], stageStatuses(dev.Succeeds(run)), c[0])
	}
	assert.ElementsMatch(t, []string{"Q8_0", "Q8_0", "F16"},
		harness.Strings(dev.Submission(slug, "holds { artifact { quantization } }").Get("holds.#.artifact.quantization")))
	assert.Len(t, s.Files(), 2)
	assert.Len(t, s.Engines(), 1)
	dev.Finish("submissionTeardown", M{"submission": slug})
	assert.Empty(t, s.Files())
}

func TestWhatIsInactiveOrFailedIsTornDownUnaided(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--teardown-after=10ms")
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	inactive := dev.Deploy("acme/model")
	// No template fits in one token, so the stress check fails.
	failed, run := dev.Begin("submissionCreate", M{"modelRepo": "acme/model", "quantization": "F16", "generationParams": M{"maxInputTokens": 1}})
	assert.Equal(t, "SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED FAILED", stageStatuses(dev.Await(run)))
	dev.Mutate("submissionDeactivate", M{"submission": inactive}, "")

	for _, slug := range []string{inactive, failed} {
		harness.Until(t, slug+" is torn down", func() bool { return dev.Status(slug) == "TORNDOWN" })
	}
	assert.Empty(t, s.Files())
	assert.Empty(t, s.Engines())
}
