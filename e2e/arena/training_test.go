package arena_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// countRows reads the server's own tables.
func countRows(t *testing.T, s *harness.Server, from string) int {
	t.Helper()
	var db *sql.DB
	if s.Database == "" {
		db = traffic.Tables(t, s)
	} else {
		var err error
		db, err = sql.Open("pgx", s.Database)
		require.NoError(t, err)
		defer db.Close()
	}
	count, err := strconv.Atoi(traffic.Select(t, db, "SELECT count(*) FROM "+from)[0])
	require.NoError(t, err)
	return count
}

// retriers are users who each ask again after a reply that ends one way, and keep one that ends another.
type retriers struct {
	client *harness.Client
	models *harness.Contestants
	slug   string
	random *rand.Rand
	turns  int
}

func newRetriers(s *harness.Server, c *harness.Client) *retriers {
	models := s.Contestants()
	return &retriers{client: c, models: models, slug: models.Add("bard", 1000), random: rand.New(rand.NewPCG(1, 2))}
}

// chat adds one pair for each turn. The voters are voter-0 to voter-9 in turn.
func (r *retriers) chat(turns int, kept, retried string) {
	for range turns {
		voter, conversation, more := fmt.Sprint("voter-", r.turns%10), harness.Conversation(harness.Babble(r.random, 4)), M{}
		for _, ending := range []string{retried, kept} {
			r.models.Script("bard", remotetest.Say(harness.Babble(r.random, 2)+" "+ending))
			more["retries"] = r.client.Record(r.slug, voter, conversation, more)
		}
		r.turns++
	}
}

func finishedStage(reward gjson.Result, stage string) string {
	return reward.Get(`run.events.#(stage=="` + stage + `")#|#(kind=="STAGE_FINISHED").message`).String()
}

func TestARewardIsLearnedFromChatsAndForgetsAnErasedVoter(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--sweep-interval=100ms")
	backbone := s.AddBackbone()
	app, stranger := s.Account("app", "FRONTEND"), s.Developer("stranger")
	users := newRetriers(s, app)
	// The two words have one length, so style cannot tell them apart.
	users.chat(80, "castle", "dragon")
	assert.Contains(t, stranger.RefusedWith("INVALID_STATE", "rewardTrain", M{"name": "taste"}), "you may read 0 pairs")

	first := s.Admin.Train(M{"name": "taste"})
	assert.Equal(t, `["taste_v1","READY",80,10,[{"signal":"RETRY","numPairs":80}],3]`, first.Get("[slug,status,numPairs,numVoters,sources,backbone.layers]").Raw)
	assert.Equal(t, []string{"COLLECT", "BACKBONE", "READ", "FIT"}, harness.Strings(first.Get(`run.stages.#(status=="SUCCEEDED")#.name`)))
	assert.Greater(t, first.Get("accuracy.low").Float(), first.Get(`baselines.#(name=="style only").accuracy.value`).Float())
	assert.Contains(t, harness.Strings(first.Get("run.events.#.kind")), "PROGRESS")
	assert.Equal(t, 160, countRows(t, s, "backbone_states"))
	assert.Empty(t, stranger.Reward("taste_v1").Get("slug").String())
	harness.Until(t, "the backbone's engine has stopped", func() bool { return len(s.Engines()) == 0 })

	users.chat(10, "castle", "dragon")
	app.Mutate("voterErase", M{"voter": "voter-0"}, "")
	assert.Equal(t, 144, countRows(t, s, "backbone_states"), "the states go with the text")
	app.Mutate("voterVoid", M{"voter": "voter-1"}, "")
	second := s.Admin.Train(M{"name": "taste"})
	assert.Equal(t, `["taste_v2",72,8,"taste_v1"]`, second.Get("[slug,numPairs,numVoters,presentReward]").Raw)
	assert.Equal(t, "Read 16 replies that the backbone had not seen.", finishedStage(second, "READ"))
	assert.Equal(t, []string{"longer reply", "style only", "present reward"}, harness.Strings(second.Get("baselines.#.name")))
	assert.Contains(t, second.Get("notes").Raw, "may have learned from 64 of these pairs, which flatters it. On the other 8,")
	assert.Equal(t, 1, s.Hub.Downloads(backbone, "model.safetensors"))

	holders := s.Admin.Do(`query($id: ID!) { node(id: $id) { ... on Artifact { holders { count rewards { slug } } } } }`,
		M{"id": filepath.Base(filepath.Dir(s.Files()[0]))}).Get("node.holders")
	assert.JSONEq(t, `{"count": 2, "rewards": [{"slug": "taste_v2"}, {"slug": "taste_v1"}]}`, holders.Raw)

	for _, slug := range []string{"taste_v1", "taste_v2"} {
		s.Admin.Mutate("rewardDelete", M{"reward": slug}, "")
	}
	harness.Until(t, "the backbone has gone with its last reward", func() bool { return len(s.Files()) == 0 && countRows(t, s, "artifacts") == 0 })
	assert.Equal(t, "DELETED", s.Admin.Reward("taste_v1").Get("status").String())
}

