package arena_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestRollbacksWalkBackThroughTheHistoryOfAnAlias(t *testing.T) {
	t.Parallel()
	s, models, _ := startArena(t)
	models.Add("cedar", 1000)
	production := M{"name": "production"}
	rollBack := func(input M) string {
		return s.Admin.Mutate("aliasRollback", input, "alias { submission { slug } }").Get("alias.submission.slug").String()
	}
	s.Admin.RefusedWith("NOT_FOUND", "aliasRollback", production)
	for _, slug := range []string{"alder_v1", "birch_v1", "birch_v1", "cedar_v1"} {
		s.Admin.Mutate("aliasSet", M{"name": "production", "submission": slug, "note": "Trying " + slug}, "")
	}
	s.Admin.RefusedWith("LIMIT_EXCEEDED", "aliasRollback", M{"name": "production", "note": strings.Repeat("x", 501)})

	guarded := M{"name": "production", "from": "cedar_v1", "note": "It swears"}
	assert.Equal(t, "birch_v1", rollBack(guarded))
	s.Admin.RefusedWith("CONFLICT", "aliasRollback", guarded)
	s.Admin.Mutate("aliasDelete", production, "")
	assert.Equal(t, "birch_v1", rollBack(production))

	s.Admin.Mutate("submissionDeactivate", M{"submission": "alder_v1"}, "")
	assert.Equal(t, "The previous target alder_v1 is INACTIVE. Redeploy it first, or set the alias to another.",
		s.Admin.RefusedWith("INVALID_STATE", "aliasRollback", production))
	s.Admin.Finish("submissionRedeploy", M{"submission": "alder_v1"})
	assert.Equal(t, "alder_v1", rollBack(production))
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "aliasRollback", production), "no earlier target")

	history := s.Admin.Do(`{ all: aliasHistory(name: "production") { number reason from { slug } to { slug } actor detail }
		page: aliasHistory(name: "production", first: 2, before: 5) { number } }`, nil)
	assert.JSONEq(t, `[
		[7, "ROLLBACK", "birch_v1", "alder_v1", "admin", null],
		[6, "ROLLBACK", "birch_v1", "admin", null],
		[5, "DELETE", "birch_v1", "admin", null],
		[4, "ROLLBACK", "cedar_v1", "birch_v1", "admin", "It swears"],
		[3, "SET", "birch_v1", "cedar_v1", "admin", "Trying cedar_v1"],
		[2, "SET", "alder_v1", "birch_v1", "admin", "Trying birch_v1"],
		[1, "SET", "alder_v1", "admin", "Trying alder_v1"]
	]`, history.Get("all.#.[number,reason,from.slug,to.slug,actor,detail]").Raw)
	assert.Equal(t, "[4,3]", history.Get("page.#.number").Raw)
}

func TestAnAliasAndADisplayNameStandForASlug(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--pin-submission=production", "--pin-rating=1500")
	models.Script("cedar", harness.Saying(1000))
	s.Admin.Finish("endpointCreate", M{"name": "cedar", "url": models.URL, "model": "cedar", "displayName": "Night Owl"})
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "Night Owl"}, "")
	app.Vote("ann", openTagged(app, "ann", M{"anchor": "production", "shareable": true}), "TIE")

	for _, name := range []string{"production", "Night Owl", "night owl"} {
		assert.Equal(t, "cedar_v1", app.Submission(name, "slug").Get("slug").String())
		assert.Equal(t, "My strength is 1000", app.Chat(name, "Hello.").Get("text").String())
		assert.Equal(t, "cedar_v1", app.Do(`query($a: String!) { headToHead(a: $a, b: "alder") { a { slug } } }`, M{"a": name}).Get("headToHead.a.slug").String())
		assert.Len(t, listBattles(s.Admin, `submission: "`+name+`"`), 1)
		assert.Contains(t, s.Admin.Fetch("GET", "/battles/export?submission="+strings.ReplaceAll(name, " ", "+"), "").Body, "cedar_v1")
		assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "submissionTeardown", M{"submission": name}), "cedar_v1 is the target of an alias")
		assert.Equal(t, "cedar_v1 is named twice. Name each member once.", s.Admin.RefusedWith("INVALID_INPUT", "blendCreate", M{"members": []string{"cedar_v1", name}}))
		s.Admin.RefusedWith("INVALID_INPUT", "comparisonCreate", M{"submissions": []string{name, "cedar_v1"}})
		s.Admin.RefusedWith("INVALID_INPUT", "abTestCreate", M{"a": name, "b": "cedar_v1"})
	}
	assert.InDelta(t, 1500, app.Submission("cedar_v1", "rating { value }").Get("rating.value").Float(), 1e-6)
	blend := s.Admin.Finish("blendCreate", M{"members": []string{"production", "alder"}})
	assert.Equal(t, "cedar_v1,alder_v1", app.Submission(blend, "languageModel").Get("languageModel").String())

	twin := s.Admin.Finish("submissionResubmit", M{"submission": "production", "private": true})
	assert.Equal(t, "cedar_v1", app.Submission("Night Owl", "slug").Get("slug").String(), "what is hidden makes no name ambiguous")
	assert.Equal(t, `Several submissions have the display name "Night Owl". Name one by its slug: `+twin+", cedar_v1.",
		s.Admin.RefusedWith("INVALID_INPUT", "submissionDeactivate", M{"submission": "Night Owl"}))
}

func TestADisplayNameNeverTakesTheTrafficOfAnAlias(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t)
	models.Add("production", 0)
	hidden := s.Admin.Finish("endpointCreate", M{"name": "hidden", "url": models.URL, "model": "alder", "private": true})
	chat := M{"submission": "production", "conversation": harness.Conversation("Hello.")}

	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "alder_v1"}, "")
	assert.Equal(t, "My strength is 1100", app.Chat("production", "Hello.").Get("text").String())
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": hidden}, "")
	app.RefusedWith("NOT_FOUND", "chat", chat)
	s.Admin.Mutate("aliasDelete", M{"name": "production"}, "")
	app.RefusedWith("NOT_FOUND", "chat", chat)
}
