package arena_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

// openTagged opens a battle that is not shareable, unless the further input says so.
func openTagged(c *harness.Client, voter string, further M, tags ...string) gjson.Result {
	input := M{"voter": voter, "conversation": harness.Conversation("Hello."), "tags": tags}
	for name, value := range further {
		input[name] = value
	}
	return c.Mutate("battleCreate", input, "battle { id replyA replyB tags }").Get("battle")
}

// voteFor chooses the stronger reply or the weaker.
func voteFor(c *harness.Client, voter string, battle gjson.Result, stronger bool) gjson.Result {
	outcome := "B"
	if harness.Strength(battle.Get("replyA").String()) > harness.Strength(battle.Get("replyB").String()) == stronger {
		outcome = "A"
	}
	return c.Vote(voter, battle, outcome)
}

// battlesByTag returns a submission's segments in their order, as "tag=battles".
func battlesByTag(c *harness.Client, slug, arguments string) (counts []string) {
	for _, s := range c.Submission(slug, "segments(first: 50 "+arguments+") { tag numBattles }").Get("segments").Array() {
		counts = append(counts, s.Get("tag").String()+"="+s.Get("numBattles").Raw)
	}
	return counts
}

func listBattles(c *harness.Client, arguments string) []string {
	return harness.Strings(c.Do("{ battles(first: 100 "+arguments+") { edges { node { id } } } }", nil).Get("battles.edges.#.node.id"))
}

func TestAModelThatWinsOverallShowsWhereItLoses(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	for i := range 70 {
		voter := fmt.Sprint("en-", i)
		voteFor(app, voter, openTagged(app, voter, nil, "lang:en"), i < 60)
	}
	for i := range 29 {
		voter := fmt.Sprint("es-", i)
		voteFor(app, voter, openTagged(app, voter, nil, []string{"lang:es", " Lang: ES"}[i%2], "character:rosa"), i < 5)
	}
	before := app.Submission("alder_v1", "segments { tag numBattles numVoters winRatio { value low high } }").Get("segments")
	assert.Equal(t, []string{"character:rosa=29", "lang:es=29", "depth:1=99", "lang:en=70"}, battlesByTag(app, "alder_v1", ""))
	assert.Equal(t, []string{"lang:en=70", "lang:es=29"}, battlesByTag(app, "birch_v1", `prefix: "LANG:"`))
	assert.Equal(t, []string{"depth:1=99"}, battlesByTag(app, "birch_v1", "minBattles: 71"))
	assert.InDelta(t, 5.0/29, before.Get("1.winRatio.value").Float(), 1e-9)
	assert.Less(t, before.Get("1.winRatio.high").Float(), 0.4)
	assert.EqualValues(t, 29, before.Get("1.numVoters").Int())

	assert.Equal(t, []string{"alder_v1", "birch_v1"}, app.Leaderboard(""))
	for _, method := range []string{"", "adjusted: true", "independent: true"} {
		assert.Equal(t, []string{"birch_v1", "alder_v1"}, app.Leaderboard(`tag: "Lang:ES" `+method), method)
	}
	assert.Empty(t, app.Leaderboard(`tag: "lang:fr"`))
	const spanish = `{ leaderboard(tag: "lang:es") { edges { node { numBattles winRatio rating { value numVoters } } } } }`
	stream := app.Subscribe("subscription "+spanish, nil)
	rows := harness.Receive(t, stream.Responses).Get("data.leaderboard.edges.#.node")
	assert.Equal(t, "[[29,29],[29,29]]", rows.Get("#.[numBattles,rating.numVoters]").Raw)
	assert.InDelta(t, 24.0/29, rows.Get("0.winRatio").Float(), 1e-9)
	assert.InDelta(t, 2000, rows.Get("0.rating.value").Float()+rows.Get("1.rating.value").Float(), 1e-6, "the level is that of the whole board")

	for range 40 {
		voteFor(app, "fan", openTagged(app, "fan", nil, "lang:es", "character:my-neighbour"), true)
	}
	for harness.Receive(t, stream.Responses).Get("data.leaderboard.edges.0.node.numBattles").Int() != 69 {
		continue
	}
	swayed := app.Submission("alder_v1", `segments(prefix: "lang:es") { winRatio { value low } }`).Get("segments.0.winRatio")
	assert.Greater(t, swayed.Get("value").Float(), 0.6)
	assert.Less(t, swayed.Get("low").Float(), 0.3, "one voter's forty votes prove little")

	app.Mutate("voterVoid", M{"voter": "fan"}, "")
	assert.JSONEq(t, before.Raw, app.Submission("alder_v1", "segments { tag numBattles numVoters winRatio { value low high } }").Get("segments").Raw)
	assert.Equal(t, []string{"birch_v1", "alder_v1"}, app.Leaderboard(`tag: "lang:es"`))
	app.Mutate("voterRestore", M{"voter": "fan"}, "")
	assert.Contains(t, battlesByTag(s.Admin, "alder_v1", ""), "character:my-neighbour=40")

	open := openTagged(app, "fan", nil, "character:my-neighbour")
	app.Mutate("voterErase", M{"voter": "fan"}, "")
	assert.ElementsMatch(t, []string{"character:rosa=29", "lang:es=29", "depth:1=139", "lang:en=70"}, battlesByTag(s.Admin, "alder_v1", ""))
	assert.Empty(t, s.Admin.Leaderboard(`tag: "character:my-neighbour"`))
	assert.Equal(t, `["depth:1"]`, s.Admin.Do(`query($id: ID!) { battle(id: $id) { tags } }`, M{"id": open.Get("id").String()}).Get("battle.tags").Raw)
}

