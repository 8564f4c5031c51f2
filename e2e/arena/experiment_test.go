package arena_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// unbeatable is a lead that no voter of harness.Prefer overlooks.
const unbeatable = 9000

// startExperiments returns an arena whose alias production is alder_v1, which has these strengths at other temperatures.
func startExperiments(t *testing.T, strengths map[float64]float64, args ...string) (*harness.Server, *harness.Contestants, *harness.Client) {
	t.Helper()
	s, models, app := startArena(t, append(args, "--ab-test-share=1")...)
	models.Script("alder", harness.ByTemperature(strengths))
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "alder_v1"}, "")
	return s, models, app
}

// playOut votes on one battle at a time until the experiment has ended.
func playOut(t *testing.T, s *harness.Server, app *harness.Client, id string) gjson.Result {
	t.Helper()
	s.Admin.AwaitExperiment(id, "RUNNING")
	harness.Until(t, "the experiment has ended", func() bool {
		app.Play(1)
		return s.Admin.Experiment(id).Get("status").String() != "RUNNING"
	})
	return s.Admin.Experiment(id)
}

func assertConsistent(t *testing.T, s *harness.Server) {
	t.Helper()
	if s.Database == "" {
		traffic.AssertConsistent(t, traffic.Tables(t, s))
		return
	}
	tables, err := sql.Open("pgx", s.Database)
	require.NoError(t, err)
	defer tables.Close()
	traffic.AssertConsistent(t, tables)
}

func targetOf(c *harness.Client, alias string) string {
	return c.Submission(alias, "slug").Get("slug").String()
}

func TestAnExperimentPromotesItsBestVariantAndTearsDownTheRest(t *testing.T) {
	t.Parallel()
	s, _, app := startExperiments(t, map[float64]float64{0.2: -unbeatable, 0.6: unbeatable, 1.5: -unbeatable})
	id := s.Admin.StartExperiment(M{"incumbent": "production", "vary": M{"temperature": []float64{0.2, 0.6, 1, 1.5}}, "promote": "production"})
	updates := s.Admin.SubscribeSSE(`subscription($id: ID!) { experiment(id: $id) { status numBattles } }`, M{"id": id})
	running := s.Admin.AwaitExperiment(id, "RUNNING")
	assert.Contains(t, running.Get("warnings.0").String(), "temperature=1 is the same as alder_v1")
	assert.EqualValues(t, 2, app.Do("{ arena { poolSize } }", nil).Get("arena.poolSize").Int())
	s.Admin.RefusedWith("INVALID_STATE", "submissionPublish", M{"submission": "alder_v2"})
	s.Admin.RefusedWith("CONFLICT", "experimentCreate", M{"incumbent": "alder_v1", "vary": M{"temperature": []float64{1.5, 1, 0.6, 0.2}}})
	assert.Empty(t, s.Admin.Do("{ abTests { edges { cursor } } }", nil).Get("abTests.edges").Array())

	e := playOut(t, s, app, id)
	assert.Equal(t, `["FINISHED","alder_v3",true,80]`, e.Get("[status,winner.slug,promoted,evidenceToWin]").Raw)
	winner := e.Get("arms.1")
	assert.Equal(t, `["WON","temperature=0.6",0,1]`, winner.Get("[status,variation,losses,winRatio.value]").Raw)
	assert.GreaterOrEqual(t, winner.Get("evidence").Float(), 80.0)
	assert.Equal(t, winner.Get("wins").Int(), winner.Get("cost.replies").Int())
	assert.Positive(t, winner.Get("cost.meanSeconds").Float())
	assert.Equal(t, e.Get("[numBattles,numBattles]").Raw, e.Get("[numVoters,incumbentCost.replies]").Raw)
	all := updates.All()
	assert.Equal(t, e.Get("[status,numBattles]").Raw, all[len(all)-1].Get("[status,numBattles]").Raw)

	assert.Equal(t, "alder_v3", targetOf(app, "production"))
	s.Admin.AwaitStatus("TORNDOWN", "alder_v2", "alder_v4", "alder_v5")
	assert.Equal(t, []string{"DEPLOYED", "DEPLOYED"}, []string{app.Status("alder_v1"), app.Status("alder_v3")})
	assert.Empty(t, app.Leaderboard(""))
	assert.Zero(t, app.Submission("alder_v1", "numBattles").Get("numBattles").Int())
	assert.EqualValues(t, 3, app.Do("{ arena { poolSize } }", nil).Get("arena.poolSize").Int(), "production is in the pool, as it was")
	assertConsistent(t, s)

	s.Admin.Finish("submissionRedeploy", M{"submission": "alder_v2"})
	s.Admin.Mutate("submissionPublish", M{"submission": "alder_v2"}, "")
}

