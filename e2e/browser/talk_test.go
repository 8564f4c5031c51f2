//go:build browser

package browser_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// longText is higher than a phone's screen.
var longText = strings.Repeat("The lamp turns, and the sea goes on beneath it. ", 20)

func TestOnlyTheVotesThatWereMeantAreCast(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--visitors", "--max-open-battles=1")
	cat := enter(t, s, "felix", "Felix", remotetest.Say("*purrs* "+longText))
	enter(t, s, "rover", "Rover", remotetest.Say("*barks* "+longText))

	drive(t, s, "ballot.js", M{"key": s.Developer("ada").Key}, cues{
		"three votes are stored": func() {
			assert.JSONEq(t, `{"numBattles": 3, "numTies": 2}`, s.Admin.Submission(cat, "numBattles numTies").Raw)
		},
		"deactivate one": func() { s.Admin.Mutate("submissionDeactivate", M{"submission": cat}, "") },
	})
}

func TestARefusedMessageOrKeyCostsNoConversation(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--max-conversation=2KiB")
	enter(t, s, "felix", "Felix", remotetest.Say("Meow."))
	enter(t, s, "rover", "Rover", remotetest.Say("Woof."))

	drive(t, s, "refusals.js", M{"key": s.Developer("ada").Key}, nil)
}

func TestAReplyIsSetFollowedStoppedAndReplaced(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	var count atomic.Int32
	model := remotetest.New(t, func(remotetest.Request) remotetest.Answer {
		return remotetest.Answer{Text: fmt.Sprintf("مرحبا بك!\n\n*nods* Bring:\n- `rope`\n- oil\n```\nlamp --on\n```\n%s\n\nReply %d. Good night.", longText, count.Add(1))}
	})
	slug := s.Admin.Finish("endpointCreate", M{"name": "felix", "url": model.URL, "model": remotetest.Model, "generationParams": M{"maxOutputTokens": 500}})
	count.Store(0)

	drive(t, s, "replies.js", M{"slug": slug, "key": s.Developer("ada").Key}, nil)
}
