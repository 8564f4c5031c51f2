package retirement

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/ent/record"
)

func TestWhoIsRetired(t *testing.T) {
	t.Parallel()
	member := func(id string, rating, evidence float64, battles int) candidate {
		return candidate{id: id, sinceReturn: battles, figures: record.Retirement{Rating: &rating, Bar: new(950.0), Evidence: evidence, NumVoters: new(40), PoolSize: 7}}
	}
	spared := member("spared", 500, 1e9, 9000)
	spared.spared = true
	pool := []candidate{
		member("best", 1200, 0, 5000), member("weak", 900, 100, 200), member("weakest", 800, 1e6, 300), member("unproven", 850, 99, 300),
		member("young", 600, 1e6, 199), spared, {id: "unrated", figures: record.Retirement{PoolSize: 7}},
	}
	for name, c := range map[string]struct {
		rules Rules
		today int
		want  []string
	}{
		"the weak, weakest first": {Rules{PerDay: 9}, 0, []string{"weakest UNDERPERFORMING", "weak UNDERPERFORMING"}},
		"to the floor":            {Rules{PerDay: 9, MinPool: 6}, 0, []string{"weakest UNDERPERFORMING"}},
		"to the daily limit":      {Rules{PerDay: 9}, 8, []string{"weakest UNDERPERFORMING"}},
		"switched off":            {Rules{}, 0, nil},
		"over budget":             {Rules{BattleBudget: 5000, MinPool: 7}, 0, []string{"best BATTLE_BUDGET"}},
		"over capacity":           {Rules{MaxPool: 5}, 0, []string{"weakest CAPACITY", "unproven CAPACITY"}},
		"the true reason first":   {Rules{PerDay: 1, BattleBudget: 300, MaxPool: 3}, 0, []string{"weakest UNDERPERFORMING", "unproven BATTLE_BUDGET", "best BATTLE_BUDGET", "weak CAPACITY"}},
	} {
		var got []string
		for _, d := range c.rules.plan(pool, 200, c.today) {
			got = append(got, d.id+" "+string(d.cause.Reason))
		}
		assert.Equal(t, c.want, got, name)
	}

	recovered := []candidate{member("recovered", 951, 1e6, 900)}
	assert.Empty(t, Rules{PerDay: 9}.plan(recovered, 200, 0), "whatever the evidence, a rating over the bar is not weak")

	lastTwo := []candidate{member("a", 900, 1e6, 900), member("b", 900, 1e6, 900)}
	lastTwo[0].figures.PoolSize, lastTwo[1].figures.PoolSize = 2, 2
	assert.Empty(t, Rules{PerDay: 9, BattleBudget: 1}.plan(lastTwo, 200, 0), "a battle needs two")
}
