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

const (
	alder     = "alder_v1"
	allRates  = "numReplies numVoters likes { value } dislikes { value } edits { value } retries { value } continuations { value }"
	rateOrder = "[numReplies,numVoters,likes.value,dislikes.value,edits.value,retries.value,continuations.value]"
)

// startChats returns an arena in which alder numbers its replies, and repeats the last message in each.
func startChats(t *testing.T, args ...string) (*harness.Server, *harness.Contestants, *harness.Client) {
	t.Helper()
	s, models, app := startArena(t, args...)
	var count atomic.Int64
	models.Script("alder", func(r remotetest.Request) remotetest.Answer {
		return remotetest.Answer{Text: fmt.Sprintf("*%d* %s", count.Add(1), r.Last())}
	})
	return s, models, app
}

func ratesOf(c *harness.Client, slug string) string {
	return c.Submission(slug, "feedback { "+allRates+" }").Get("feedback." + rateOrder).Raw
}

func recorded(c *harness.Client, id, selection string) gjson.Result {
	return c.Do(`query($id: ID!) { recordedReply(id: $id) { `+selection+` } }`, M{"id": id}).Get("recordedReply")
}

func exported(t *testing.T, c *harness.Client, query string) gjson.Result {
	t.Helper()
	answer := c.Fetch(http.MethodGet, "/battles/export?"+query, "")
	require.Equal(t, http.StatusOK, answer.Status, answer.Body)
	return gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(answer.Body), "\n", ",") + "]")
}

func TestAChatIsRecordedJudgedAndExported(t *testing.T) {
	t.Parallel()
	s, _, app := startChats(t)
	hi := harness.Conversation("Hi")
	unrecorded := app.Mutate("chat", M{"submission": alder, "conversation": hi, "voter": "ann", "tags": []string{"a"}}, "reply { id }")
	assert.Equal(t, "null", unrecorded.Get("reply.id").Raw)
	assert.Equal(t, "[0,0,0,0,0,0,0]", ratesOf(app, alder))
	app.RefusedWith("NOT_FOUND", "voterVoid", M{"voter": "ann"})

	first := app.Record(alder, "ann", hi, M{"tags": []string{"Lang: ES"}})
	events := app.Token("ann").Subscribe(`subscription($input: ChatInput!) { chatStream(input: $input) { reply { id } } }`,
		M{"input": M{"submission": alder, "conversation": hi, "record": true, "retries": first}}).All()
	second := events[len(events)-1].Get("reply.id").String()
	third := app.Record(alder, "ann", harness.Conversation("And\x00 then?"), M{"follows": second})
	fourth := app.Record(alder, "bob", hi, nil)
	for _, signal := range []string{"DISLIKE", "LIKE", "LIKE"} {
		app.Signal("ann", second, signal)
	}
	app.Signal("bob", fourth, "DISLIKE")
	app.Edit("ann", third, "A draft.")
	app.Edit("ann", third, " \"The end\x00.\"\n")
	app.Edit("bob", fourth, "Never mind.")
	app.Edit("bob", fourth, "*5* Hi")

	assert.JSONEq(t, `{"text": "*2* Hi", "voter": "ann", "tags": ["depth:1", "lang:es"], "retried": true, "submission": {"slug": "alder_v1"}}`,
		recorded(app, first, "text voter tags retried submission { slug }").Raw)
	assert.Equal(t, []string{first, second, "And\x00 then?", "\"The end\x00.\""},
		harness.Strings(recorded(app, third, "chat follows edit conversation { messages { text } }").Get("[chat,follows,conversation.messages.0.text,edit]")))
	assert.Equal(t, "[4,2,0.25,0.25,0.25,0.25,0.25]", ratesOf(s.Client(""), alder))
	assert.Equal(t, `[["lang:es",1,1],["depth:1",4,0.25]]`,
		app.Submission(alder, "feedbackSegments { tag rates { numReplies retries { value } } }").Get("feedbackSegments.#.[tag,rates.numReplies,rates.retries.value]").Raw)

	app.Vote("cy", app.Battle("cy", "Who?"), "A")
	pairs := exported(t, app, "shape=pairs")
	assert.Equal(t, `["RETRY","EDIT","VOTE"]`, pairs.Get("#.signal").Raw)
	assert.Equal(t, []string{"User: Hi\nBot:", " *3* Hi", " *2* Hi", alder, alder, first},
		harness.Strings(pairs.Get("0.[prompt,chosen,rejected,chosen_model,rejected_model,chat_id]")))
	assert.Equal(t, pairs.Raw, exported(t, s.Admin, "shape=pairs").Raw)
	assert.Empty(t, exported(t, s.Account("other", "FRONTEND"), "shape=pairs").Array())
	assert.Equal(t, `["RETRY","VOTE"]`, exported(t, app, "shape=pairs&signal=vote,retry").Get("#.signal").Raw)
	assert.JSONEq(t, `[[{"role": "assistant", "content": "\"The end\u0000.\""}]]`, exported(t, app, "shape=edits&form=conversational").Get("#.completion").Raw)
	assert.Regexp(t, `^\["vtr_\w+"\]$`, exported(t, app, "shape=edits&voters=true").Get("#.voter").Raw)

	app.Mutate("voterVoid", M{"voter": "ann"}, "")
	app.Mutate("voterVoid", M{"voter": "cy"}, "")
	assert.Equal(t, "[1,1,0,1,0,0,0]", ratesOf(app, alder))
	assert.Empty(t, exported(t, s.Admin, "shape=pairs&unrated=true").Array())
	app.Mutate("voterRestore", M{"voter": "ann"}, "")
	assert.Equal(t, `["RETRY","EDIT"]`, exported(t, app, "shape=pairs").Get("#.signal").Raw)
}

