package arena_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// filesWith returns the files of a SQLite database that hold the text anywhere, in use or not.
func filesWith(t *testing.T, s *harness.Server, text string) (names []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(s.Data, "tiltyard.db*"))
	require.NoError(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		if bytes.Contains(data, []byte(text)) {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}

func TestAfterAnErasureNothingOfTheVotersTextIsLeft(t *testing.T) {
	t.Parallel()
	s, _, app := startChats(t)
	const marked, other = "zanzibar", "timbuktu"
	replies := map[string]string{}
	// Their rows share pages, and some texts need pages of their own.
	for i := range 12 {
		for _, word := range []string{marked, other} {
			voter, talk := word+"@example.invalid", harness.Conversation(strings.Repeat(word+" ", 1+i*i*10))
			talk["memory"], talk["userName"] = "Knows "+word, word
			replies[word] = app.Record(alder, voter, talk, M{"tags": []string{word}, "shareable": true})
			app.Edit(voter, app.Record(alder, voter, talk, M{"retries": replies[word]}), "An edit on "+word)
			app.Signal(voter, replies[word], "DISLIKE")
		}
	}
	voter := marked + "@example.invalid"
	app.Vote(voter, app.Mutate("battleCreate", M{"voter": voter, "conversation": harness.Conversation(marked), "tags": []string{marked}, "shareable": true}, "battle { id }").Get("battle"), "A")
	require.Len(t, exported(t, s.Admin, "shape=pairs").Array(), 49)
	rates := ratesOf(app, alder)

	assert.Equal(t, "[1,24]", app.Mutate("voterErase", M{"voter": voter}, "battles replies").Get("[battles,replies]").Raw)

	if _, err := os.Stat(filepath.Join(s.Data, "tiltyard.db")); err == nil {
		assert.Empty(t, filesWith(t, s, marked))
		assert.NotEmpty(t, filesWith(t, s, other))
	}
	left := exported(t, s.Admin, "shape=pairs&unrated=true")
	assert.Len(t, left.Array(), 24)
	everything := s.Admin.Do(`{ recordedReplies(first: 100) { edges { node { voter tags text edit conversation { userName memory messages { text } } } } } }`, nil)
	assert.NotContains(t, left.Raw+everything.Raw+s.Log(), marked)
	assert.Equal(t, "null", recorded(app, replies[marked], "id").Raw)
	assert.Equal(t, rates, ratesOf(app, alder), "the counts stay, as those of votes do")
	app.RefusedWith("NOT_FOUND", "replyFeedback", M{"reply": replies[marked], "voter": voter, "signal": "EDIT", "text": marked})
}

func TestAReplyThatIsBeingWrittenDuringItsVotersErasureIsNotStored(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t)
	asked, erased, answered := make(chan struct{}), make(chan struct{}), make(chan gjson.Result, 1)
	models.Script("alder", func(remotetest.Request) remotetest.Answer {
		close(asked)
		<-erased
		return remotetest.Answer{Text: "Too late."}
	})
	go func() {
		response, _ := app.Post(harness.Mutation("chat", ""), M{"input": M{"submission": alder, "conversation": harness.Conversation("Hi"), "record": true, "voter": "ann"}})
		answered <- response
	}()

	harness.Receive(t, asked)
	app.Mutate("voterErase", M{"voter": "ann"}, "")
	close(erased)

	assert.Equal(t, "CONFLICT", harness.Receive(t, answered).Get("data.result.userErrors.0.code").String())
	assert.Empty(t, s.Admin.Do(`{ recordedReplies { edges { cursor } } }`, nil).Get("recordedReplies.edges").Array())
}

func TestTheTextOfARecordedChatExpiresAndItsCountsStay(t *testing.T) {
	t.Parallel()
	s, _, app := startChats(t)
	first := app.Record(alder, "ann", harness.Conversation("Hi"), nil)
	second := app.Record(alder, "ann", harness.Conversation("Hi"), M{"retries": first})
	app.Edit("ann", second, "Hello.")
	require.Len(t, exported(t, app, "shape=pairs").Array(), 2)

	s.Stop()
	s.Args = append(s.Args, "--keep-text=1ms", "--vote-within=1ms")
	s.Start()
	harness.Until(t, "the text is gone", func() bool {
		return recorded(app, second, "text edit conversation { memory }").Get("@values").Raw == "[null,null,null]"
	})

	assert.Empty(t, exported(t, app, "shape=pairs").Array())
	app.RefusedWith("EXPIRED", "replyFeedback", M{"reply": first, "voter": "ann", "signal": "EDIT", "text": "Late."})
	app.Signal("ann", second, "LIKE")
	assert.Equal(t, "[2,1,0.5,0,0.5,0.5,0]", ratesOf(app, alder))
}