// assertRanksAs checks a submission's order of candidates against the reward's file, which is run without the server.
func assertRanksAs(t *testing.T, s *harness.Server, slug, reward string) {
	t.Helper()
	var pairs strings.Builder
	for seed := range 4 {
		input := M{"submission": slug, "conversation": harness.Conversation("tell me"), "seed": seed}
		candidates := s.Admin.Mutate("chat", input, "reply { candidates { text reward } }").Get("reply.candidates").Array()
		for _, a := range candidates {
			for _, b := range candidates {
				if a.Get("reward").Float() > b.Get("reward").Float()+0.05 {
					fmt.Fprintf(&pairs, `{"prompt": "tell me", "chosen": %s, "rejected": %s}`+"\n", a.Get("text").Raw, b.Get("text").Raw)
				}
			}
		}
	}
	cli := s.CLI(harness.AdminKey)
	cli.Run("reward", "show", reward, "-o", "reward.json")
	tested := cli.Reading(pairs.String()).JSON("reward", "test", "reward.json", "-", "--threads=1", "--cache", t.TempDir())
	assert.Greater(t, tested.Get("pairs").Int(), int64(30))
	assert.Equal(t, 1.0, tested.Get("accuracy").Float())
}

func TestALearnedRewardRanksAndJudges(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--reward-model=house", "--sweep-interval=100ms")
	backbone := s.AddBackbone()
	s.AddModel("acme/model", modeltest.Options{})
	dev, stranger := s.Developer("dev"), s.Developer("stranger")
	submit := func(c *harness.Client, rewardRepo string) string {
		return c.Finish("submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": rewardRepo, "generationParams": M{"maxOutputTokens": 3, "trimUnfinished": false}})
	}
	ranking := func(slug string) string {
		return s.Admin.Submission(slug, "rewardModel learnedReward rewardDirection").Get("@values").Raw
	}

	dev.Train(M{"name": "house", "pairsFile": dev.UploadPairs(harness.PairsPreferring(1, 120, "castle", "dragon"))})
	plain := submit(dev, "")
	assert.Equal(t, `["likelihood",null,null]`, ranking(plain), "a developer's reward does not become the default by its name")
	assert.Contains(t, dev.Submission(plain, "warnings").Raw, "has not been trained yet")
	stranger.RefusedWith("NOT_FOUND", "submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": "house_v1"})

	ranked := dev.Finish("submissionResubmit", M{"submission": plain, "rewardRepo": "house"})
	assert.Equal(t, `["house_v1","house_v1",null]`, ranking(ranked))
	assert.Equal(t, 1, s.Hub.Downloads(backbone, "model.safetensors"), "the submission shares the training's artifact")
	assertRanksAs(t, s, ranked, "house_v1")
	assert.Contains(t, dev.RefusedWith("INVALID_STATE", "rewardDelete", M{"reward": "house_v1"}), "1 in all")

	// A newer version changes no submission, also not through a resubmit that leaves the reward alone.
	dev.Train(M{"name": "house", "backbone": "none", "pairsFile": dev.UploadPairs(harness.LongerPairs())})
	again := dev.Finish("submissionResubmit", M{"submission": ranked})
	assert.Equal(t, ranking(ranked), ranking(again))

	s.Admin.Train(M{"name": "house", "backbone": "none", "signals": []string{}, "pairsFile": s.Admin.UploadPairs(harness.LongerPairs())})
	byDefault := submit(stranger, "default")
	assert.Equal(t, `["default","house_v3",null]`, ranking(byDefault))
	assert.Len(t, stranger.Submission(byDefault, "holds { role }").Get("holds").Array(), 1, "style needs no model")
	assertRanksAs(t, s, byDefault, "house_v3")

	for _, slug := range []string{ranked, again} {
		dev.Finish("submissionTeardown", M{"submission": slug})
	}
	harness.Until(t, "only the chat model has an engine", func() bool { return len(s.Engines()) == 1 })
	models := s.Contestants()
	contestants := []string{models.Add("dragons", 0), models.Add("castles", 0)}
	models.Script("dragons", remotetest.Say("see the dragon"))
	models.Script("castles", remotetest.Say("see the castle"))
	created := s.Admin.Mutate("comparisonCreate", M{"submissions": contestants, "rewardModelOf": "house_v1", "numConversations": 60}, "comparison { id run { id } }")
	s.Admin.Succeeds(created.Get("comparison.run.id").String())
	judged := s.Admin.Do(`query($id: ID!) { comparison(id: $id) { judgeName standings { submission { slug } wins } } }`, M{"id": created.Get("comparison.id").String()})
	assert.Equal(t, `["house_v1","castles_v1",60]`, judged.Get("comparison.[judgeName,standings.0.submission.slug,standings.0.wins]").Raw)
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "rewardTrain", M{"name": "echo"}), "0 pairs", "a reward does not learn from a reward's verdicts")

	dev.Finish("submissionRedeploy", M{"submission": ranked})
	assert.NotEmpty(t, dev.Chat(ranked, "hello").Get("candidates.0.reward").Raw)
}

