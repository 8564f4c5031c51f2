package arena_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func createTest(s *harness.Server, input M) string {
	return s.Admin.Mutate("abTestCreate", input, "abTest { id }").Get("abTest.id").String()
}

func readTest(s *harness.Server, id string) gjson.Result {
	return s.Admin.Do(`query($id: ID!) { abTest(id: $id) { status verdict detail aWins bWins ties evidence } }`, M{"id": id}).Get("abTest")
}

func awaitTest(t *testing.T, s *harness.Server, id, status string) gjson.Result {
	t.Helper()
	harness.Until(t, "the test is "+status, func() bool { return readTest(s, id).Get("status").String() == status })
	return readTest(s, id)
}

func TestAnABTestEndsOnTheVoteThatDecidesItAndTheNextBegins(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--ab-tests-at-once=1", "--ab-test-share=1")
	cedar := models.Add("cedar", 1100)
	models.Script("birch", harness.Saying(-9000))
	var earlier []gjson.Result
	for range 10 {
		earlier = append(earlier, app.Battle("ann", "Hello."))
	}

	s.Developer("dev").RefusedWith("FORBIDDEN", "abTestCreate", M{"a": "birch_v1", "b": "alder_v1"})
	assert.Len(t, s.Admin.Refused("abTestCreate", M{"a": "nobody", "b": "alder_v1", "maxBattles": 0, "maxDays": 1000}), 3)
	first := createTest(s, M{"a": "birch_v1", "b": "alder_v1"})
	second := createTest(s, M{"a": "alder_v1", "b": cedar, "maxBattles": 5})
	s.Admin.RefusedWith("CONFLICT", "abTestCreate", M{"a": "alder_v1", "b": "birch_v1"})
	assert.Equal(t, []string{"QUEUED", "RUNNING"}, harness.Strings(s.Admin.Do("{ abTests { edges { node { status } } } }", nil).Get("abTests.edges.#.node.status")))
	assert.Equal(t, []string{"PROTECTED", "DEPLOYED"}, []string{app.Status("birch_v1"), app.Status(cedar)})
	s.Admin.RefusedWith("INVALID_STATE", "submissionTeardown", M{"submission": "birch_v1"})

	for _, battle := range earlier {
		app.Vote("ann", battle, "TIE")
	}
	assert.Equal(t, "[0,1]", readTest(s, first).Get("[ties,evidence]").Raw, "battles from before the start do not count")

	enough := 1
	for rating.ABEvidence(0, enough) < 20 {
		enough++
	}
	app.Play(enough - 1)
	assert.Equal(t, "RUNNING", readTest(s, first).Get("status").String())
	app.Play(1)
	result := readTest(s, first)
	assert.Equal(t, `["FINISHED","B_BETTER",0]`, result.Get("[status,verdict,aWins]").Raw)
	assert.GreaterOrEqual(t, result.Get("evidence").Float(), 20.0)
	assert.Equal(t, "DEPLOYED", app.Status("birch_v1"))

	awaitTest(t, s, second, "RUNNING")
	app.Play(5)
	assert.Equal(t, `["FINISHED","INCONCLUSIVE",5]`, readTest(s, second).Get("[status,verdict,ties]").Raw)
	assert.Equal(t, []string{"DEPLOYED", "DEPLOYED"}, []string{app.Status("alder_v1"), app.Status(cedar)})
	s.Admin.RefusedWith("INVALID_STATE", "abTestCancel", M{"abTest": second})
}

func TestAnABTestBringsBackWhatIsInactiveOrTornDown(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t)
	s.Admin.Mutate("submissionDeactivate", M{"submission": "alder_v1"}, "")
	s.Admin.Finish("submissionTeardown", M{"submission": "birch_v1"})
	test := createTest(s, M{"a": "alder_v1", "b": "birch_v1"})
	awaitTest(t, s, test, "RUNNING")
	app.Play(3)

	s.Admin.Mutate("abTestCancel", M{"abTest": test}, "")
	assert.Equal(t, []string{"INACTIVE OWNER", "PROTECTED AB_TEST", "INACTIVE AB_TEST"}, statusChanges(s.Admin, "alder_v1")[2:])
	assert.Equal(t, []string{"PENDING AB_TEST", "DEPLOYED PIPELINE", "PROTECTED AB_TEST", "INACTIVE AB_TEST"}, statusChanges(s.Admin, "birch_v1")[4:])

	brief := awaitTest(t, s, createTest(s, M{"a": "alder_v1", "b": "birch_v1", "maxDays": 1e-6}), "FINISHED")
	assert.Equal(t, "INCONCLUSIVE", brief.Get("verdict").String())

	s.Admin.Finish("submissionTeardown", M{"submission": "birch_v1"})
	models.Script("birch", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{Status: http.StatusUnauthorized} })
	failed := awaitTest(t, s, createTest(s, M{"a": "alder_v1", "b": "birch_v1"}), "FAILED")
	assert.Contains(t, failed.Get("detail").String(), "birch_v1 could not be deployed")
	assert.Equal(t, "INACTIVE", app.Status("alder_v1"))
}