func TestBadFeedbackIsRefusedAtItsFieldAndStoresNothing(t *testing.T) {
	t.Parallel()
	_, models, app := startChats(t, "--max-conversation=2KiB")
	hi := harness.Conversation("Hi")
	anns := app.Record(alder, "ann", hi, nil)
	refusal := func(name string, input M) string { return app.Refused(name, input)[0].Get("[code,field]").Raw }

	for want, input := range map[string]M{
		`["NOT_FOUND","reply"]`:      {"voter": "bob", "signal": "LIKE"},
		`["INVALID_INPUT","voter"]`:  {"signal": "LIKE"},
		`["INVALID_INPUT","signal"]`: {"voter": "ann", "shareable": true},
		`["INVALID_INPUT","text"]`:   {"voter": "ann", "signal": "EDIT", "text": " \n"},
		`["LIMIT_EXCEEDED","text"]`:  {"voter": "ann", "signal": "EDIT", "text": strings.Repeat("a", 2049)},
	} {
		input["reply"] = anns
		assert.Equal(t, want, refusal("replyFeedback", input))
	}
	app.RefusedWith("INVALID_INPUT", "replyFeedback", M{"reply": anns, "voter": "ann", "signal": "LIKE", "text": "A comment."})
	app.RefusedWith("INVALID_INPUT", "replyFeedback", M{"reply": "rpl_\x00", "voter": "ann", "signal": "LIKE"})

	models.Script("alder", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{FinishReason: "content_filter"} })
	for want, input := range map[string]M{
		`["INVALID_INPUT","voter"]`:   {},
		`["NOT_FOUND","retries"]`:     {"voter": "bob", "retries": anns},
		`["NOT_FOUND","follows"]`:     {"voter": "ann", "follows": "rpl_none"},
		`["INVALID_INPUT","follows"]`: {"voter": "ann", "follows": anns, "retries": anns},
		`["INVALID_INPUT","tags.0"]`:  {"voter": "ann", "tags": []string{""}},
	} {
		input["submission"], input["conversation"], input["record"] = alder, hi, true
		assert.Equal(t, want, refusal("chat", input))
	}
	app.RefusedWith("FILTERED_REPLY", "chat", M{"submission": alder, "conversation": hi, "record": true, "voter": "ann", "retries": anns})
	assert.Equal(t, "[1,1,0,0,0,0,0]", ratesOf(app, alder))
}