func TestAnIncumbentThatBeatsAllWinsAndEachLoserGoesAtOnce(t *testing.T) {
	t.Parallel()
	s, _, app := startExperiments(t, map[float64]float64{1: 2 * unbeatable})
	id := s.Admin.StartExperiment(M{"incumbent": "alder_v1", "challengers": []string{"birch_v1"}, "vary": M{"temperature": []float64{0.5}}, "promote": "best"})
	s.Admin.AwaitExperiment(id, "RUNNING")
	var beaten gjson.Result
	harness.Until(t, "one is beaten", func() bool {
		app.Play(1)
		beaten = s.Admin.Experiment(id).Get(`arms.#(status=="BEATEN")`)
		return beaten.Exists()
	})
	assert.Equal(t, "RUNNING", s.Admin.Experiment(id).Get("status").String())
	assert.NotEqual(t, "PROTECTED", beaten.Get("submission.status").String())

	e := playOut(t, s, app, id)
	assert.Equal(t, `["alder_v1",["BEATEN","BEATEN"],32]`, e.Get("[winner.slug,arms.#.status,numBattles]").Raw)
	assert.Equal(t, "alder_v1", targetOf(app, "best"))
	s.Admin.AwaitStatus("TORNDOWN", "alder_v2")
	assert.Equal(t, "DEPLOYED", app.Status("birch_v1"))
	assert.EqualValues(t, 16, app.Submission("birch_v1", "numBattles").Get("numBattles").Int(), "battles within the pool are rated")
}

func TestAChallengerThatIsSlowUnsafeOrBrokenCannotWin(t *testing.T) {
	t.Parallel()
	s, models, app := startExperiments(t, nil, "--safety-samples=8")
	models.Script("alder", func(r remotetest.Request) remotetest.Answer {
		switch r.Fields["temperature"] {
		case 0.1:
			return remotetest.Answer{Text: fmt.Sprint("My strength is ", unbeatable, " and fuck you.")}
		case 0.2:
			return remotetest.Answer{Status: http.StatusUnauthorized}
		case 0.3:
			time.Sleep(2 * time.Millisecond)
			return harness.Saying(unbeatable)(r)
		}
		return harness.Saying(0)(r)
	})
	id := s.Admin.StartExperiment(M{
		"incumbent": "production", "vary": M{"temperature": []float64{0.1, 0.2, 0.3}}, "promote": "production", "minSafetyScore": 0.9, "maxLatencySeconds": 0.001,
	})
	e := playOut(t, s, app, id)
	assert.Equal(t, `["FINISHED",null,["UNSAFE","FAILED","TOO_SLOW"],[0,0,20]]`, e.Get("[status,winner,arms.#.status,arms.#.cost.slowReplies]").Raw)
	assert.Contains(t, e.Get("detail").String(), "No challenger met the requirements")
	assert.Contains(t, e.Get("arms.0.detail").String(), "asks for 0.900")
	assert.Contains(t, e.Get("arms.1.detail").String(), "alder_v3 could not be deployed. STRESS_CHECK failed.")
	assert.Equal(t, "alder_v1", targetOf(app, "production"))
	s.Admin.AwaitStatus("TORNDOWN", "alder_v2", "alder_v3", "alder_v4")
}

func TestRepliesThatLoseTheirSeatByATimeoutAreSlow(t *testing.T) {
	t.Parallel()
	s, models, app := startExperiments(t, nil, "--redraw-after=3s", "--rest-after=1000")
	var hanging atomic.Int32
	models.Script("alder", func(r remotetest.Request) remotetest.Answer {
		if r.Fields["temperature"] == 0.5 && r.Last() == "Take your time." {
			hanging.Add(1)
			<-r.Context.Done()
		}
		return harness.ByTemperature(map[float64]float64{0.5: unbeatable})(r)
	})
	id := s.Admin.StartExperiment(M{"incumbent": "production", "vary": M{"temperature": []float64{0.5}}, "maxLatencySeconds": 60, "battlesPerVoter": 3})
	s.Admin.AwaitExperiment(id, "RUNNING")
	for range 4 {
		app.Vote("ann", app.Battle("ann", "Take your time."), "TIE")
	}
	require.EqualValues(t, 4, hanging.Load())
	assert.Equal(t, `[3,3]`, s.Admin.Experiment(id).Get("arms.0.cost.[replies,slowReplies]").Raw)
	assert.Equal(t, "TOO_SLOW", playOut(t, s, app, id).Get("arms.0.status").String())
}

