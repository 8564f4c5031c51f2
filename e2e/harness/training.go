package harness

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/preference"
)

// Babble returns so many words that a tiny model knows.
func Babble(random *rand.Rand, count int) string {
	words, said := strings.Fields(tiny.Words), make([]string, count)
	for i := range said {
		said[i] = words[random.IntN(len(words))]
	}
	return strings.Join(said, " ")
}

// PairsPreferring returns a file of pairs whose chosen reply ends with one text, and whose rejected reply with the other.
func PairsPreferring(seed uint64, count int, chosen, rejected string) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var file strings.Builder
	for range count {
		fmt.Fprintf(&file, `{"prompt": %q, "chosen": "%s %s", "rejected": "%s %s"}`+"\n", Babble(random, 2), Babble(random, 2), chosen, Babble(random, 2), rejected)
	}
	return file.String()
}

// LongerPairs returns a file from which a reward learns by style alone to prefer the longer reply.
func LongerPairs() string { return PairsPreferring(1, 60, "and then a great deal more", "no") }

// AddBackbone puts a tiny checkpoint of five layers on the Hub as the default backbone, and returns its repo.
func (s *Server) AddBackbone() string {
	s.t.Helper()
	repo := preference.DefaultBackbone().Repo
	s.AddModel(repo, modeltest.Options{Shape: tiny.Shape{Layers: 5}})
	return repo
}

// UploadPairs returns the id of a file of pairs.
func (c *Client) UploadPairs(file string) string {
	c.t.Helper()
	answer := c.Fetch(http.MethodPost, "/rewards/pairs", file)
	require.Equal(c.t, http.StatusCreated, answer.Status, answer.Body)
	return answer.Get("id").String()
}

// BeginTraining returns the slug of a new reward and the id of its run.
func (c *Client) BeginTraining(input M) (slug, run string) {
	c.t.Helper()
	payload := c.Mutate("rewardTrain", input, "reward { slug } run { id }")
	return payload.Get("reward.slug").String(), payload.Get("run.id").String()
}

// Train returns a reward whose training must succeed.
func (c *Client) Train(input M) gjson.Result {
	c.t.Helper()
	slug, run := c.BeginTraining(input)
	c.Succeeds(run)
	return c.Reward(slug)
}

// Reward returns a learned reward as it stands.
func (c *Client) Reward(slug string) gjson.Result {
	c.t.Helper()
	return c.Do(`query($slug: String!) { reward(slug: $slug) {
		id slug status summary numPairs numVoters sources { signal numPairs } accuracy { value low high } baselines { name accuracy { value low high } }
		presentReward notes backbone { layers } retrainEveryHours run { id stages { name status seconds } events { kind stage message } }
	} }`, M{"slug": slug}).Get("reward")
}