func TestATrainingGoesOnAfterACrashWithWhatItHasRead(t *testing.T) {
	t.Parallel()
	const pairs = 500
	s := harness.Start(t, "--lease=2s")
	s.AddBackbone()
	slug, run := s.Admin.BeginTraining(M{"name": "taste", "pairsFile": s.Admin.UploadPairs(harness.PairsPreferring(1, pairs, "castle", "dragon"))})
	harness.Until(t, "some states are stored", func() bool { return countRows(t, s, "backbone_states") > 0 })
	s.Kill()
	stored := countRows(t, s, "backbone_states")

	s.Start()
	assert.EqualValues(t, 2, s.Admin.Succeeds(run).Get(`stages.#(name=="READ").attempt`).Int())
	left := countRows(t, s, "backbone_states") - stored
	assert.Equal(t, fmt.Sprintf("Read %d replies that the backbone had not seen.", left), finishedStage(s.Admin.Reward(slug), "READ"))
	assert.EqualValues(t, pairs, s.Admin.Reward(slug).Get("numPairs").Int())
	assert.Zero(t, countRows(t, s, "uploaded_pairs"), "a file is not kept once it has given a reward")
}

func TestAnUploadedFileFollowsItsVotersAndExpires(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--sweep-interval=100ms")
	s.AddBackbone()
	admin := s.Admin
	newRetriers(s, admin).chat(2, "castle", "dragon")
	by := func(voter string, seed uint64, count int) string {
		return strings.ReplaceAll(harness.PairsPreferring(seed, count, "castle", "dragon"), "}\n", fmt.Sprintf(`, "voter": %q}`+"\n", voter))
	}
	file := harness.PairsPreferring(1, 100, "castle", "dragon") + by("voter-0", 2, 10) + by("voter-1", 3, 5)
	admin.Mutate("voterVoid", M{"voter": "voter-1"}, "")

	reward := admin.Train(M{"name": "taste", "pairsFile": admin.UploadPairs(file)})
	assert.JSONEq(t, `[{"signal":null,"numPairs":110},{"signal":"RETRY","numPairs":1}]`, reward.Get("sources").Raw)
	assert.Contains(t, reward.Get("notes").Raw, "Left out 5 pairs of the file from void voters.")
	admin.UploadPairs(file)
	admin.Mutate("voterErase", M{"voter": "voter-0"}, "")
	assert.Equal(t, []int{200, 105}, []int{countRows(t, s, "backbone_states"), countRows(t, s, "uploaded_pairs")})

	s.Stop()
	s.Args = append(s.Args, "--keep-text=1ms", "--vote-within=1ms")
	s.Start()
	harness.Until(t, "all that came from text has expired", func() bool { return countRows(t, s, "backbone_states")+countRows(t, s, "uploaded_pairs") == 0 })
	assert.Equal(t, "READY", admin.Reward("taste").Get("status").String())
}

