//go:build bench

package reward_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/rating"
)

var (
	replyCount  = flag.Int("replies", 1000, "recorded replies that the loop's reward learns from")
	battleCount = flag.Int("battles", 150, "fresh battles of the loop")
)

// users like a reply by the log-odds that a sentiment classifier gives it, with logistic noise of scale 1 at each look.
type users struct {
	t         *testing.T
	app       *harness.Client
	sentiment func([]string) []float64
	random    *rand.Rand
}

// A user who is this pleased likes the reply. Any other asks again, three times at most, and then leaves.
const (
	pleased = 5
	tries   = 4
)

func (u users) pleasure(reply string) float64 {
	p := u.random.Float64()
	return u.sentiment([]string{reply})[0] + math.Log(p/(1-p))
}

// chat has users talk until they have had so many replies. Each is one of 50 voters, and says two of the texts.
func (u users) chat(slug string, texts []string, replies int) {
	likes := 0
	for left := replies; left > 0; {
		voter, c, input := fmt.Sprint("user-", u.random.IntN(50)), personas[u.random.IntN(len(personas))], M{}
		for turn, stays := 0, true; turn < 2 && stays && left > 0; turn++ {
			stays = false
			c = saying(c, prompt.User, texts[u.random.IntN(len(texts))])
			var id, text string
			for try := 0; try < tries && left > 0; try++ {
				left--
				input["submission"], input["voter"], input["record"], input["seed"], input["conversation"] = slug, voter, true, left, conversationInput(c)
				reply := u.app.Mutate("chat", input, "reply { id text }").Get("reply")
				id, text = reply.Get("id").String(), reply.Get("text").String()
				if u.pleasure(text) > pleased {
					u.app.Signal(voter, id, "LIKE")
					likes, stays = likes+1, true
					break
				}
				input = M{"retries": id}
			}
			c, input = saying(c, prompt.Bot, text), M{"follows": id}
		}
	}
	u.t.Logf("%d replies, of which %d were liked", replies, likes)
}

// battle has a new voter judge one battle blind, and returns the winner's slug.
func (u users) battle(number int, c prompt.Conversation) string {
	voter := fmt.Sprint("judge-", number)
	battle := u.app.Mutate("battleCreate", M{"voter": voter, "conversation": conversationInput(c)}, harness.BattleFields).Get("battle")
	outcome := "B"
	if u.pleasure(battle.Get("replyA").String()) > u.pleasure(battle.Get("replyB").String()) {
		outcome = "A"
	}
	voted := u.app.Vote(voter, battle, outcome)
	if number < 5 {
		u.t.Logf("%q\n  %s: %q\n  %s: %q", c.Messages[0].Text, voted.Get("submissionA.slug"), voted.Get("replyA"), voted.Get("submissionB.slug"), voted.Get("replyB"))
	}
	return voted.Get("submission" + outcome + ".slug").String()
}

// The battles open with messages that no recorded chat had. All of them count, also those after the test's verdict,
// since a share that stopped at a verdict would be too high.
func TestTheLoop(t *testing.T) {
	require.LessOrEqual(t, *replyCount, 1000)
	s, start := startServer(t, "--ab-test-share=1"), time.Now()
	u := users{t, s.Account("app", "FRONTEND"), startSentiment(t), rand.New(rand.NewPCG(1, 2))}
	var recorded, fresh []string
	for i, text := range messages(t) {
		if i%3 == 0 {
			fresh = append(fresh, text)
		} else {
			recorded = append(recorded, text)
		}
	}
	incumbent := s.Admin.Finish("submissionCreate", M{"modelRepo": realmodel.SmolLM2, "generationParams": M{"maxOutputTokens": 24}})
	// Single samples are what the reward will have to rank. The likeliest of eight differ less from retry to retry.
	sampler := s.Admin.Finish("submissionResubmit", M{"submission": incumbent, "generationParams": M{"bestOf": 1}})
	u.chat(sampler, recorded, *replyCount)
	s.Admin.Mutate("submissionDeactivate", M{"submission": sampler}, "")
	t.Logf("%s so far", time.Since(start).Round(time.Second))

	reward, _ := trainOnServer(t, s, M{"name": "taste"}, pause)
	t.Log(strings.Join(harness.Strings(reward.Get("notes")), " "))
	challenger := s.Admin.Finish("submissionResubmit", M{"submission": incumbent, "rewardRepo": reward.Get("slug").String()})
	id := s.Admin.Mutate("abTestCreate", M{"a": challenger, "b": incumbent}, "abTest { id }").Get("abTest.id").String()
	var tally rating.ShareTally
	for i := range *battleCount {
		text, won := fresh[i%len(fresh)], 0.0
		if u.battle(i, saying(personas[i/len(fresh)%len(personas)], prompt.User, text)) == challenger {
			won = 1
		}
		tally.Add(text, won)
		if (i+1)%50 == 0 {
			t.Logf("After %d battles and %s, the resubmit has won %s.", i+1, time.Since(start).Round(time.Second), preference.Percent(tally.Share()))
		}
	}
	test := s.Admin.Do(`query($id: ID!) { abTest(id: $id) { status verdict aWins bWins ties } }`, M{"id": id}).Get("abTest")
	t.Logf("The A/B test: %s", test.Raw)
	assert.GreaterOrEqual(t, tally.Share().Value, 0.65)
	assert.Equal(t, "A_BETTER", test.Get("verdict").String())
}
