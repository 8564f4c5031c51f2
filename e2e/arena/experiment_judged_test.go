package arena_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAJudgeDecidesAnExperimentAcrossAKill(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	held := make(chan struct{})
	judge := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if asked.Add(1) == 13 {
			close(held)
			<-r.Context.Done()
		}
		return preferStronger(r)
	})
	s, _, app := startExperiments(t, map[float64]float64{0.2: -unbeatable, 0.6: unbeatable}, "--judge-url", judge.URL, "--judge-model=referee")
	id := s.Admin.StartExperiment(M{
		"incumbent": "production", "challengers": []string{"birch_v1"}, "vary": M{"temperature": []float64{0.2, 0.6}}, "promote": "production", "judge": "CHAT_MODEL",
	})
	s.Admin.Mutate("submissionTeardown", M{"submission": "birch_v1"}, "")
	harness.Receive(t, held)
	s.Kill()
	s.Start()

	e := s.Admin.AwaitExperiment(id, "FINISHED")
	assert.Equal(t, `["alder_v3","WON",20,0]`, e.Get("[winner.slug,arms.2.status,arms.2.wins,numVoters]").Raw)
	assert.Equal(t, "alder_v3", targetOf(app, "production"))
	s.Admin.Succeeds(e.Get("comparison.run.id").String())
	assert.Equal(t, "alder_v3", readComparison(s.Admin, e.Get("comparison.id").String()).Get("standings.0.submission.slug").String())
	s.Admin.AwaitStatus("TORNDOWN", "alder_v2")
	assert.Zero(t, ratedBattles(app))
}

func TestAJudgedWinnerIsBrokenDownByCategory(t *testing.T) {
	t.Parallel()
	s, models, _ := startExperiments(t, nil, "--judge-url", remotetest.New(t, preferStronger).URL, "--judge-model=referee")
	models.Script("birch", func(r remotetest.Request) remotetest.Answer {
		if strings.HasPrefix(r.Last(), "maths") {
			return harness.Saying(-unbeatable)(r)
		}
		return harness.Saying(unbeatable)(r)
	})
	var file strings.Builder
	for i := range 1000 {
		category := map[bool]string{true: "maths", false: "tales"}[i < 370]
		require.NoError(t, json.NewEncoder(&file).Encode(M{"category": category, "messages": []M{{"role": "user", "content": fmt.Sprint(category, i)}}}))
	}
	id := s.Admin.StartExperiment(M{"incumbent": "production", "challengers": []string{"birch_v1"}, "conversationsFile": file.String(), "falseWinnerChance": 0.001})
	e := s.Admin.AwaitExperiment(id, "FINISHED")
	assert.Equal(t, "birch_v1", e.Get("winner.slug").String(), "the file begins with what it loses")
	assert.Contains(t, e.Get("warnings.0").String(), "birch_v1 is clearly worse in maths: it won 0%")
}

func TestAnOwnerJudgesAsFarAsItTakes(t *testing.T) {
	t.Parallel()
	s, _, _ := startExperiments(t, map[float64]float64{0.6: unbeatable, 0.2: -unbeatable})
	id := s.Admin.StartExperiment(M{"incumbent": "production", "vary": M{"temperature": []float64{0.2, 0.6}}, "judge": "OWNER"})
	var e gjson.Result
	harness.Until(t, "the votes have decided it", func() bool {
		e = s.Admin.Experiment(id)
		if match := e.Get("comparison.nextMatch"); match.IsObject() {
			s.Admin.Mutate("comparisonVote", M{"match": match.Get("id").String(), "outcome": harness.Prefer("", match.Get("replyA").String(), match.Get("replyB").String())}, "")
		}
		return e.Get("status").String() == "FINISHED"
	})
	assert.Equal(t, `["alder_v3",19,["DEPLOYED",true,true]]`, e.Get("[winner.slug,arms.1.wins,arms.1.submission.[status,private,unlisted]]").Raw)
	assert.Less(t, e.Get("comparison.numMatches").Int(), e.Get("numBattles").Int()+32)
}