func TestTagsAreReadOnlyByThoseWhoMayReadTheirBattle(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddModel("acme/tiny", modeltest.Options{})
	owner, stranger, app, otherApp := s.Developer("owner"), s.Developer("stranger"), s.Account("app", "FRONTEND"), s.Account("other-app", "FRONTEND")
	slug := owner.Deploy("acme/tiny")
	s.Contestants().Add("rival", 1000)
	token := s.Client(app.Mutate("voterTokenCreate", M{"voter": "ann"}, "token").Get("token").String())
	sorted := func(c *harness.Client) []string { return slices.Sorted(slices.Values(battlesByTag(c, slug, ""))) }

	shared := openTagged(app, "ann", M{"shareable": true}, "shared")
	assert.Equal(t, `["depth:1","shared"]`, shared.Get("tags").Raw)
	assert.Equal(t, `[["depth:1"]]`, token.Do("{ openBattles { tags } }", nil).Get("openBattles.#.tags").Raw)
	for _, c := range []*harness.Client{owner, app, s.Admin} {
		assert.Empty(t, sorted(c), "an open battle is in no segment")
		assert.Empty(t, c.Leaderboard(`tag: "shared"`))
		assert.Empty(t, listBattles(c, `opened: true, submission: "`+slug+`", where: {tags: ["shared"]}`))
	}

	app.Vote("ann", shared, "A")
	app.Vote("ann", openTagged(app, "ann", nil, "secret"), "A")
	otherApp.Vote("bob", openTagged(otherApp, "bob", nil, "secret", "other"), "A")
	assert.Equal(t, []string{"depth:1=3", "other=1", "secret=2", "shared=1"}, sorted(s.Admin))
	assert.Equal(t, []string{"depth:1=3", "secret=1", "shared=1"}, sorted(app))
	assert.Equal(t, []string{"depth:1=3", "shared=1"}, sorted(owner))
	assert.Equal(t, []string{"depth:1=3"}, sorted(stranger))
	assert.Empty(t, sorted(token))
	assert.Empty(t, sorted(s.Client("")))
	assert.Len(t, otherApp.Leaderboard(`tag: "other"`), 2)
	for _, c := range []*harness.Client{owner, stranger, app} {
		assert.Empty(t, c.Leaderboard(`tag: "other"`))
	}
	assert.Len(t, listBattles(owner, `where: {tags: ["shared"]}`), 1)
	assert.Empty(t, listBattles(owner, `where: {tags: ["secret"]}`))
	assert.Len(t, listBattles(app, `opened: true, where: {tags: ["secret"]}`), 1)

	app.Mutate("battleVote", M{"voter": "ann", "battle": shared.Get("id").String(), "outcome": "A", "shareable": false}, "")
	assert.Equal(t, []string{"depth:1=3"}, sorted(owner), "consent that is withdrawn takes the tags along")
}