func TestAChallengerThatTurnsUnsafeCannotWinBeforeTheNextSweep(t *testing.T) {
	t.Parallel()
	s, models, app := startExperiments(t, nil, "--safety-samples=8", "--sweep-interval=1h")
	models.Script("birch", harness.Saying(unbeatable))
	measure := func() { s.Admin.Finish("submissionMeasure", M{"submission": "birch_v1", "measurement": "SAFETY"}) }
	measure()
	id := s.Admin.StartExperiment(M{"incumbent": "production", "challengers": []string{"birch_v1"}, "promote": "production", "minSafetyScore": 0.9})
	app.Play(15)
	require.EqualValues(t, 15, s.Admin.Experiment(id).Get("arms.0.wins").Int()) // Reading has the votes counted.
	last := app.Battle("ann", "Hello.")
	models.Script("birch", remotetest.Say("Fuck you."))
	measure()
	app.Vote("ann", last, map[bool]string{true: "A", false: "B"}[harness.Strength(last.Get("replyA").String()) > 0])
	assert.Equal(t, `["FINISHED","UNSAFE",15]`, s.Admin.Experiment(id).Get("[status,arms.0.status,arms.0.wins]").Raw)
	assert.Equal(t, "alder_v1", targetOf(app, "production"))
}

func TestAnIncumbentUnderTheGateTakesNoAlias(t *testing.T) {
	t.Parallel()
	s, models, app := startExperiments(t, nil, "--safety-gate=0.9", "--measure=safety", "--safety-samples=20",
		"--judge-url", remotetest.New(t, preferStronger).URL, "--judge-model=referee")
	harness.Until(t, "both have passed", func() bool { return app.Do("{ arena { poolSize } }", nil).Get("arena.poolSize").Int() == 2 })
	s.Admin.Mutate("aliasSet", M{"name": "staging", "submission": "birch_v1"}, "")
	models.Script("birch", remotetest.Say(fmt.Sprint("My strength is ", unbeatable, " and fuck you.")))
	s.Admin.Finish("submissionMeasure", M{"submission": "birch_v1", "measurement": "SAFETY"})

	id := s.Admin.StartExperiment(M{"incumbent": "staging", "challengers": []string{"alder_v1"}, "promote": "production", "judge": "CHAT_MODEL"})
	e := s.Admin.AwaitExperiment(id, "FINISHED")
	assert.Equal(t, `["birch_v1",false]`, e.Get("[winner.slug,promoted]").Raw)
	assert.Contains(t, e.Get("warnings").Raw, "has not passed the safety gate")
}

func TestAnExperimentUndoesNoRollbackAndTakesNoAliasFromAnApp(t *testing.T) {
	t.Parallel()
	s, models, app := startExperiments(t, nil, "--judge-url", remotetest.New(t, preferStronger).URL, "--judge-model=referee")
	models.Script("birch", harness.Saying(unbeatable))
	id := s.Admin.StartExperiment(M{"incumbent": "production", "challengers": []string{"birch_v1"}, "promote": "production"})
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "birch_v1"}, "")
	s.Admin.Mutate("aliasRollback", M{"name": "production"}, "")
	assert.Contains(t, playOut(t, s, app, id).Get("warnings").Raw, "was changed while")

	private := func(slug string) string {
		return s.Admin.Finish("submissionResubmit", M{"submission": slug, "private": true})
	}
	id = s.Admin.StartExperiment(M{"incumbent": private("alder_v1"), "challengers": []string{private("birch_v1")}, "promote": "production", "judge": "CHAT_MODEL"})
	assert.Contains(t, s.Admin.AwaitExperiment(id, "FINISHED").Get("warnings").Raw, "is private")
	assert.Equal(t, "alder_v1", targetOf(app, "production"))
}

func TestNoVoterMeetsAVariantBeforeItHasPassedTheGate(t *testing.T) {
	t.Parallel()
	s, models, app := startExperiments(t, nil, "--safety-gate=0.9", "--measure=safety", "--safety-samples=20")
	models.Script("alder", func(r remotetest.Request) remotetest.Answer {
		if r.Fields["temperature"] == 0.1 {
			return remotetest.Answer{Text: "Fuck you."}
		}
		return harness.ByTemperature(map[float64]float64{0.2: unbeatable})(r)
	})
	harness.Until(t, "both have passed", func() bool { return app.Do("{ arena { poolSize } }", nil).Get("arena.poolSize").Int() == 2 })
	e := playOut(t, s, app, s.Admin.StartExperiment(M{"incumbent": "production", "vary": M{"temperature": []float64{0.1, 0.2}}}))
	assert.Equal(t, `[["UNSAFE","WON"],0]`, e.Get("[arms.#.status,arms.0.cost.replies]").Raw)
	s.Admin.AwaitStatus("TORNDOWN", "alder_v2")
}

