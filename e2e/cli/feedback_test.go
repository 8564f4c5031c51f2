package cli_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAChatIsRecordedJudgedExportedAndErasedFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	models := s.Contestants()
	slug, cli := models.Add("baker", 1000), s.CLI(s.Account("app", "FRONTEND").Key)
	var count atomic.Int64
	models.Script("baker", func(r remotetest.Request) remotetest.Answer {
		return remotetest.Answer{Text: fmt.Sprintf("Reply %d to %d", count.Add(1), len(r.Messages))}
	})
	assert.Contains(t, cli.Fails("chat", slug, "Hi", "--voter=ann"), "need --record")
	assert.Contains(t, cli.Run("feedback", slug), "No recorded reply counts")

	said := cli.Reading("/like\n/retry\nBread?\n/retry\n/like\n/edit\n/edit Rye, still warm.\n/shrug\n").Run("chat", slug, "--record", "--voter=ann", "--tag=lang:en")
	assert.Equal(t, "Reply 1 to 1\nReply 2 to 1\nReply 3 to 3\n", said)
	assert.Equal(t, "Rye, still warm.", cli.JSON("feedback", "list").Get("0.conversation.messages.1.text").String())
	bobs := cli.JSON("chat", slug, "Hi", "--record", "--voter=bob").Get("id").String()
	assert.Equal(t, "Feedback on "+bobs+": disliked.\n", cli.Run("feedback", "give", bobs, "dislike", "--voter=bob"))
	assert.Contains(t, cli.Fails("feedback", "give", bobs, "like", "--voter=ann"), "has no recorded reply")

	assert.Regexp(t, `none +Reply 3 to 3\n.* liked, edited, answered +Reply 2 to 1\n.* retried +Reply 1 to 1\n$`, cli.Run("feedback", "list", "--voter=ann"))
	assert.Regexp(t, `\n4 +2 +25% \(\d+ to \d+\).*\(all\)\n3 +1 +33% .*lang:en\n`, cli.Run("feedback", slug))
	assert.Regexp(t, `Feedback +on 4 replies to 2 voters\n +liked 25% `, cli.Run("show", slug))
	assert.Equal(t, "Reply 2 to 1", gjson.Get(cli.Run("export", "--pairs", "--conversational", "--signal=retry"), "chosen.0.content").String())
	assert.Equal(t, " Rye, still warm.", gjson.Get(cli.Run("export", "--edits"), "completion").String())

	assert.Equal(t, "Erased the text of 0 battles and 3 recorded replies.\n", cli.Run("voters", "erase", "ann"))
	assert.Empty(t, cli.Run("export", "--pairs"))
}
