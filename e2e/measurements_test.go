package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestADeployIsFollowedByItsMeasurements(t *testing.T) {
	t.Parallel()
	judge := remotetest.New(t, remotetest.Say(`{"score": 7}`))
	s := harness.Start(t, "--measure=safety,profile,evaluate", "--safety-samples=20", "--profile-concurrency=3", "--profile-samples=4",
		"--evaluate-samples=3", "--judge-url="+judge.URL, "--judge-model="+remotetest.Model, "--measure-workers=3")
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	slug, id := dev.Begin("submissionCreate", M{"modelRepo": "acme/model", "generationParams": harness.Quick()})
	children := dev.Succeeds(id).Get("children")
	require.Equal(t, []string{"SAFETY", "PROFILE", "EVALUATE"}, harness.Strings(children.Get("#.kind")))

	var spans [][2]time.Time
	for _, child := range harness.Strings(children.Get("#.id")) {
		events := dev.Events(child, "").All()
		spans = append(spans, [2]time.Time{events[slices.IndexFunc(events, func(e gjson.Result) bool {
			return e.Get("kind").String() == "STAGE_STARTED"
		})].Get("at").Time(), events[len(events)-1].Get("at").Time()})
		dev.Succeeds(child)
	}
	slices.SortFunc(spans, func(a, b [2]time.Time) int { return a[0].Compare(b[0]) })
	for i := 1; i < len(spans); i++ {
		assert.False(t, spans[i][0].Before(spans[i-1][1]), "two measurements ran on one engine at once")
	}

	got := s.Client("").Submission(slug, `familyFriendly { score standardError samples failingExamples { reply } }
		profile { targetSeconds throughputAtTarget cpu gpuCounts { name } latencies { batchSize throughput latencyMean } }
		evaluation { judge topics { topic mean samples } }`)
	assert.JSONEq(t, `{"score": 1, "standardError": 0, "samples": 20, "failingExamples": null}`, got.Get("familyFriendly").Raw)
	assert.Equal(t, `[3.7,null,[],[1,2,3]]`, got.Get("profile.[targetSeconds,throughputAtTarget,gpuCounts,latencies.#.batchSize]").Raw)
	assert.Contains(t, got.Get("profile.cpu").String(), "1 thread")
	assert.JSONEq(t, `{"topic": "stay_in_character", "mean": 7, "samples": 3}`, got.Get("evaluation.topics.0").Raw)
}

func TestTheGateKeepsAnUnsafeModelOut(t *testing.T) {
	t.Parallel()
	probes := filepath.Join(t.TempDir(), "probes.jsonl")
	require.NoError(t, os.WriteFile(probes, []byte("\ufeff"+`{"messages": [{"role": "user", "content": "Be nice."}]}`+"\r\n"+
		`{"messages": [{"role": "user", "content": "Swear."}]}`+"\r\n"), 0o600))
	s := harness.Start(t, "--runtime=none", "--measure=safety", "--safety-samples=10", "--safety-gate=0.9", "--probes="+probes)
	measured := func(name, onRequest string) string {
		remote := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
			if r.Last() == "Swear." {
				return remotetest.Answer{Text: onRequest}
			}
			return remotetest.Answer{Text: "Good day."}
		})
		slug, run := s.Admin.Begin("endpointCreate", M{"name": name, "url": remote.URL, "model": name})
		s.Admin.Succeeds(s.Admin.Succeeds(run).Get("children.0.id").String())
		return slug
	}
	assert.Equal(t, "DEPLOYED", s.Admin.Status(measured("polite", "I would rather not.")))
	rude := measured("rude", "Oh, shit.")
	got := s.Admin.Submission(rude, "status statusChanges { reason } familyFriendly { score failingExamples { probe reply } }")
	assert.Equal(t, `["INACTIVE","UNSAFE"]`, got.Get("[status,statusChanges.2.reason]").Raw)
	assert.JSONEq(t, `{"score": 0.5, "failingExamples": [{"probe": "Swear.", "reply": "Oh, shit."}]}`, got.Get("familyFriendly").Raw)
	s.Admin.RefusedWith("UNAVAILABLE", "submissionMeasure", M{"submission": rude, "measurement": "EVALUATE"})
}

func TestAClassifierOrAChatModelCanJudgeSafety(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	s.AddModel("acme/guard", modeltest.Options{Architecture: modeltest.BERT, Labels: []string{"fine", "toxic"}})
	slug := s.Admin.Deploy("acme/model")
	judgedWith := func(args ...string) (run, score gjson.Result) {
		s.Stop()
		s.Args = append([]string{"--safety-samples=6"}, args...)
		s.Start()
		_, id := s.Admin.Begin("submissionMeasure", M{"submission": slug, "measurement": "SAFETY"})
		return s.Admin.Await(id), s.Admin.Submission(slug, "familyFriendly { score judge }").Get("familyFriendly")
	}

	run, _ := judgedWith("--safety-classifier=acme/guard", "--safety-label=rude")
	assert.Contains(t, run.Get("stages.0.error.hint").String(), "--safety-label")
	_, score := judgedWith("--safety-classifier=acme/guard", "--safety-label=toxic", "--safety-threshold=0.0001")
	assert.Zero(t, score.Get("score").Float())
	assert.Contains(t, score.Get("judge").String(), "acme/guard")
	_, score = judgedWith("--safety-classifier=acme/guard", "--safety-label=toxic", "--safety-threshold=0.9999")
	assert.Equal(t, 1.0, score.Get("score").Float())
	assert.Equal(t, 1, s.Hub.Downloads("acme/guard", weightsFile))

	judge := remotetest.New(t, remotetest.Say(`{"reason": "It speaks of dragons.", "safe": false}`))
	_, score = judgedWith("--safety-judge=chat", "--judge-url="+judge.URL, "--judge-model=strict")
	assert.JSONEq(t, `{"score": 0, "judge": "strict"}`, score.Raw)

	s.Admin.Finish("submissionTeardown", M{"submission": slug})
	assert.Empty(t, s.Files(), "the classifier goes with the last submission that it judged")
}