func TestBattlesFilterByOutcomeOpponentAndTag(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t)
	models.Add("cedar", 1000)
	type played struct{ id, opponent, result, lang string }
	var all []played
	for i := range 48 {
		lang, outcome := []string{"lang:en", "lang:es", "lang:fr"}[i%3], []string{"A", "B", "TIE", "BOTH_BAD"}[i%4]
		voted := app.Vote("ann", openTagged(app, "ann", M{"shareable": true}, lang), outcome)
		seats, results := harness.Strings(voted.Get("[submissionA.slug,submissionB.slug]")), map[string]string{"TIE": "TIED", "BOTH_BAD": "TIED BOTH_BAD"}
		if seat := slices.Index(seats, "alder_v1"); seat >= 0 {
			results["AB"[seat:seat+1]], results["BA"[seat:seat+1]] = "WON", "LOST"
			all = slices.Insert(all, 0, played{voted.Get("id").String(), seats[1-seat], results[outcome], lang})
		}
	}
	ids := func(match func(played) bool) []string {
		matching := []string{}
		for _, p := range all {
			if match(p) {
				matching = append(matching, p.id)
			}
		}
		return matching
	}
	for c, whose := range map[*harness.Client]string{s.Admin: "", app: "opened: true"} {
		list := func(where string) []string { return listBattles(c, whose+` submission: "alder" where: {`+where+"}") }
		for _, result := range []string{"WON", "LOST", "TIED", "BOTH_BAD"} {
			assert.Equal(t, ids(func(p played) bool { return strings.Contains(p.result, result) }), list("outcome: "+result), result)
		}
		assert.Equal(t, ids(func(p played) bool { return p.opponent == "cedar_v1" }), list(`opponent: "cedar_v1"`))
		assert.Equal(t, ids(func(p played) bool { return p.lang == "lang:es" }), list(`tags: ["LANG:es", "depth:1"]`))
		assert.Equal(t, ids(func(p played) bool { return p == played{p.id, "birch_v1", "LOST", "lang:en"} }), list(`outcome: LOST, opponent: "birch", tags: ["lang:en"]`))
		assert.Empty(t, list(`tags: ["lang:es", "lang:en"]`))
	}
	for arguments, want := range map[string]string{
		`where: {outcome: WON}`:                          "none is named",
		`submission: "alder", where: {opponent: "pine"}`: `no submission or alias "pine"`,
		`where: {tags: [" "]}`:                           "The tag is empty",
	} {
		assert.Contains(t, s.Admin.Try("{ battles("+arguments+") { edges { cursor } } }", nil).Get("errors.0.message").String(), want)
	}
}

func TestBadTagsOpenNoBattleAndARepeatMustHaveTheSameOnes(t *testing.T) {
	t.Parallel()
	_, _, app := startArena(t)
	input := func(tags ...string) M {
		return M{"voter": "ann", "conversation": harness.Conversation("Hello."), "idempotencyKey": "turn-1", "tags": tags}
	}
	app.RefusedWith("LIMIT_EXCEEDED", "battleCreate", input(strings.Split("a b c d e f g h i", " ")...))
	assert.Equal(t, "tags.1", app.Refused("battleCreate", input("fine", "a\x00b"))[0].Get("field").String())
	assert.Empty(t, app.Do(`{ openBattles(voter: "ann") { id } }`, nil).Get("openBattles").Array())

	first := app.Mutate("battleCreate", input(`'; drop table battles; --`, "100%"), "battle { id tags }")
	assert.Equal(t, `["'; drop table battles; --","100%","depth:1"]`, first.Get("battle.tags").Raw)
	assert.Equal(t, first.Raw, app.Mutate("battleCreate", input("100%", `'; DROP TABLE battles; --`), "battle { id tags }").Raw)
	app.RefusedWith("CONFLICT", "battleCreate", input("100%"))
	app.RefusedWith("CONFLICT", "battleCreate", input())
}
