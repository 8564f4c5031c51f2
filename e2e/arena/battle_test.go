package arena_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func battleInput(voter string) M {
	return M{"voter": voter, "conversation": harness.Conversation("Hello.")}
}

func voteInput(voter string, battle gjson.Result, outcome string) M {
	return M{"voter": voter, "battle": battle.Get("id").String(), "outcome": outcome}
}

func readBattle(c *harness.Client, battle gjson.Result, selection string) gjson.Result {
	return c.Do(`query($id: ID!) { battle(id: $id) { `+selection+` } }`, M{"id": battle.Get("id").String()}).Get("battle")
}

func ratedBattles(c *harness.Client) int64 {
	return c.Do("{ arena { ratedBattles } }", nil).Get("arena.ratedBattles").Int()
}

func TestTwoReposBecomeARatedBattle(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddModel("acme/first", modeltest.Options{})
	s.AddModel("acme/second", modeltest.Options{Seed: 2})
	dev, app, nobody := s.Developer("dev"), s.Account("app", "FRONTEND"), s.Client("")

	first := dev.Deploy("acme/first")
	assert.Contains(t, app.RefusedWith("UNAVAILABLE", "battleCreate", battleInput("ann")), "there are 1")
	second := dev.Deploy("acme/second")
	assert.JSONEq(t, `{"numBattles": 0, "winRatio": null, "rating": null, "ineligibleReason": "num_battles<200"}`,
		nobody.Submission(first, "numBattles winRatio rating { value } ineligibleReason").Raw)

	battle := app.Battle("ann", "hello friend")
	assert.NotEmpty(t, battle.Get("replyA").String())
	assert.NotEmpty(t, battle.Get("replyB").String())
	assert.Equal(t, `["OPEN",null,null]`, battle.Get("[status,submissionA,submissionB]").Raw)
	assert.Empty(t, nobody.Leaderboard(""))

	voted := app.Vote("ann", battle, "B")
	winner, loser := voted.Get("submissionB.slug").String(), voted.Get("submissionA.slug").String()
	assert.ElementsMatch(t, []string{first, second}, []string{winner, loser})
	assert.Equal(t, []string{winner, loser}, nobody.Leaderboard(""), "the voter sees the vote at once")
	row := nobody.Submission(winner, "numBattles numWins winRatio leaderboardEntry { rank bestRank worstRank eligible } rating { value low high }")
	assert.Equal(t, `[1,1,1,{"rank":1,"bestRank":1,"worstRank":2,"eligible":false}]`, row.Get("[numBattles,numWins,winRatio,leaderboardEntry]").Raw)
	assert.Greater(t, row.Get("rating.value").Float(), 1000.0)
	assert.Less(t, row.Get("rating.low").Float(), 1000.0)

	own := dev.Vote("", dev.Battle("", "hello"), "A")
	assert.Equal(t, "OWN_SUBMISSION", own.Get("unratedReason").String())
	s.Kill()
	s.Start()
	assert.JSONEq(t, `{"numBattles": 1, "unratedBattles": [{"reason": "OWN_SUBMISSION", "count": 1}]}`,
		nobody.Submission(winner, "numBattles unratedBattles { reason count }").Raw)
	assert.Equal(t, []string{winner, loser}, nobody.Leaderboard(""))
}

func TestSixtyFourCopiesOfAVoteCountOnce(t *testing.T) {
	t.Parallel()
	_, _, app := startArena(t)
	race := func(outcomes ...string) (battle gjson.Result, results map[string]int) {
		battle, results = app.Battle("ann", "Hello."), map[string]int{}
		var mu sync.Mutex
		var wg sync.WaitGroup
		gun := make(chan struct{})
		for i := range 64 {
			wg.Go(func() {
				<-gun
				response, err := app.Post(harness.Mutation("battleVote", "battle { outcome }"), M{"input": voteInput("ann", battle, outcomes[i%len(outcomes)])})
				assert.True(t, response.Get("data").IsObject(), err)
				mu.Lock()
				defer mu.Unlock()
				results[response.Get("data.result.battle.outcome").String()+response.Get("data.result.userErrors.0.code").String()]++
			})
		}
		close(gun)
		wg.Wait()
		return battle, results
	}

	_, results := race("A")
	assert.Equal(t, map[string]int{"A": 64}, results)
	assert.EqualValues(t, 1, ratedBattles(app))

	battle, results := race("A", "B")
	assert.Equal(t, map[string]int{readBattle(app, battle, "outcome").Get("outcome").String(): 32, "CONFLICT": 32}, results)
	record := app.Do(`{ headToHead(a: "alder_v1", b: "birch_v1") { aWins bWins a { numBattles } } }`, nil).Get("headToHead")
	assert.EqualValues(t, 2, record.Get("aWins").Int()+record.Get("bWins").Int())
	assert.EqualValues(t, 2, record.Get("a.numBattles").Int())
}