func TestAnOwnerReadsOnlyWhatIsSharedAndCannotRaiseTheirOwnRates(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddModel("acme/tiny", modeltest.Options{})
	owner, app := s.Developer("owner"), s.Account("app", "FRONTEND")
	slug := owner.Finish("submissionCreate", M{"modelRepo": "acme/tiny", "private": true, "generationParams": harness.Quick()})
	owner.Signal("", owner.Record(slug, "", harness.Conversation("mine"), nil), "LIKE")
	assert.Equal(t, "[1,1,1,0,0,0,0]", ratesOf(owner, slug))
	owner.Mutate("submissionPublish", M{"submission": slug}, "")
	assert.Equal(t, "[0,0,0,0,0,0,0]", ratesOf(owner, slug))

	app.Edit("ann", app.Record(slug, "ann", harness.Conversation("secret"), M{"tags": []string{"secret"}}), "A secret edit.")
	shared := app.Record(slug, "ann", harness.Conversation("shared"), M{"tags": []string{"shared"}, "shareable": true})
	app.Edit("ann", shared, "A shared edit.")
	seen := func() string {
		data := owner.Do(`query($slug: String!) {
			recordedReplies(submission: $slug) { edges { node { voter edit } } }
			submission(slug: $slug) { feedbackSegments { tag rates { numReplies } } }
		}`, M{"slug": slug})
		return data.Get("[recordedReplies.edges.#.node.[voter,edit],submission.feedbackSegments.#.[tag,rates.numReplies]]").Raw + exported(t, owner, "shape=edits").Get("#.completion").Raw
	}
	assert.Equal(t, `[[[null,"A shared edit."],["",null]],[["depth:1",2],["shared",1]]][" A shared edit."]`, seen())

	app.Mutate("voterVoid", M{"voter": "ann"}, "")
	assert.Equal(t, `[[["",null]],[]][]`, seen())
	assert.Equal(t, "null", recorded(owner, shared, "id").Raw)
	app.Mutate("voterRestore", M{"voter": "ann"}, "")
	for _, shareable := range []bool{false, true} {
		app.Mutate("replyFeedback", M{"reply": shared, "voter": "ann", "signal": "LIKE", "shareable": shareable}, "")
		assert.Equal(t, `[[["",null]],[["depth:1",2]]][]`, seen())
	}
}

func TestOpenAIClientsRecordWithStoreAndGiveFeedback(t *testing.T) {
	t.Parallel()
	s, _, app := startChats(t)
	post := func(c *harness.Client, path string, body M) harness.Answer {
		encoded, err := json.Marshal(body)
		require.NoError(t, err)
		return c.Fetch(http.MethodPost, "/v1/chat/completions"+path, string(encoded))
	}
	complete := func(c *harness.Client, body M, messages ...string) harness.Answer {
		var turns []M
		for i, text := range messages {
			turns = append(turns, M{"role": []string{"user", "assistant"}[i%2], "content": text})
		}
		body["model"], body["messages"] = alder, turns
		return post(c, "", body)
	}

	assert.Contains(t, complete(app, M{"user": "17", "metadata": M{"retries": "x"}}, "Hi").Get("id").String(), "chatcmpl-")
	nameless := complete(app, M{"store": true}, "Hi")
	assert.Contains(t, nameless.Get("id").String(), "chatcmpl-")
	assert.Contains(t, nameless.Header.Get("Tiltyard-Not-Recorded"), "user")
	assert.Equal(t, "[0,0,0,0,0,0,0]", ratesOf(app, alder))

	first := complete(app, M{"store": true, "user": 17, "metadata": M{"tags": "lang:es, character:rosa", "shareable": "true"}}, "Hi").Get("id").String()
	assert.JSONEq(t, `{"voter": "17", "tags": ["character:rosa", "depth:1", "lang:es"], "shareable": true}`, recorded(app, first, "voter tags shareable").Raw)
	stream := complete(app, M{"store": true, "stream": true, "safety_identifier": "17", "metadata": M{"retries": first}}, "Hi")
	second := gjson.Get(strings.TrimPrefix(stream.Body, "data: "), "id").String()
	complete(app, M{"store": true, "user": "17"}, "Hi", "*4* Hi", "More")
	assert.JSONEq(t, `{"retries": "`+first+`", "continued": true}`, recorded(app, second, "retries continued").Raw)

	assert.True(t, post(app, "/"+second+"/feedback", M{"user": "17", "signal": "like"}).Get("liked").Bool())
	assert.True(t, post(app, "/"+second+"/feedback", M{"user": "17", "signal": "edit", "text": "Hello."}).Get("edited").Bool())
	assert.Equal(t, `["RETRY","EDIT"]`, exported(t, app, "shape=pairs").Get("#.signal").Raw)
	for want, answer := range map[string]harness.Answer{
		"400 signal":           post(app, "/"+second+"/feedback", M{"user": "17", "signal": "love"}),
		"400 user":             post(app, "/"+second+"/feedback", M{"signal": "like"}),
		"404 reply":            post(app, "/"+second+"/feedback", M{"user": "18", "signal": "like"}),
		"404 metadata.retries": complete(app, M{"store": true, "stream": true, "user": "18", "metadata": M{"retries": first}}, "Hi"),
	} {
		assert.Equal(t, want, fmt.Sprint(answer.Status, " ", answer.Get("error.param")))
	}

	dev := s.Developer("dev")
	own := complete(dev, M{"store": true, "user": "whoever"}, "Hi").Get("id").String()
	assert.JSONEq(t, `{"voter": ""}`, recorded(dev, own, "voter").Raw)
}
