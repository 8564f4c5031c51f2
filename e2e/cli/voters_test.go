package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestVotersAreListedVoidedAndRestored(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	cli, contestants, app := s.CLI(harness.AdminKey), s.Contestants(), s.Account("app", "FRONTEND")
	strong, weak := contestants.Add("strong", 3000), contestants.Add("weak", 0)
	vote := func(c *harness.Client, voter string, times int, choose func(a, b float64) bool) {
		for range times {
			battle, outcome := c.Battle(voter, "Hello."), "B"
			if choose(harness.Strength(battle.Get("replyA").String()), harness.Strength(battle.Get("replyB").String())) {
				outcome = "A"
			}
			c.Vote(voter, battle, outcome)
		}
	}
	honest := func(a, b float64) bool { return a > b }
	assert.Contains(t, cli.Run("voters"), "There is no such voter")
	vote(app, "ann", 3, honest)
	assert.Contains(t, cli.Run("leaderboard"), "A rating from 1 voter is that voter's taste")
	assert.Contains(t, cli.Run("compare", strong, weak, "--record"), "one voter's taste")
	vote(app, "bob", 2, honest)
	vote(app, "cy", 1, honest)
	vote(s.Admin, "dee", 4, honest)
	vote(app, "vandal", 30, func(a, b float64) bool { return a < b })

	list := cli.Run("voters")
	assert.Regexp(t, `Voter\n30 +75.0% +[\d.]+% +100% +.*against the crowd +app +vandal\n4 +10.0% .* admin +dee\n`, list)
	assert.Equal(t, `["vandal"]`, cli.JSON("voters", "--odd", "--sort=against-crowd").Get("#.name").Raw)
	assert.Equal(t, `["dee"]`, cli.JSON("voters", "--developer=admin").Get("#.name").Raw)
	const page = `query($after: Cursor) { voters(first: 3, after: $after) { totalCount edges { node { name } } pageInfo { hasNextPage endCursor } } }`
	first := app.Do(page, nil).Get("voters")
	second := app.Do(page, harness.M{"after": first.Get("pageInfo.endCursor").String()}).Get("voters")
	assert.Equal(t, `[4,["vandal","ann","bob"],true]`, first.Get("[totalCount,edges.#.node.name,pageInfo.hasNextPage]").Raw, "an app sees only its own")
	assert.Equal(t, `[["cy"],false]`, second.Get("[edges.#.node.name,pageInfo.hasNextPage]").Raw)

	const leader = "0.[submission.slug,worstRank,rating.numVoters]"
	assert.Equal(t, `["`+weak+`",2,5]`, cli.JSON("leaderboard").Get(leader).Raw, "one voter settles no rank")
	assert.Equal(t, `["`+weak+`",1,5]`, cli.JSON("leaderboard", "--independent").Get(leader).Raw)

	assert.Contains(t, cli.Fails("voters", "void", "vandal"), "has no voter")
	assert.Contains(t, cli.Run("voters", "void", "vandal", "--developer=app"), "30 votes left the ratings")
	assert.Equal(t, strong, cli.JSON("leaderboard").Get("0.submission.slug").String())
	assert.JSONEq(t, `[["vandal",30,0.75,true,1]]`, cli.JSON("voters", "--void").Get("#.[name,numVotes,share,voidedByAdmin,againstCrowdShare]").Raw)
	assert.Contains(t, cli.Run("voters", "restore", "vandal", "--developer=app"), "30 votes came back")
	assert.Equal(t, list, cli.Run("voters"))
}
