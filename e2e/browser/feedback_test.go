//go:build browser

package browser_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestTheChatPageReportsWhatItsUserDoes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	models, app, count := s.Contestants(), s.Account("app", "FRONTEND"), 0
	slug := models.Add("felix", 1000)
	models.Script("felix", func(remotetest.Request) remotetest.Answer {
		count++
		return remotetest.Answer{Text: fmt.Sprint("Meow ", count)}
	})
	stored := func(want string) func() {
		return func() {
			replies := app.Do(`{ recordedReplies { edges { node { text edit liked disliked retried continued } } } }`, nil)
			assert.JSONEq(t, want, replies.Get("recordedReplies.edges.#.node.@values").Raw)
		}
	}

	drive(t, s, "feedback.js", M{"key": app.Key, "slug": slug}, cues{
		"three replies are stored": stored(`[
			["Meow 3", null, false, false, false, false],
			["Meow 2", "<b>Purr</b>", true, false, false, true],
			["Meow 1", null, false, true, true, false]
		]`),
		"erase":               func() { app.Mutate("voterErase", M{"voter": "console"}, "") },
		"one reply is stored": stored(`[["Meow 4", null, false, false, false, false]]`),
	})
}