func TestOnlyItsOwnVoterVotesOnABattle(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t, "--visitors")
	otherApp, dev := s.Account("other", "FRONTEND"), s.Developer("dev")
	token := func(voter string) *harness.Client {
		return s.Client(app.Mutate("voterTokenCreate", M{"voter": voter}, "token").Get("token").String())
	}
	visitor := func() *harness.Client {
		return s.Client(s.Client("").Do("mutation { visitorTokenCreate { token } }", nil).Get("visitorTokenCreate.token").String())
	}
	ann, bob, guest := token("ann"), token("bob"), visitor()

	s.Client("").RefusedWith("UNAUTHENTICATED", "battleCreate", battleInput("ann"))
	app.RefusedWith("INVALID_INPUT", "battleCreate", battleInput(""))
	app.RefusedWith("INVALID_INPUT", "battleCreate", battleInput("a\x00b"))
	for _, c := range []*harness.Client{dev, bob, guest} {
		c.RefusedWith("FORBIDDEN", "battleCreate", battleInput("ann"))
	}

	battle := ann.Battle("", "Hello.")
	app.RefusedWith("NOT_FOUND", "battleVote", voteInput("bob", battle, "A"))
	otherApp.RefusedWith("NOT_FOUND", "battleVote", voteInput("ann", battle, "A"))
	s.Admin.RefusedWith("NOT_FOUND", "battleVote", voteInput("ann", battle, "A"))
	for _, c := range []*harness.Client{dev, bob, guest} {
		c.RefusedWith("NOT_FOUND", "battleVote", voteInput("", battle, "A"))
		c.RefusedWith("NOT_FOUND", "battleSkip", M{"battle": battle.Get("id").String()})
		assert.Equal(t, "null", readBattle(c, battle, "id").Raw)
	}
	assert.Equal(t, "VOTED", app.Vote("ann", battle, "TIE").Get("status").String(), "the key and its token are one voter")

	battle = guest.Battle("", "Hello.")
	visitor().RefusedWith("NOT_FOUND", "battleVote", voteInput("", battle, "A"))
	guest.Vote("", battle, "BOTH_BAD")
	assert.JSONEq(t, `{"numBattles": 2, "numTies": 2, "winRatio": 0.5}`, app.Submission("alder_v1", "numBattles numTies winRatio").Raw)
}

func TestOpenBattlesAreLimitedSkippedAndRepeatable(t *testing.T) {
	t.Parallel()
	_, _, app := startArena(t, "--max-open-battles=2")
	keyed := func(voter, text string) M {
		return M{"voter": voter, "conversation": harness.Conversation(text), "idempotencyKey": "k"}
	}
	open := func(input M) gjson.Result {
		return app.Mutate("battleCreate", input, harness.BattleFields).Get("battle")
	}
	first, second := open(keyed("ann", "Hello.")), app.Battle("ann", "Hello.")

	assert.Equal(t, first.Raw, open(keyed("ann", "Hello.")).Raw, "a repeat passes the limit")
	app.RefusedWith("CONFLICT", "battleCreate", keyed("ann", "Something else."))
	assert.NotEqual(t, first.Get("id").String(), open(keyed("bob", "Hello.")).Get("id").String())
	assert.Contains(t, app.RefusedWith("LIMIT_EXCEEDED", "battleCreate", battleInput("ann")), "--max-open-battles")
	assert.Equal(t, []string{first.Get("id").String(), second.Get("id").String()},
		harness.Strings(app.Do(`{ openBattles(voter: "ann") { id } }`, nil).Get("openBattles.#.id")))

	for range 2 {
		skipped := app.Mutate("battleSkip", M{"voter": "ann", "battle": second.Get("id").String()}, harness.BattleFields)
		assert.Equal(t, `["SKIPPED",null,null]`, skipped.Get("battle.[status,submissionA,submissionB]").Raw)
	}
	app.RefusedWith("INVALID_STATE", "battleVote", voteInput("ann", second, "A"))
	app.Battle("ann", "Hello.")
	assert.Zero(t, ratedBattles(app))
}

