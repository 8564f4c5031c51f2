package arena_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

const watchedRows = `leaderboard(first: $first) { edges { node { submission { slug numBattles statusChanges { to } runs { id } } } } }`

func battlesOf(battles int64) func(gjson.Result) bool {
	return func(page gjson.Result) bool { return page.Get("edges.0.node.submission.numBattles").Int() == battles }
}

func TestWatchersOfOneBoardEachSeeWhatTheyMay(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	type watcher struct {
		*harness.Client
		*harness.Stream
		variables M
	}
	var watchers []watcher
	for _, c := range []*harness.Client{s.Admin, s.Client(""), s.Admin.Token("ann"), app, app.Token("ann"), s.Account("dev", "DEVELOPER"), s.Admin} {
		for first := range 2 {
			variables := M{"first": first + 1}
			watchers = append(watchers, watcher{c, c.Subscribe("subscription($first: Int) { "+watchedRows+" }", variables), variables})
		}
	}
	for _, w := range watchers {
		w.Next()
	}

	app.Vote("ann", app.Battle("ann", "Hello."), "A")
	different := map[string]bool{}
	for _, w := range watchers {
		want := w.Do("query($first: Int) { "+watchedRows+" }", w.variables).Get("leaderboard")
		require.Len(t, want.Get("edges").Array(), w.variables["first"].(int))
		assert.JSONEq(t, want.Raw, w.Until(battlesOf(1)).Raw)
		different[want.Raw] = true
	}
	assert.Len(t, different, 4, "the owner's and everyone else's, in two sizes")
}

func TestARevokedKeyEndsOnlyItsOwnWatch(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	made := app.Mutate("apiKeyCreate", M{}, "apiKey key { id }")
	const subscription = "subscription($first: Int) { " + watchedRows + " }"
	revoked := s.Client(made.Get("apiKey").String()).Subscribe(subscription, nil)
	revoked.Next()
	kept := app.Subscribe(subscription, nil)
	kept.Next()

	app.Mutate("apiKeyRevoke", M{"key": made.Get("key.id").String()}, "")
	assert.Empty(t, revoked.All())
	app.Vote("ann", app.Battle("ann", "Hello."), "A")
	kept.Until(battlesOf(1))
}

func TestARefusedWatchTellsEveryoneAndEnds(t *testing.T) {
	t.Parallel()
	s := start(t, "--runtime=none")
	const tooLarge = "subscription { leaderboard(first: 201) { totalCount } }"
	for _, stream := range []*harness.Stream{s.Admin.Subscribe(tooLarge, nil), s.Admin.SubscribeSSE(tooLarge, nil), s.Admin.Subscribe(tooLarge, nil)} {
		assert.Contains(t, harness.Receive(t, stream.Responses).Get("errors.0.message").String(), "--max-page")
		assert.Empty(t, stream.All())
	}
}

func TestTheFirstPageOfAWatchHasTheVoteBeforeIt(t *testing.T) {
	t.Parallel()
	_, _, app := startArena(t)
	for votes := range int64(4) {
		app.Vote("ann", app.Battle("ann", "Hello."), "A")
		// Watchers with the same variables would share the last page.
		first := app.Subscribe("subscription($first: Int) { "+watchedRows+" }", M{"first": votes + 1}).Next()
		assert.True(t, battlesOf(votes+1)(first), first.Raw)
	}
}
