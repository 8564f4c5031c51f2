package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestChatKeepsTheConversation(t *testing.T) {
	t.Parallel()
	_, cli := setup(t)
	cli.Run("submit", repo, "--best-of=1", "--max-output-tokens=6")

	turns := strings.Split(cli.Reading("\ufeffone\r\n\r\ntwo").Run("chat", slug, "--json", "--bot-name=Rosa", "--seed=1"), "\n")
	require.Len(t, turns, 3)
	first := gjson.Get(turns[0], "text").String()
	assert.Contains(t, gjson.Get(turns[1], "modelInput").String(), "User: one\nRosa: "+first+"\nUser: two\nRosa:")
	file := save(t, cli, "talk.yaml", "bot_name: Rosa\nmessages:\n- {sender: user, text: one}")
	assert.Equal(t, first+"\n", cli.Run("chat", slug, "--conversation", file, "--seed=1"))
	assert.Regexp(t, `Score +Candidate\n-\d`, cli.Run("chat", slug, "hello", "--candidates"))

	s := onTerminal(t, cli, "chat", slug, "--bot-name=Rosa", "--seed=1")
	s.await("User: ")
	s.press("one\n")
	s.await("Rosa: " + first + "\nUser: ")
	s.press(ctrlD)
	s.end(0)
}

func TestTheLeaderboardImportsAndExports(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	cli, contestants := s.CLI(harness.AdminKey), s.Contestants()
	rows := func(n int) {
		t.Helper()
		harness.Until(t, "the board is fitted", func() bool { return len(cli.JSON("leaderboard", "--limit=0").Array()) == n })
	}
	assert.Equal(t, "[]", cli.JSON("leaderboard").Get("@ugly").Raw)
	strong, weak := contestants.Add("strong", 3000), contestants.Add("weak", 0)
	s.Admin.Play(8)
	rows(2)
	assert.Regexp(t, `\n1.* 8 +8 +100% +`+strong+` \(strong\)\n2.*\n\* Provisional: num_battles<200\n$`, cli.Run("leaderboard"))
	assert.Contains(t, cli.Run("compare", weak, strong, "--record"), weak+" (weak) won 0, "+strong+" (strong) won 8")

	s.Admin.Vote("v", s.Admin.Battle("v", "hello"), "A")
	assert.Contains(t, gjson.Get(cli.Run("export", "--pairs"), "chosen").String(), "My strength")
	cli.Run("export", "-o", "battles.csv")
	assert.Len(t, cli.JSON("rate", "battles.csv").Get("models").Array(), 2)
	assert.Contains(t, cli.Fails("export", "-o", "battles.csv", "--since", "yesterday"), "since")
	kept, err := os.ReadFile(filepath.Join(cli.Dir, "battles.csv"))
	require.NoError(t, err)
	assert.Contains(t, string(kept), "model_a,model_b")

	log := "model_a,model_b,winner\n"
	for i := range 70 {
		log += fmt.Sprintf("m%d,m%d,tie\n", i, i+1)
	}
	imported := cli.JSON("import", save(t, cli, "log.csv", log))
	assert.JSONEq(t, `["log.csv", 70, 71]`, imported.Get("[name,battles,models]").Raw)
	assert.Contains(t, cli.Reading(log).Run("import", "-"), "imported before")
	assert.Contains(t, cli.Fails("import", save(t, cli, "bad.csv", log+"a,b,maybe\n")), "72")
	rows(73)
	stdout, stderr, _ := cli.Try("leaderboard")
	assert.Contains(t, stdout, "No battles connect the groups")
	assert.Contains(t, stderr, "There are more")
	cli.Run("import", "--undo", imported.Get("id").String())
	rows(2)
}

func TestTheOwnerJudgesAComparisonInTwoSittings(t *testing.T) {
	t.Parallel()
	_, cli := setup(t)
	cli.Run(quick("submit", repo)...)
	cli.Run("resubmit", slug, "--temperature=2", "--max-output-tokens=9")
	file := save(t, cli, "talks.jsonl", strings.Repeat(`{"messages": [{"role": "user", "content": "Any news?"}]}`+"\n", 3))

	output := cli.Reading("a\n").Run("compare", slug, "acme-tiny_v2", "--conversations", file)
	assert.Contains(t, output, "User: Any news?")
	assert.Contains(t, output, "Judged by dev: 1 of 3 matches")
	id := regexp.MustCompile("`tiltyard compare (\\S+)`").FindStringSubmatch(output)[1]
	assert.Contains(t, cli.Reading("x\nb\n").Fails("compare", id), `"x" is no vote`)
	assert.JSONEq(t, `[3, [1, 1]]`, cli.Reading("B\ntie\n").JSON("compare", id).Get("[numJudged,standings.#.ties]").Raw)
	assert.Equal(t, 3, strings.Count(cli.Run("export", "--comparison", id), "\n"))
}

func TestNoReplyOrNameDrivesTheTerminal(t *testing.T) {
	t.Parallel()
	const nasty = "x\x1b]0;title\a\x1b[2J\u009b1m\u202e\rmark"
	s := harness.Start(t)
	cli, contestants := s.CLI(harness.AdminKey), s.Contestants()
	a, b := contestants.Add("a", 0), contestants.Add("b", 0)
	contestants.Script("a", remotetest.Say(nasty))
	s.Admin.Vote("v", s.Admin.Battle("v", nasty), "A")
	cli.Run("import", save(t, cli, "log.csv", "model_a,model_b,winner\n\"x\u202emark\",y,tie\n"))
	harness.Until(t, "the board has the import", func() bool { return len(cli.JSON("leaderboard").Array()) == 4 })

	check := func(output string) {
		t.Helper()
		assert.Contains(t, output, "mark")
		for _, control := range []string{"\x1b]", "\x1b[2J", "\a", "\u009b", "\u202e", "\rmark"} {
			assert.NotContains(t, output, control)
		}
	}
	for _, args := range [][]string{{"chat", a, "hi", "--candidates"}, {"chat", a, "hi", "--json"}, {"leaderboard"}, {"leaderboard", "--json"}, {"export"}, {"export", "--format=csv"}} {
		check(onTerminal(t, cli, args...).end(0))
	}
	check(cli.Run("compare", a, b, "--count=1", "--judge=owner"))
	check(cli.Fails("submit", nasty+".yaml"))
	assert.Contains(t, gjson.Get(cli.Run("chat", a, "hi", "--json"), "text").String(), "\x1b[2J\u009b1m\u202e")
}