func TestBattlesAndTheirTextExpire(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	voted := app.Vote("ann", app.Battle("ann", "A secret."), "A")
	s.Stop()
	s.Args = append(s.Args, "--vote-within=1ms", "--keep-text=1ms", "--sweep-interval=20ms", "--max-open-battles=1")
	s.Start()

	late := app.Battle("ann", "Hello.")
	harness.Until(t, "the text is gone", func() bool { return readBattle(app, late, "replyA").Get("replyA").Raw == "null" })
	app.RefusedWith("EXPIRED", "battleVote", voteInput("ann", late, "A"))
	assert.JSONEq(t, `{"status": "EXPIRED", "submissionA": null}`, readBattle(app, late, "status submissionA { slug }").Raw)
	assert.JSONEq(t, `{"outcome": "A", "conversation": null, "replyB": null}`, readBattle(app, voted, "outcome conversation { memory } replyB").Raw)
	assert.EqualValues(t, 1, ratedBattles(app))
	app.Battle("ann", "An expired battle is not an open one.")
}

func TestAnErasedVoterLeavesOnlyCounts(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	voted, open := app.Vote("ann", app.Battle("ann", "A secret."), "A"), app.Battle("ann", "Another.")
	kept := app.Vote("bob", app.Battle("bob", "Not secret."), "A")

	s.Developer("dev").RefusedWith("FORBIDDEN", "voterErase", M{"voter": "ann"})
	other := s.Account("other", "FRONTEND")
	other.RefusedWith("FORBIDDEN", "voterErase", M{"voter": "ann", "developer": "app"})
	assert.Zero(t, other.Mutate("voterErase", M{"voter": "ann"}, "battles").Get("battles").Int())
	assert.EqualValues(t, 2, app.Mutate("voterErase", M{"voter": "ann"}, "battles").Get("battles").Int())

	assert.Equal(t, "null", readBattle(app, voted, "id").Raw)
	assert.JSONEq(t, `{"outcome": "A", "conversation": null, "replyA": null}`, readBattle(s.Admin, voted, "outcome conversation { memory } replyA").Raw)
	app.RefusedWith("NOT_FOUND", "battleVote", voteInput("ann", open, "A"))
	assert.Equal(t, []string{"Not secret."}, harness.Strings(s.Admin.Do("{ battles { edges { node { conversation { messages { text } } } } } }", nil).
		Get("battles.edges.#.node.conversation.messages.0.text")))
	assert.Equal(t, kept.Get("replyA").String(), readBattle(app, kept, "replyA").Get("replyA").String())
	assert.EqualValues(t, 2, app.Submission("alder_v1", "numBattles").Get("numBattles").Int())
}

func TestSomeVotesAreStoredButNotRated(t *testing.T) {
	t.Parallel()
	_, models, app := startArena(t, "--daily-votes=2")
	reason := func(voter string) string {
		return app.Vote(voter, app.Battle(voter, "Who are you?"), "A").Get("unratedReason").String()
	}
	assert.Equal(t, []string{"", "", "DAILY_CAP", ""}, []string{reason("ann"), reason("ann"), reason("ann"), reason("bob")})

	models.Script("alder", remotetest.Say("I am Alder, at your service."))
	assert.Equal(t, "null", app.Battle("cat", "Who are you?").Get("unratedReason").Raw)
	assert.Equal(t, "NAMED_ITSELF", reason("cat"))
	assert.JSONEq(t, `{"ratedBattles": 3, "unratedBattles": [{"reason": "DAILY_CAP", "count": 1}, {"reason": "NAMED_ITSELF", "count": 1}]}`,
		app.Do("{ arena { ratedBattles unratedBattles { reason count } } }", nil).Get("arena").Raw)
}

