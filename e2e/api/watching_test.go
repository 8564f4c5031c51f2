package api_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestMetricsCountStagesQueuesRepliesVotesAndDevices(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--build-workers=1")
	s.AddModel("acme/tiny", modeltest.Options{})
	fault, download := hubtest.Hold(0)
	s.Hub.Script("acme/tiny", "model.safetensors", fault)
	input := M{"modelRepo": "acme/tiny", "generationParams": harness.Quick()}
	slug, first := s.Admin.Begin("submissionCreate", input)
	harness.Receive(t, download.Held())
	_, second := s.Admin.Begin("submissionCreate", input)
	waiting := s.Metrics()
	assert.Subset(t, waiting, map[string]float64{
		`tiltyard_queue_runs{queue="build",status="RUNNING"}`: 1,
		`tiltyard_queue_runs{queue="build",status="QUEUED"}`:  1,
		`tiltyard_queue_runs{queue="train",status="QUEUED"}`:  0,
		`tiltyard_submissions{status="PENDING"}`:              2,
	})
	assert.Positive(t, waiting[`tiltyard_queue_oldest_seconds{queue="build"}`])

	download.Release()
	s.Admin.Succeeds(first)
	s.Admin.Succeeds(second)
	before := s.Metrics()
	reply, battle := s.Admin.Chat(slug, "hello"), s.Admin.Battle("ann", "hello")
	s.Admin.Vote("ann", battle, "TIE")
	s.Admin.Vote("ann", battle, "TIE")
	s.Client("wrong").Try("{ __typename }", nil)
	harness.Until(t, "the refusal is counted", func() bool { return s.Metrics()[`tiltyard_http_requests_total{route="/graphql",status="401"}`] == 1 })
	const inputTokens = `tiltyard_reply_tokens_total{direction="input"}`
	after := s.Metrics()
	for series, want := range map[string]float64{
		`tiltyard_queue_runs{queue="build",status="QUEUED"}`:                              0,
		`tiltyard_submissions{status="DEPLOYED"}`:                                         2,
		`tiltyard_stage_seconds_count{kind="DEPLOY",stage="QUANTIZE",status="SUCCEEDED"}`: 1,
		`tiltyard_stage_seconds_count{kind="DEPLOY",stage="QUANTIZE",status="SKIPPED"}`:   1,
		`tiltyard_replies_total{kind="BASIC",result="OK"}`:                                2*5 + 3, // Two stress checks, a chat and a battle.
		`tiltyard_reply_seconds_count{kind="BASIC"}`:                                      2*5 + 3,
		inputTokens: before[inputTokens] + 3*reply.Get("inputTokens").Float(),
		`tiltyard_votes_total{outcome="TIE",rated="true"}`:                      1,
		`tiltyard_graphql_operations_total{field="battleVote",type="mutation"}`: 2,
	} {
		assert.Contains(t, after, series)
		assert.Equal(t, want, after[series], series)
	}

	device := s.Admin.Do("{ devices { id name totalBytes reservedBytes } }", nil).Get("devices.0")
	labels := `{device="` + device.Get("id").String() + `",name="` + device.Get("name").String() + `"`
	assert.Equal(t, 1.0, after["tiltyard_device_engines"+labels+"}"])
	assert.Equal(t, device.Get("reservedBytes").Float(), after["tiltyard_device_memory_bytes"+labels+`,part="reserved"}`])
}

func TestTheLogLeadsFromARequestToItsRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--log-format=json")
	s.AddModel("acme/tiny", modeltest.Options{})
	dev := s.Developer("dev")
	body := encode(M{"query": harness.Mutation("submissionCreate", "run { id }"), "variables": M{"input": M{"modelRepo": "acme/tiny", "generationParams": harness.Quick()}}})
	answer := dev.Fetch("POST", "/graphql", body, "X-Request-Id", "from-the-proxy")
	run := answer.Get("data.result.run.id").String()
	assert.Equal(t, "from-the-proxy", answer.Header.Get("X-Request-Id"))
	dev.Succeeds(run)

	assert.JSONEq(t, `["/graphql", 200, "dev", "submissionCreate"]`, logged(t, s, `"msg":"request"`, "from-the-proxy").Get("[route,status,caller,mutation]").Raw)
	assert.Equal(t, run, logged(t, s, `"run":`, "from-the-proxy").Get("run").String())
	assert.Equal(t, "SUCCEEDED", logged(t, s, run, "STRESS_CHECK").Get("status").String())
	assert.NotEmpty(t, logged(t, s, `"subscription":"runEvents"`, `"caller":"dev"`).Get("request").String())

	made := dev.Fetch("GET", "/healthz", "", "X-Request-Id", strings.Repeat("\" ", 8)).Header.Get("X-Request-Id")
	assert.Regexp(t, "^[a-z0-9]{16}$", made)
}