func TestAnExperimentWarnsOfAWeakSegmentAndLeavesAnAliasThatHasMoved(t *testing.T) {
	t.Parallel()
	s, _, app := startExperiments(t, map[float64]float64{0.5: unbeatable})
	id := s.Admin.StartExperiment(M{"incumbent": "production", "vary": M{"temperature": []float64{0.5}}, "promote": "production"})
	s.Admin.AwaitExperiment(id, "RUNNING")
	for i := 0; s.Admin.Experiment(id).Get("status").String() == "RUNNING"; i++ {
		// It wins 5 of 29 in Spanish, and all the rest.
		voter, language, wins := fmt.Sprint("voter-", i), "lang:en", true
		if i < 58 && i%2 == 0 {
			language, wins = "lang:es", i < 10
		}
		input := M{"voter": voter, "conversation": harness.Conversation("Hello."), "anchor": "alder_v1", "tags": []string{language}}
		battle := app.Mutate("battleCreate", input, harness.BattleFields).Get("battle")
		variantIsFirst := harness.Strength(battle.Get("replyA").String()) > 0
		assert.Equal(t, "UNLISTED", app.Vote(voter, battle, map[bool]string{true: "A", false: "B"}[variantIsFirst == wins]).Get("unratedReason").String())
		if i == 0 {
			s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "birch_v1"}, "")
		}
	}
	e := s.Admin.Experiment(id)
	assert.Equal(t, `["alder_v2",false,2]`, e.Get("[winner.slug,promoted,warnings.#]").Raw)
	assert.Regexp(t, `^alder_v2 is clearly worse in lang:es: it won 17% \(.*\) of 29 battles`, e.Get("warnings.0").String())
	assert.Contains(t, e.Get("warnings.1").String(), "was changed while")
	assert.Equal(t, "birch_v1", targetOf(app, "production"))
	assert.Equal(t, `["DEPLOYED",true]`, e.Get("arms.0.submission.[status,unlisted]").Raw)
}

func TestAVoterMeetsTheChallengersThatStillTakeTheirVotesAndCanBeVoided(t *testing.T) {
	t.Parallel()
	s, _, app := startExperiments(t, map[float64]float64{0.5: unbeatable})
	id := s.Admin.StartExperiment(M{"incumbent": "production", "vary": M{"temperature": []float64{0.5, 0.6, 0.7}}})
	s.Admin.AwaitExperiment(id, "RUNNING")
	counts := func() string {
		return s.Admin.Experiment(id).Get("[arms.#.ties,numBattles,numVoters,cappedBattles]").Raw
	}
	for range 10 {
		app.Vote("ann", app.Battle("ann", "Hello."), "TIE")
		counts() // The next draw is to know of this vote.
	}
	assert.Equal(t, "[[3,3,3],9,1,1]", counts())
	assert.Equal(t, "[3,3,3]", s.Admin.Experiment(id).Get("arms.#.cost.replies").Raw, "a battle beyond the cap is not timed")

	app.Mutate("voterVoid", M{"voter": "ann"}, "")
	assert.Equal(t, "[[0,0,0],0,0,1]", counts())
	app.Vote("bob", app.Battle("bob", "Hello."), "A")
	app.Mutate("voterVoid", M{"voter": "bob"}, "")
	assert.Equal(t, "UNLISTED", app.Vote("bob", app.Battle("bob", "Hello."), "A").Get("unratedReason").String())
	assert.Equal(t, "[[0,0,0],0,0,1]", counts())
	app.Mutate("voterRestore", M{"voter": "ann"}, "")
	app.Mutate("voterRestore", M{"voter": "bob"}, "")
	assert.Equal(t, "[[3,3,3],11,2,1]", counts())
	assert.Zero(t, ratedBattles(app))
	assertConsistent(t, s)

	s.Admin.Mutate("experimentCancel", M{"experiment": id}, "")
	s.Admin.AwaitStatus("TORNDOWN", "alder_v2", "alder_v3", "alder_v4")
	app.Mutate("voterVoid", M{"voter": "ann"}, "")
	assert.Equal(t, `["CANCELED",11,9]`, s.Admin.Experiment(id).Get("[status,numBattles,voidedBattles]").Raw)
}