func TestErasureReachesAnUploadedExportThatNamesNoVoter(t *testing.T) {
	t.Parallel()
	s := start(t)
	app := s.Account("app", "FRONTEND")
	newRetriers(s, app).chat(3, "castle", "dragon")
	s.Contestants().Add("alder", 1000)
	battle := app.Mutate("battleCreate", M{"voter": "voter-0", "shareable": true, "conversation": harness.Conversation("Hi")}, "battle { id }").Get("battle.id").String()
	app.Mutate("battleVote", M{"battle": battle, "voter": "voter-0", "outcome": "A"}, "")
	export := s.Admin.Fetch("GET", "/battles/export?shape=pairs", "").Body
	require.NotContains(t, export, "vtr_")

	s.Admin.UploadPairs(export)
	require.Equal(t, 4, countRows(t, s, "uploaded_pairs"))
	app.Mutate("voterErase", M{"voter": "voter-0"}, "")
	assert.Equal(t, 2, countRows(t, s, "uploaded_pairs"))
	s.Admin.UploadPairs(export)
	assert.Equal(t, 4, countRows(t, s, "uploaded_pairs"))
}

func TestThePresentRewardIsThatOfTheSubmissionWhichWroteTheReplies(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	s.AddModel("acme/bert", modeltest.Options{Architecture: modeltest.BERT})
	dev := s.Developer("dev")
	slug := dev.Finish("submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": "acme/bert", "generationParams": harness.Quick()})
	app := s.Account("app", "FRONTEND")
	for _, shareable := range []bool{true, false} {
		app.Edit("ann", app.Record(slug, "ann", harness.Conversation(fmt.Sprint("hello ", shareable)), M{"shareable": shareable}), "Good day to you, and welcome.")
	}

	reward := dev.Train(M{"name": "taste", "backbone": "none", "pairsFile": dev.UploadPairs(harness.LongerPairs())})
	assert.JSONEq(t, `{"signal":"EDIT","numPairs":1}`, reward.Get("sources.1").Raw, "the model's owner gets only what is shareable")
	assert.Equal(t, `["acme/bert","present reward"]`, reward.Get("[presentReward,baselines.2.name]").Raw)
	assert.Equal(t, []string{"BACKBONE", "READ"}, harness.Strings(reward.Get(`run.stages.#(status=="SKIPPED")#.name`)))

	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": slug}, "")
	reward = dev.Train(M{"name": "aliased", "backbone": "none", "baseline": "production", "pairsFile": dev.UploadPairs(harness.LongerPairs())})
	assert.Equal(t, "acme/bert", reward.Get("presentReward").String())
	s.Admin.Mutate("aliasDelete", M{"name": "production"}, "")

	dev.Finish("submissionTeardown", M{"submission": slug})
	assert.Contains(t, dev.RefusedWith("INVALID_STATE", "rewardTrain", M{"name": "other", "baseline": slug, "pairsFile": dev.UploadPairs(harness.LongerPairs())}), "not at hand")
	reward = dev.Train(M{"name": "other", "backbone": "none", "pairsFile": dev.UploadPairs(harness.LongerPairs())})
	assert.Contains(t, reward.Get("notes").Raw, "No present reward was measured.")
}

func TestATrainingWithoutAGainPublishesNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	fails := func(input M) (slug, run, message string) {
		slug, run = dev.BeginTraining(input)
		return slug, run, dev.Await(run).Get(`stages.#(status=="FAILED").error.message`).String()
	}

	slug, _, message := fails(M{"name": "noise", "backbone": "none", "pairsFile": dev.UploadPairs(harness.PairsPreferring(1, 80, "yes", "yes"))})
	assert.Regexp(t, "^No gain over chance.*Nothing was published", message)
	assert.Equal(t, `["FAILED",80,2]`, dev.Reward(slug).Get("[status,numPairs,baselines.#]").Raw)
	assert.Contains(t, dev.RefusedWith("INVALID_STATE", "submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": slug}), "published nothing")

	_, _, message = fails(M{"name": "narrow", "pairsFile": dev.UploadPairs(strings.Repeat(harness.PairsPreferring(1, 3, "yes", "no"), 20))})
	assert.Contains(t, message, "Too few pairs: 60 pairs from 3 conversations")

	slug, run, message := fails(M{"name": "taste", "pairsFile": dev.UploadPairs(harness.LongerPairs())})
	assert.Contains(t, message, "The backbone cannot be fetched.")
	s.AddBackbone()
	_, retry := dev.Begin("runRetry", M{"run": run})
	dev.Succeeds(retry)
	assert.Equal(t, fmt.Sprintf(`["READY",%q,null]`, retry), dev.Reward(slug).Get("[status,run.id,backbone]").Raw, "a backbone that does not help is not kept")
	harness.Until(t, "the backbone is deleted", func() bool { return len(s.Files()) == 0 })
	_, retry = dev.Begin("runRetry", M{"run": run})
	assert.Equal(t, "FAILED", dev.Await(retry).Get("status").String())
	assert.Equal(t, "READY", dev.Reward(slug).Get("status").String(), "a published version never changes")
}

func TestBadRequestsForATrainingLeaveNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	dev := s.Developer("dev")
	others := s.Admin.UploadPairs(harness.LongerPairs())
	var fields []string
	for _, f := range dev.Refused("rewardTrain", M{"name": "a/b", "backbone": "acme/model", "baseline": "nobody", "pairsFile": others}) {
		fields = append(fields, f.Get("field").String())
	}
	assert.Equal(t, []string{"name", "backbone", "baseline", "pairsFile"}, fields)
	for _, name := range []string{"", "taste_v2", "likelihood", strings.Repeat("a", 65)} {
		assert.Equal(t, "name", dev.Refused("rewardTrain", M{"name": name})[0].Get("field").String(), name)
	}

	broken := dev.Fetch(http.MethodPost, "/rewards/pairs", harness.PairsPreferring(1, 300, "yes", "no")+`{"prompt": "Hi", "chosen": "Hello"}`)
	assert.Equal(t, http.StatusBadRequest, broken.Status)
	assert.Contains(t, strings.ToLower(broken.Body), "line 301")
	assert.Equal(t, 60, countRows(t, s, "uploaded_pairs"))
	for range 8 {
		dev.UploadPairs(harness.PairsPreferring(1, 1, "yes", "no"))
	}
	assert.Contains(t, dev.Fetch(http.MethodPost, "/rewards/pairs", harness.LongerPairs()).Body, "QUOTA_EXCEEDED")
	assert.Zero(t, countRows(t, s, "learned_rewards"))
}

func TestAScheduleTrainsAgainOnlyWhenThereAreNewPairs(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--sweep-interval=50ms")
	admin := s.Admin
	users := newRetriers(s, s.Account("app", "FRONTEND"))
	users.chat(50, "and then a great deal more", "no")
	admin.Train(M{"name": "taste"})
	admin.RefusedWith("OUT_OF_RANGE", "rewardSchedule", M{"reward": "taste_v1", "everyHours": 0})
	nextAt := func() string {
		return admin.Do(`{ reward(slug: "taste") { nextTrainingAt } }`, nil).Get("reward.nextTrainingAt").String()
	}

	admin.Mutate("rewardSchedule", M{"reward": "taste_v1", "everyHours": 0.0003}, "")
	for range 2 {
		before := nextAt()
		harness.Until(t, "the schedule has moved on", func() bool { return nextAt() != before })
	}
	assert.Equal(t, 1, countRows(t, s, "learned_rewards"))

	users.chat(1, "and then a great deal more", "no")
	harness.Until(t, "a new version is ready", func() bool { return admin.Reward("taste").Get("slug").String() == "taste_v2" })
	assert.Equal(t, "[51,0.0003]", admin.Reward("taste").Get("[numPairs,retrainEveryHours]").Raw)
	admin.Mutate("rewardDelete", M{"reward": "taste_v2"}, "")
	assert.NotEmpty(t, nextAt(), "the schedule outlives a version")
	admin.Mutate("rewardSchedule", M{"reward": "taste_v1"}, "")
	assert.Zero(t, countRows(t, s, "learned_rewards WHERE next_training_at IS NOT NULL"))
}