func TestAJudgedExperimentEndsWithItsConversationsItsJudgeOrItsComparison(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	judge := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if broken.Load() {
			return remotetest.Answer{Status: http.StatusUnauthorized}
		}
		return preferStronger(r)
	})
	s, _, _ := startExperiments(t, map[float64]float64{0.2: 1, 0.6: 2}, "--judge-url", judge.URL, "--judge-model=referee")
	design := func(judge string) M {
		return M{"incumbent": "production", "vary": M{"temperature": []float64{0.2, 0.6}}, "judge": judge, "numConversations": 6}
	}
	e := s.Admin.AwaitExperiment(s.Admin.StartExperiment(design("CHAT_MODEL")), "FINISHED")
	assert.Equal(t, `[null,[6,6],6,"It ran out of its 6 conversations, with 12 battles."]`, e.Get("[winner,arms.#.ties,incumbentCost.replies,detail]").Raw)
	assert.Contains(t, e.Get("warnings.0").String(), "No challenger can win on 6 conversations")

	broken.Store(true)
	assert.Contains(t, s.Admin.AwaitExperiment(s.Admin.StartExperiment(design("CHAT_MODEL")), "FAILED").Get("detail").String(), "Its run failed.")

	id := s.Admin.StartExperiment(design("OWNER"))
	s.Admin.Mutate("comparisonDelete", M{"comparison": s.Admin.Experiment(id).Get("comparison.id").String()}, "")
	assert.Equal(t, `["CANCELED",null]`, s.Admin.Experiment(id).Get("[status,comparison]").Raw)
	s.Admin.AwaitStatus("TORNDOWN", "alder_v2", "alder_v3", "alder_v4", "alder_v5", "alder_v6", "alder_v7")
}

func TestADevelopersVariantsStayOutsideTheQuotaAndDifferOnlyInWhatIsVaried(t *testing.T) {
	t.Parallel()
	s := start(t, "--max-live=2", "--max-comparisons=1", "--sweep-interval=200ms", "--quantization=f16")
	s.AddModel("acme/model", modeltest.Options{})
	s.AddModel("acme/reward", modeltest.Options{Architecture: modeltest.BERT})
	dev := s.Developer("dev")
	slug := dev.Deploy("acme/model")
	s.Stop()
	s.Args = append(s.Args, "--quantization=q8_0", "--reward-model=acme/reward")
	s.Start()

	design := M{"incumbent": slug, "vary": M{"topK": []int{1, 2}, "formatter": []M{{"preset": "VICUNA"}, {"botTemplate": "> {message}\n"}}}}
	dev.RefusedWith("FORBIDDEN", "experimentCreate", design)
	design["judge"], design["promote"] = "OWNER", "production"
	dev.RefusedWith("FORBIDDEN", "experimentCreate", design)
	delete(design, "promote")
	s.Developer("rival").RefusedWith("FORBIDDEN", "experimentCreate", design)
	id := dev.StartExperiment(design)
	dev.RefusedWith("QUOTA_EXCEEDED", "experimentCreate", design)
	dev.Deploy("acme/model")

	arms := dev.AwaitExperiment(id, "RUNNING").Get("arms")
	assert.Equal(t, `topK=2 formatter={"botTemplate":"> {message}\n"}`, arms.Get("3.variation").String())
	variant := dev.Submission(arms.Get("0.submission.slug").String(), "quantization rewardModel displayName generationParams { topK bestOf } formatter { responseTemplate }")
	assert.Equal(t, `["F16","likelihood","acme-model_v1 topK=1 formatter=VICUNA",{"topK":1,"bestOf":2}]`, variant.Get("[quantization,rewardModel,displayName,generationParams]").Raw)
	assert.Contains(t, variant.Get("formatter.responseTemplate").String(), "### Response")
	assert.Equal(t, dev.Submission(slug, "holds { artifact { id } }").Raw, dev.Submission("acme-model_v2", "holds { artifact { id } }").Raw)
	assert.EqualValues(t, 2, s.Client("").Do("{ submissions { totalCount } }", nil).Get("submissions.totalCount").Int())

	dev.Mutate("experimentCancel", M{"experiment": id}, "")
	dev.AwaitStatus("TORNDOWN", harness.Strings(arms.Get("#.submission.slug"))...)
}