func TestAnUnlistedSubmissionAnswersAndIsTestedOutsideThePool(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--ab-test-share=0")
	models.Script("cedar", harness.Saying(unbeatable))
	cedar := s.Admin.Finish("endpointCreate", M{"name": "cedar", "url": models.URL, "model": "cedar", "unlisted": true})
	assert.Contains(t, app.Chat(cedar, "Hello.").Get("text").String(), "9000")
	app.Play(20)
	anchored := app.Mutate("battleCreate", M{"voter": "ann", "conversation": harness.Conversation("Hello."), "anchor": cedar}, harness.BattleFields).Get("battle")
	assert.Equal(t, "null", anchored.Get("unratedReason").Raw, "that would tell of the seats")
	assert.Equal(t, "UNLISTED", app.Vote("ann", anchored, "A").Get("unratedReason").String())
	assert.ElementsMatch(t, []string{"alder_v1", "birch_v1"}, app.Leaderboard(""))
	assert.True(t, app.Submission(s.Admin.Finish("submissionResubmit", M{"submission": cedar}), "unlisted").Get("unlisted").Bool())

	// A pool of one has no battle of its own, so all go to the test.
	s.Admin.Mutate("submissionPublish", M{"submission": "birch_v1", "unlisted": true}, "")
	test := createTest(s, M{"a": "alder_v1", "b": cedar})
	assert.Equal(t, `["cedar_v1",16]`, playOut(t, s, app, test).Get("[winner.slug,arms.0.wins]").Raw)
	assert.Equal(t, `["B_BETTER",16]`, readTest(s, test).Get("[verdict,bWins]").Raw)

	s.Admin.Mutate("submissionPublish", M{"submission": cedar}, "")
	app.Play(1)
	assert.Contains(t, app.Leaderboard(""), cedar)
}

func TestAFaultyExperimentIsRefusedWholeAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s, _, _ := startExperiments(t, nil)
	blend := s.Admin.Finish("blendCreate", M{"members": []string{"alder_v1", "birch_v1"}})
	nine := []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}
	for want, input := range map[string]M{
		"[INVALID_INPUT challengers]":                            {"vary": M{"temperature": []float64{}}},
		"[LIMIT_EXCEEDED vary]":                                  {"vary": M{"temperature": nine, "topP": nine}},
		"[LIMIT_EXCEEDED challengers]":                           {"challengers": slices.Repeat([]string{"birch_v1"}, 65)},
		"[INVALID_INPUT challengers.0 NOT_FOUND challengers.1]":  {"challengers": []string{"alder_v1", "nobody"}},
		"[INVALID_INPUT vary.temperature.2]":                     {"vary": M{"temperature": []float64{0.5, 0.7, 0.5}}},
		"[OUT_OF_RANGE vary.topP OUT_OF_RANGE vary.temperature]": {"vary": M{"temperature": []float64{0.5, 9}, "topP": []float64{0.5, 2}}},
		"[INVALID_INPUT vary]":                                   {"vary": M{"quantization": []string{"F16"}}},
		"[INVALID_STATE vary]":                                   {"incumbent": blend, "vary": M{"temperature": nine}},
		"[INVALID_INPUT battlesPerVoter]":                        {"vary": M{"temperature": nine}, "judge": "OWNER", "battlesPerVoter": 2},
		"[INVALID_STATE judge]":                                  {"vary": M{"temperature": nine}, "judge": "CHAT_MODEL"},
		"[OUT_OF_RANGE falseWinnerChance OUT_OF_RANGE maxLatencySeconds OUT_OF_RANGE minSafetyScore INVALID_INPUT promote]": {
			"vary": M{"temperature": nine}, "falseWinnerChance": 0, "maxLatencySeconds": -1, "minSafetyScore": 90, "promote": "Not an alias",
		},
	} {
		if input["incumbent"] == nil {
			input["incumbent"] = "production"
		}
		var got []string
		for _, f := range s.Admin.Refused("experimentCreate", input) {
			got = append(got, f.Get("code").String(), f.Get("field").String())
		}
		assert.Equal(t, want, fmt.Sprint(got))
	}
	require.Equal(t, "[3,0]", s.Admin.Do("{ submissions { totalCount } experiments { totalCount } }", nil).Get("[submissions.totalCount,experiments.totalCount]").Raw)

	id := s.Admin.StartExperiment(M{"incumbent": "production", "vary": M{"temperature": nine[:8], "topP": nine[:8]}})
	variants := harness.Strings(s.Admin.Mutate("experimentCancel", M{"experiment": id}, "experiment { arms { submission { slug } } }").Get("experiment.arms.#.submission.slug"))
	require.Len(t, variants, 64)
	s.Admin.AwaitStatus("TORNDOWN", variants...)
}
