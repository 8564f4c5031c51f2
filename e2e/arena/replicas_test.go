package arena_test

import (
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

func TestTwoReplicasRunOneArena(t *testing.T) {
	t.Parallel()
	if os.Getenv(storetest.PostgresVariable) == "" {
		t.Skip("replicas need PostgreSQL: run make test-cluster")
	}
	first, models, app := startArena(t, "--min-battles=20", "--min-pool=2", "--retirement-bar=1000", "--pin-submission=alder_v1", "--pin-rating=1100", "--teardown-after=0s")
	second := harness.Start(t, first.Args...)
	apps := []*harness.Client{app, second.Client(app.Key)}
	stream := second.Client("").Subscribe("subscription { leaderboard { totalCount } }", nil)
	stream.Next()

	battle := app.Battle("ann", "Hello.")
	var wg sync.WaitGroup
	for i := range 64 {
		wg.Go(func() {
			response, err := apps[i%2].Post(harness.Mutation("battleVote", ""), M{"input": voteInput("ann", battle, "TIE")})
			assert.Equal(t, "[]", response.Get("data.result.userErrors").Raw, err)
		})
	}
	wg.Wait()
	assert.EqualValues(t, 1, ratedBattles(apps[1]))

	models.Script("birch", harness.Saying(1099))
	weak := models.Add("weak", 300)
	harness.Until(t, "the weak one is torn down", func() bool {
		app.Play(16)
		return app.Status(weak) == "TORNDOWN"
	})
	stream.Until(func(page gjson.Result) bool { return page.Get("totalCount").Int() == 3 })
	assert.Equal(t, []string{"INACTIVE UNDERPERFORMING", "TORNDOWN PIPELINE"}, statusChanges(second.Admin, weak)[2:])
	assert.IsIncreasing(t, func() (battles []int64) {
		for _, n := range apps[1].Submission(weak, "ratingHistory { battles }").Get("ratingHistory.#.battles").Array() {
			battles = append(battles, n.Int())
		}
		return battles
	}(), "one process keeps the history")

	importLog(t, first, cleanLog)
	stream.Until(func(page gjson.Result) bool { return page.Get("totalCount").Int() == 6 })
	sameRatings(t, boardRatings(app), boardRatings(apps[1]))
}
