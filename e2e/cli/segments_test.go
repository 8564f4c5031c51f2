package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAnAliasIsMovedAndRolledBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--max-page=2")
	cli, contestants := s.CLI(harness.AdminKey), s.Contestants()
	contestants.Add("old", 1000)
	contestants.Add("new", 1000)

	assert.Contains(t, cli.Run("alias"), "There is no alias")
	cli.Run("alias", "set", "production", "old_v1")
	assert.Regexp(t, `production +new_v1 \(new\)\n`, cli.Run("alias", "set", "production", "new", "--note", "It won"))
	assert.Contains(t, cli.Fails("alias", "rollback", "production", "--from", "old_v1"), "does not point at old_v1")
	assert.Equal(t, "old_v1", cli.JSON("alias", "rollback", "production").Get("submission.slug").String())
	assert.Equal(t, `[["production","old_v1"]]`, cli.JSON("alias").Get("#.[name,submission.slug]").Raw)
	assert.Contains(t, cli.Run("alias", "delete", "production"), "brings it back")
	assert.Regexp(t, `DELETE +admin +old_v1 \(old\) +- +-\n.*ROLLBACK.*\n.*SET +admin +old_v1 \(old\) +new_v1 \(new\) +It won\n.*SET +admin +- +old_v1`,
		cli.Run("alias", "history", "production"))
	assert.Contains(t, s.CLI(s.Developer("dev").Key).Fails("alias", "set", "mine", "new_v1"), "may not do this")
	assert.Contains(t, cli.Run("list"), "new_v1 (new)")
}

func TestTheCommandsShowWhyAModelLoses(t *testing.T) {
	t.Parallel()
	judge := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		_, replyB, _ := strings.Cut(r.Last(), `"replyB"`)
		if strings.Contains(replyB, "Fluent") {
			return remotetest.Answer{Text: `{"winner": "B"}`}
		}
		return remotetest.Answer{Text: `{"winner": "A"}`}
	})
	s := harness.Start(t, "--runtime=none", "--judge-url", judge.URL, "--judge-model=referee")
	cli, contestants, app := s.CLI(harness.AdminKey), s.Contestants(), s.Account("app", "FRONTEND")
	for name, greeting := range map[string]string{"english": "Hello", "spanish": "Hola"} {
		contestants.Add(name, 1000)
		contestants.Script(name, func(r remotetest.Request) remotetest.Answer {
			if strings.Contains(r.Last(), greeting) {
				return remotetest.Say("Fluent.")(r)
			}
			return remotetest.Say("Lost.")(r)
		})
	}
	var file strings.Builder
	for i := range 9 {
		voter, greeting, lang := fmt.Sprint("voter-", i), "Hello", "en"
		if i >= 6 {
			greeting, lang = "Hola", "es"
		}
		input := harness.M{"voter": voter, "conversation": harness.Conversation(greeting), "tags": []string{"lang:" + lang, "place:a, b"}}
		battle, outcome := app.Mutate("battleCreate", input, harness.BattleFields).Get("battle"), "B"
		if battle.Get("replyA").String() == "Fluent." {
			outcome = "A"
		}
		app.Vote(voter, battle, outcome)
		fmt.Fprintf(&file, `{"category": "Lang %s\u001b", "messages": [{"sender": "USER", "text": "%s %d"}]}`+"\n", lang, greeting, i)
	}

	assert.Regexp(t, `english_v1 \(english\): 9 rated battles, and a win ratio of 66.7%.\nWon .*\n0.0% +0.0% to 56.\d% +3 +3 +lang:es\n`, cli.Run("segments", "english"))
	assert.Equal(t, `["lang:en"]`, cli.JSON("segments", "english", "--prefix=lang", "--min-battles=4").Get("#.tag").Raw)
	assert.Contains(t, s.CLI("").Fails("segments", "english"), "needs a key")
	assert.Regexp(t, `\n1.* 3 +3 +100% +spanish_v1`, cli.Run("leaderboard", "--tag", "lang:es"))

	ofApp := s.CLI(app.Key)
	assert.Contains(t, cli.Run("battles"), "No shareable battle")
	assert.Contains(t, ofApp.Fails("battles"), "--opened")
	lost := ofApp.Run("battles", "english", "--opened", "--outcome=lost", "--opponent=spanish", "--tag", "place:a, b")
	assert.Equal(t, 3, strings.Count(lost, "depth:1, lang:es, place:a, b\n  User: Hola\n"), lost)
	assert.Regexp(t, `A, spanish_v1 \(spanish\), beat B, english_v1|A, english_v1 \(english\), lost to B, spanish_v1`, lost)
	assert.Len(t, ofApp.JSON("battles", "--opened", "--limit=4").Array(), 4)

	require.NoError(t, os.WriteFile(filepath.Join(cli.Dir, "mine.jsonl"), []byte(file.String()), 0o600))
	compared := cli.Run("compare", "english", "spanish", "--conversations", "mine.jsonl")
	assert.Regexp(t, `6 +3 +0 +english_v1 \(english\)\n`, compared)
	assert.Regexp(t, `english_v1 +0.0% \(0.0% to 56.\d%\) of 3 matches in lang es\n +100% \(6[\d.]+% to 100%\) of 6 matches in lang en\n`, compared)
}
