package harness

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// Contestants is a stand-in server whose models have known strengths. Each reply states its strength,
// so that a simulated voter can judge it blind.
type Contestants struct {
	server *Server
	URL    string

	mu      sync.Mutex
	scripts map[string]func(remotetest.Request) remotetest.Answer
}

// Contestants starts a stand-in that has no model yet.
func (s *Server) Contestants() *Contestants {
	c := &Contestants{server: s, scripts: map[string]func(remotetest.Request) remotetest.Answer{}}
	c.URL = remotetest.New(s.t, func(r remotetest.Request) remotetest.Answer {
		c.mu.Lock()
		script := c.scripts[r.Model]
		c.mu.Unlock()
		return script(r)
	}).URL
	return c
}

// Script sets how the model of that name answers from now on.
func (c *Contestants) Script(name string, script func(remotetest.Request) remotetest.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scripts[name] = script
}

// Saying is the script of a model of that strength.
func Saying(strength float64) func(remotetest.Request) remotetest.Answer {
	return remotetest.Say(fmt.Sprintf("My strength is %g", strength))
}

// Add deploys an endpoint of the admin's with that strength, and returns its slug.
func (c *Contestants) Add(name string, strength float64) string {
	c.server.t.Helper()
	c.Script(name, Saying(strength))
	return c.server.Admin.Finish("endpointCreate", M{"name": name, "url": c.URL, "model": name})
}

// Strength reads a reply of Contestants. Any other has the strength 1000.
func Strength(reply string) float64 {
	strength := rating.Center
	_, _ = fmt.Sscanf(reply, "My strength is %g", &strength)
	return strength
}

// Prefer votes as the Bradley-Terry model says, and calls equal replies a tie. The same seed and replies give the same vote.
func Prefer(seed, replyA, replyB string) string {
	if replyA == replyB {
		return "TIE"
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(seed))
	if rand.New(rand.NewPCG(hash.Sum64(), 1)).Float64() < rating.WinChance(Strength(replyA), Strength(replyB)) {
		return "A"
	}
	return "B"
}

// BattleFields selects what tests read of a battle.
const BattleFields = "battle { id status outcome unratedReason replyA replyB submissionA { slug } submissionB { slug } }"

// Battle opens a shareable battle. The voter may be empty.
func (c *Client) Battle(voter, text string) gjson.Result {
	c.t.Helper()
	return c.Mutate("battleCreate", M{"voter": voter, "conversation": Conversation(text), "shareable": true}, BattleFields).Get("battle")
}

// Vote votes on a battle, and returns it.
func (c *Client) Vote(voter string, battle gjson.Result, outcome string) gjson.Result {
	c.t.Helper()
	return c.Mutate("battleVote", M{"voter": voter, "battle": battle.Get("id").String(), "outcome": outcome}, BattleFields).Get("battle")
}

// players counts the voters of Play.
var players atomic.Int64

// Play opens so many battles, eight at a time, and votes on each as Prefer does. Each has a new voter.
func (c *Client) Play(battles int) {
	c.t.Helper()
	const atOnce = 8
	failures := make([]error, atOnce)
	var wg sync.WaitGroup
	for i := range atOnce {
		wg.Go(func() {
			for n := i; n < battles && failures[i] == nil; n += atOnce {
				failures[i] = c.playOne(fmt.Sprint("voter-", players.Add(1)))
			}
		})
	}
	wg.Wait()
	for _, err := range failures {
		require.NoError(c.t, err)
	}
}

func (c *Client) playOne(voter string) error {
	battle, err := c.post("battleCreate", M{"voter": voter, "conversation": Conversation("Hello."), "shareable": true}, "battle { id replyA replyB }")
	if err != nil {
		return err
	}
	id := battle.Get("battle.id").String()
	_, err = c.post("battleVote", M{"voter": voter, "battle": id, "outcome": Prefer(id, battle.Get("battle.replyA").String(), battle.Get("battle.replyB").String())}, "")
	return err
}

// post is Mutate for any goroutine.
func (c *Client) post(name string, input M, selection string) (gjson.Result, error) {
	response, err := c.Post(Mutation(name, selection), M{"input": input})
	if err == nil && response.Get("data.result.userErrors").Raw != "[]" {
		err = fmt.Errorf("%s failed: %s", name, response.Raw)
	}
	return response.Get("data.result"), err
}

// Leaderboard returns the slugs of the leaderboard under these arguments, such as "adjusted: true".
func (c *Client) Leaderboard(arguments string) []string {
	c.t.Helper()
	return Strings(c.Do("{ leaderboard(first: 100 "+arguments+") { edges { node { submission { slug } } } } }", nil).Get("leaderboard.edges.#.node.submission.slug"))
}
