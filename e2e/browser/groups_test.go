//go:build browser

package browser_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestTheBoardKeepsGroupsApartAndBearsVotesAndAnOutage(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--board-interval=50ms", "--min-battles=4")
	s.Args = append(s.Args, "--listen", strings.TrimPrefix(s.URL, "http://"))
	// Felix and Rover come to 6 and 5 battles, and the third to one.
	enter(t, s, "felix", "Felix", remotetest.Say("Meow."))
	third := enter(t, s, "third", "Third", remotetest.Say("Tweet."))
	vote(s, "A")
	s.Admin.Mutate("submissionDeactivate", M{"submission": third}, "")
	enter(t, s, "rover", "Rover", remotetest.Say("Woof."))
	for range 5 {
		vote(s, "TIE")
	}
	log := "model_a,model_b,winner\n" + strings.Repeat("GPT-4,LLaMA-2,model_a\n", 30) + "LLaMA-2,LLaMA-3,tie\nnorth,south,tie\n"

	drive(t, s, "groups.js", nil, cues{
		"vote": func() { vote(s, "TIE") },
		"import": func() {
			require.Equal(t, http.StatusCreated, s.Admin.Fetch(http.MethodPost, "/battles/import?name=log.csv", log).Status)
		},
		"stop":  s.Kill,
		"start": s.Start,
	})
}