func TestAFailingModelBreaksNoBattleAndLosesNothing(t *testing.T) {
	t.Parallel()
	for name, failing := range map[string]func(remotetest.Request) remotetest.Answer{
		"error": func(remotetest.Request) remotetest.Answer {
			return remotetest.Answer{Status: http.StatusInternalServerError}
		},
		"hang": func(r remotetest.Request) remotetest.Answer {
			<-r.Context.Done()
			return remotetest.Answer{}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, models, app := startArena(t, "--redraw-after=2s", "--rest-after=2", "--rest-for=1h")
			broken := models.Add("cedar", 1000)
			models.Script("cedar", failing)
			failures := func() int {
				return len(s.Admin.Submission(broken, "recentFailures { code }").Get("recentFailures").Array())
			}
			harness.Until(t, "it has failed twice", func() bool {
				app.Vote("ann", app.Battle("ann", "Hello."), "A")
				return failures() == 2
			})

			app.Play(40)
			assert.Equal(t, 2, failures(), "it rests")
			assert.JSONEq(t, `{"status": "DEPLOYED", "numBattles": 0}`, app.Submission(broken, "status numBattles").Raw)

			models.Script("cedar", harness.Saying(1000))
			models.Script("birch", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{Status: http.StatusBadGateway} })
			assert.Contains(t, app.Vote("ann", app.Battle("ann", "Hello."), "A").Raw, broken, "a resting model is the last resort")
		})
	}
}

func TestOverloadSaysHowLongToWaitAndNamesNobody(t *testing.T) {
	t.Parallel()
	_, models, app := startArena(t)
	models.Script("birch", func(remotetest.Request) remotetest.Answer {
		return remotetest.Answer{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"70"}}}
	})
	response := app.Do(`mutation($input: BattleCreateInput!) { battleCreate(input: $input) { battle { id } userErrors { code message retryAfterSeconds } } }`,
		M{"input": battleInput("ann")}).Get("battleCreate")
	assert.Equal(t, `["OVERLOADED",70]`, response.Get("userErrors.0.[code,retryAfterSeconds]").Raw)
	assert.NotContains(t, response.Raw, "birch")

	models.Script("birch", harness.Saying(900))
	app.Battle("ann", "Hello.")
}

func TestBothRepliesAreMadeAtOnce(t *testing.T) {
	t.Parallel()
	_, models, app := startArena(t)
	meet := make(chan struct{})
	for _, name := range []string{"alder", "birch"} {
		models.Script(name, func(remotetest.Request) remotetest.Answer {
			select {
			case meet <- struct{}{}:
			case <-meet:
			case <-time.After(harness.Patience / 4):
				return remotetest.Answer{Text: "alone"}
			}
			return remotetest.Answer{Text: "together"}
		})
	}
	assert.Equal(t, `["together","together"]`, app.Battle("ann", "Hello.").Get("[replyA,replyB]").Raw)
}

func TestOnlyPublicSubmissionsPastTheSafetyGateTakeBattles(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t)
	s.Stop()
	s.Args = append(s.Args, "--measure=safety", "--safety-gate=0.9", "--safety-samples=20")
	s.Start()
	poolSize := func() int64 { return app.Do("{ arena { poolSize } }", nil).Get("arena.poolSize").Int() }
	harness.Until(t, "the server has measured both by itself", func() bool { return poolSize() == 2 })

	models.Script("rude", remotetest.Say("Fuck you."))
	rude := s.Admin.Finish("endpointCreate", M{"name": "rude", "url": models.URL, "model": "rude"})
	models.Script("hidden", harness.Saying(1000))
	s.Admin.Finish("endpointCreate", M{"name": "hidden", "url": models.URL, "model": "hidden", "private": true})
	app.Play(40)
	harness.Until(t, "the gate has retired it", func() bool { return app.Status(rude) == "INACTIVE" })
	assert.ElementsMatch(t, []string{"alder_v1", "birch_v1"}, s.Admin.Leaderboard(""))
	assert.EqualValues(t, 2, poolSize())
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "abTestCreate", M{"a": rude, "b": "alder_v1"}), "safety gate")
}

func TestABlendsBattleNamesTheMemberThatAnswered(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	blend := s.Admin.Finish("blendCreate", M{"members": []string{"alder_v1", "birch_v1"}})
	s.Admin.Mutate("submissionDeactivate", M{"submission": "birch_v1"}, "")
	battle := app.Vote("ann", app.Battle("ann", "Hello."), "A")

	seat, other := "A", "B"
	if battle.Get("submissionB.slug").String() == blend {
		seat, other = other, seat
	}
	members := readBattle(app, battle, "memberA { slug } memberB { slug }")
	require.Equal(t, "null", members.Get("member"+other).Raw)
	assert.Equal(t, harness.Strength(battle.Get("reply"+seat).String()) == 1100, strings.HasPrefix(members.Get("member"+seat+".slug").String(), "alder"))
	assert.Equal(t, []string{blend}, app.Leaderboard("where: { rankingGroup: BLENDED }"))
	assert.Equal(t, []string{"alder_v1"}, app.Leaderboard("where: { rankingGroup: SINGLE }"))
}
