package board

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// splitTeam has six voters who each prefer one submission, four of them the first.
func splitTeam(a, b string) (all []Vote) {
	for i, wins := range []int{80, 80, 80, 80, 20, 20} {
		all = append(all, votes(fmt.Sprint("voter", i), a, b, wins, 100-wins)...)
	}
	return all
}

func TestTheBoardAllowsForVoters(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	all := splitTeam("a", "b")
	for i := 0; i < len(all); i += 2 {
		all[i].AID, all[i].BID, all[i].Score = "b", "a", 1-all[i].Score
	}
	f.count(AddVotes, all)
	b := f.saved()
	for _, adjusted := range []bool{false, true} {
		clustered, independent := b.Row("a", adjusted), b.RowBy("a", Method{Adjusted: adjusted, Independent: true})
		assert.Equal(t, independent.Rating.Value, clustered.Rating.Value)
		assert.Greater(t, clustered.Rating.StandardError, 2*independent.Rating.StandardError)
		assert.Equal(t, []int{2, 1}, []int{clustered.WorstRank, independent.WorstRank})
		assert.Equal(t, rating.Support{NumVoters: 6}, clustered.Rating.Support)
	}
	clustered, _ := b.Difference("a", "b", Method{})
	independent, _ := b.Difference("a", "b", Method{Independent: true})
	assert.Less(t, clustered.ChanceBetter(), 0.975)
	assert.Greater(t, independent.ChanceBetter(), 0.999)

	point := f.db.Read.Submission.GetX(t.Context(), "a").QueryRatingHistory().OnlyX(t.Context())
	assert.Equal(t, []any{b.Row("a", false).Rating.StandardError, 6}, []any{point.StandardError, point.NumVoters})
}

func TestARetiredSubmissionKeepsBothItsErrors(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 1})
	f.count(AddVotes, splitTeam("old", "a"))
	f.count(AddVotes, splitTeam("a", "b"))
	before := f.saved()
	f.retire("old")
	f.refit()
	after := f.saved()
	require.NotContains(t, after.fitted, "old")
	for _, m := range []Method{{}, {Independent: true}, {Adjusted: true}, {Adjusted: true, Independent: true}} {
		assert.Equal(t, 6, after.RowBy("old", m).Rating.NumVoters)
		// They are now measured from the mean of the other two.
		assert.InEpsilon(t, 1.5*before.RowBy("old", m).Rating.StandardError, after.RowBy("old", m).Rating.StandardError, 0.05, "%+v", m)
	}
	assert.Equal(t, 6, after.Row("a", false).Rating.NumVoters)
}

func TestAttributingOldVotesChangesOnlyTheErrors(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	f.play("a", "b", 360, 240)
	before := f.saved().Row("a", false)
	assert.Equal(t, rating.Support{NumUnattributed: 600}, before.Rating.Support)

	f.count(AttributeVotes, splitTeam("a", "b")[:500])
	after := f.saved().Row("a", false)
	assert.Equal(t, before.Record, after.Record)
	assert.InDelta(t, before.Rating.Value, after.Rating.Value, 1e-9)
	assert.Equal(t, rating.Support{NumVoters: 5, NumUnattributed: 100}, after.Rating.Support)
	assert.Greater(t, after.Rating.StandardError, 2*before.Rating.StandardError)
}

func TestRemovedVotesLeaveNoTrace(t *testing.T) {
	t.Parallel()
	for _, fullFitUpTo := range []int{1, 100} {
		f := setup(t, Config{FullFitUpTo: fullFitUpTo})
		f.count(AddVotes, splitTeam("a", "b"))
		before, _ := f.saved().Difference("a", "b", Method{})
		vandal := append(votes("vandal", "a", "b", 0, 500), votes("vandal", "pet", "a", 100, 0)...)
		f.count(AddVotes, vandal)
		assert.True(t, f.saved().Row("pet", false).Rating.SingleVoter())
		f.retire("pet")
		f.refit()

		f.count(RemoveVotes, vandal)
		f.refit()
		b := f.saved()
		after, _ := b.Difference("a", "b", Method{})
		assert.InDeltaSlice(t, []float64{before.Value, before.StandardError}, []float64{after.Value, after.StandardError}, 1e-3)
		assert.Equal(t, 6, after.NumVoters)
		assert.Nil(t, b.Row("pet", false), "a stored rating does not outlive its votes")
		meetings, err := ReadMeetings(t.Context(), f.db.Read, "b", "a")
		require.NoError(t, err)
		assert.Equal(t, Meetings{AWins: 240, BWins: 360, NumVoters: 6}, meetings)
		assert.Equal(t, 3, f.db.Read.Submission.GetX(t.Context(), "a").QueryRatingHistory().CountX(t.Context()), "the history shows the correction")
	}
}

func TestFollowingVotesEqualsReadingThemAfresh(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	all := slices.Concat(splitTeam("b", "c"), splitTeam("a", "b"))
	slices.Reverse(all)
	for some := range slices.Chunk(all, 170) {
		f.count(AddVotes, some)
		f.saved()
	}
	restarted, err := f.follower(f.db, f.config).Fresh(t.Context())
	require.NoError(t, err)
	assert.InDelta(t, restarted.Row("a", false).Rating.StandardError, f.saved().Row("a", false).Rating.StandardError, 1e-4)
}

func TestWithManyVoterRowsAVoteShowsAtOnceAndTheErrorsCatchUp(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	f.count(AddVotes, splitTeam("a", "b"))
	fitter := f.newFitter()
	next := func() *Board {
		b, err := fitter.next(viewer.System(t.Context()), false)
		require.NoError(t, err)
		return b
	}
	next()
	fitter.tally.voters.rows, fitter.catchUpAt = quickVoterRows+1, time.Now().Add(time.Hour)
	f.count(AddVotes, votes("newcomer", "a", "b", 1, 0))
	b := next()
	assert.True(t, b.quick)
	assert.Equal(t, []int{601, 6}, []int{b.Row("a", false).Record.Battles(), b.Row("a", false).Rating.NumVoters})

	fitter.catchUpAt = time.Time{}
	assert.Equal(t, 7, next().Row("a", false).Rating.NumVoters)
}

func TestAPointOfHistoryFromBeforeVotersWereCountedSaysSo(t *testing.T) {
	t.Parallel()
	assert.Equal(t, rating.Support{NumUnattributed: 40}, SnapshotRating(&ent.RatingSnapshot{Battles: 40}).Support)
}
