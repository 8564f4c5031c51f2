//go:build browser

package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// plantedMarkup would make an element with the id "planted", if a page took it for markup.
const plantedMarkup = `<b id=planted>bold</b>`

// startContestants returns a server with the endpoints alder_v1 and birch_v1, of which the first is stronger.
func startContestants(t *testing.T, args ...string) (*harness.Server, *harness.Contestants) {
	t.Helper()
	s := harness.Start(t, append([]string{"--runtime=none", "--sweep-interval=200ms"}, args...)...)
	models := s.Contestants()
	models.Add("alder", 1100)
	models.Add("birch", 900)
	return s, models
}

func TestExperimentsAreStartedFollowedAndPromoted(t *testing.T) {
	t.Parallel()
	s, models := startContestants(t, "--ab-test-share=1")
	s.Args = append(s.Args, "--listen", strings.TrimPrefix(s.URL, "http://"))
	models.Script("alder", harness.ByTemperature(map[float64]float64{0.2: -9000, 0.6: 9000}))
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "alder_v1"}, "")
	app := s.Account("app", "FRONTEND")

	drive(t, s, "experiments.js", nil, cues{
		"vote four times": func() { app.Play(4) },
		"stop":            s.Kill,
		"start":           s.Start,
		"vote until it ends": func() {
			harness.Until(t, "the experiment has ended", func() bool {
				app.Play(1)
				return s.Admin.Do(`{ experiments(statusIn: [RUNNING]) { totalCount } }`, nil).Get("experiments.totalCount").Int() == 0
			})
		},
	})

	aliases := s.Admin.Do(`{ aliases { name submission { slug } } }`, nil)
	assert.JSONEq(t, `[["best", "alder_v3"], ["production", "alder_v3"]]`, aliases.Get("aliases.#.[name,submission.slug]").Raw)
}

func TestAComparisonIsJudgedBlindByKeyboardAndRead(t *testing.T) {
	t.Parallel()
	s, models := startContestants(t)
	models.Add("cedar", 700)
	for name, strength := range map[string]int{"alder": 3, "birch": 2, "cedar": 1} {
		models.Script(name, remotetest.Say(fmt.Sprintf("My strength is %d, and I write %s.", strength, plantedMarkup)))
	}

	drive(t, s, "comparisons.js", M{"markup": plantedMarkup}, cues{
		"the stronger has won each match": func() {
			listed := s.Admin.Do(`{ comparisons { edges { node { standings { wins ties losses } } } } }`, nil)
			assert.JSONEq(t, `[[8, 0, 0], [4, 0, 4], [0, 0, 8]]`, listed.Get("comparisons.edges.0.node.standings.#.[wins,ties,losses]").Raw)
		},
	})
}

func TestAWeakSegmentLeadsToItsLostBattles(t *testing.T) {
	t.Parallel()
	s, _ := startContestants(t)
	app := s.Account("app", "FRONTEND")
	play := func(voter, tag string, alderWins bool) {
		input := M{"voter": voter, "conversation": harness.Conversation("Hola " + plantedMarkup), "shareable": true, "tags": []string{tag}}
		battle := app.Mutate("battleCreate", input, "battle { id replyA }").Get("battle")
		outcome := "B"
		if alderFirst := harness.Strength(battle.Get("replyA").String()) > 1000; alderFirst == alderWins {
			outcome = "A"
		}
		app.Vote(voter, battle, outcome)
	}
	for i := range 11 {
		play(fmt.Sprint("es-", i), "lang:es", false)
	}
	for range 2 {
		play("en", "lang:en", true)
	}

	drive(t, s, "segments.js", M{"markup": plantedMarkup, "frontendKey": app.Key, "strangerKey": s.Developer("ada").Key}, nil)
}

func TestARewardIsTrainedAndReadBesideItsBaselines(t *testing.T) {
	t.Parallel()
	s, models := startContestants(t)
	dev, app := s.Developer("ada"), s.Account("app", "FRONTEND")
	const longer = "There is a great deal more to say about that."
	models.Script("alder", remotetest.Say(longer))
	for i := range 55 {
		voter := fmt.Sprint("voter-", i)
		battle, outcome := app.Battle(voter, fmt.Sprint("Question ", i)), "B"
		if battle.Get("replyA").String() == longer {
			outcome = "A"
		}
		app.Vote(voter, battle, outcome)
	}

	drive(t, s, "rewards.js", M{"developerKey": dev.Key, "pairs": harness.LongerPairs()}, cues{
		"it is scheduled": func() { assert.EqualValues(t, 24, s.Admin.Reward("crowd").Get("retrainEveryHours").Float()) },
	})
}
