package harness

import (
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// ByTemperature is the script of a model whose strength depends on its temperature. At any other it is 0.
func ByTemperature(strengths map[float64]float64) func(remotetest.Request) remotetest.Answer {
	return func(r remotetest.Request) remotetest.Answer {
		temperature, sent := r.Fields["temperature"].(float64)
		if !sent {
			temperature = 1
		}
		return Saying(strengths[temperature])(r)
	}
}

// StartExperiment returns the id of a new experiment.
func (c *Client) StartExperiment(input M) string {
	c.t.Helper()
	return c.Mutate("experimentCreate", input, "experiment { id }").Get("experiment.id").String()
}

// Experiment returns an experiment as it stands.
func (c *Client) Experiment(id string) gjson.Result {
	c.t.Helper()
	return c.Do(`query($id: ID!) { experiment(id: $id) {
		status detail winner { slug } promoted warnings numBattles numVoters cappedBattles voidedBattles evidenceToWin finishedAt
		incumbentCost { replies meanSeconds } comparison { id numMatches run { id } nextMatch { id replyA replyB } }
		arms {
			submission { slug status private unlisted } variation status detail wins losses ties evidence winRatio { value low high }
			cost { replies slowReplies meanSeconds meanInputTokens meanOutputTokens }
		}
	} }`, M{"id": id}).Get("experiment")
}

// AwaitExperiment returns an experiment once it has that status.
func (c *Client) AwaitExperiment(id, status string) gjson.Result {
	c.t.Helper()
	updates := c.Subscribe(`subscription($id: ID!) { experiment(id: $id) { status } }`, M{"id": id})
	defer updates.Close()
	updates.Until(func(e gjson.Result) bool { return e.Get("status").String() == status })
	return c.Experiment(id)
}

// AwaitStatus returns when each of the submissions has that status.
func (c *Client) AwaitStatus(status string, slugs ...string) {
	c.t.Helper()
	for _, slug := range slugs {
		Until(c.t, slug+" is "+status, func() bool { return c.Status(slug) == status })
	}
}
