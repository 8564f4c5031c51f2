package pairs_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/arena/feedback/feedbacktest"
	"github.com/tiltyard/tiltyard/internal/arena/pairs"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func read(ctx context.Context, t *testing.T, f *feedbacktest.Fixture, filter pairs.Filter) (all []pairs.Pair) {
	t.Helper()
	found, err := pairs.New(f.DB, f.Submissions).Read(ctx, filter)
	require.NoError(t, err)
	for p, err := range found {
		require.NoError(t, err)
		all = append(all, p)
	}
	return all
}

func texts(all []pairs.Pair) (summaries []string) {
	for _, p := range all {
		summaries = append(summaries, p.Chosen.Text+" > "+p.Rejected.Text)
	}
	return summaries
}

func TestEveryPairComesOnceInEitherOrderAcrossPages(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	// Each turn's replies lie a whole page apart.
	const turns = 110
	var ids [turns]string
	for round := range 3 {
		for i := range turns {
			ids[i] = f.Record(fmt.Sprint("voter-", i%7), fmt.Sprint("reply ", round), feedback.RecordInput{Retries: &ids[i]}, fmt.Sprint("question ", i))
		}
	}
	for i, last := range ids {
		f.Signal(fmt.Sprint("voter-", i%7), last, feedback.Like)
	}

	oldestFirst := read(f.App, t, f, pairs.Filter{})
	assert.Equal(t, slices.Concat(slices.Repeat([]string{"reply 2 > reply 0"}, turns), slices.Repeat([]string{"reply 2 > reply 1"}, turns)), texts(oldestFirst))
	newestFirst := read(f.App, t, f, pairs.Filter{NewestFirst: true})
	slices.Reverse(newestFirst)
	assert.Equal(t, oldestFirst, newestFirst)
	assert.Equal(t, oldestFirst[turns:], read(f.App, t, f, pairs.Filter{Since: oldestFirst[turns].Time}))
}

func TestARetryOfAnotherConversationOrWithTheSameTextGivesNoPair(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	first := f.Record("ann", "One.", feedback.RecordInput{}, "Hi")
	f.Record("ann", "Two.", feedback.RecordInput{Retries: &first}, "Hello")
	first = f.Record("bob", "One.", feedback.RecordInput{}, "Hi")
	f.Record("bob", "One.", feedback.RecordInput{Retries: &first}, "Hi")

	assert.Empty(t, read(f.App, t, f, pairs.Filter{}))
}

func TestLoneLikesMeetTheirVotersNearestDislikesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	for i, step := range []struct {
		voter  string
		signal feedback.Signal
	}{{"ann", feedback.Like}, {"ann", feedback.Like}, {"bob", feedback.Dislike}, {"ann", feedback.Dislike}, {"ann", feedback.Dislike}, {"ann", feedback.Dislike}} {
		f.Signal(step.voter, f.Record(step.voter, fmt.Sprint("reply ", i), feedback.RecordInput{}, fmt.Sprint("question ", i)), step.signal)
	}

	assert.Empty(t, read(f.App, t, f, pairs.Filter{}))
	across := read(f.App, t, f, pairs.Filter{AcrossTurns: true})
	require.Equal(t, []string{"reply 1 > reply 3", "reply 0 > reply 4"}, texts(across))
	assert.Equal(t, feedbacktest.Conversation("question 1"), across[0].Conversation)
	assert.Equal(t, new(feedbacktest.Conversation("question 3")), across[0].RejectedConversation)
	assert.NotContains(t, []string{"", across[0].Chat}, across[0].Preference().RejectedChat)
}

func TestAnOwnerGetsAPairOnlyWhileBothRepliesAreSharedAndCount(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	rejected := map[string]string{}
	for _, name := range []string{"stays", "half shared", "unshared", "void", "expired"} {
		rejected[name] = f.Record(name, "No.", feedback.RecordInput{Shareable: true}, "Hi")
		f.Record(name, name, feedback.RecordInput{Shareable: name != "half shared", Retries: new(rejected[name])}, "Hi")
	}
	require.Equal(t, []string{"stays > No.", "unshared > No.", "void > No.", "expired > No."}, texts(read(f.Owner, t, f, pairs.Filter{})))

	_, err := f.Give(f.App, feedback.Input{Reply: rejected["unshared"], Voter: new("unshared"), Shareable: new(false)})
	require.NoError(t, err)
	require.NoError(t, f.DB.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		tx.ReplyText.Delete().Where(replytext.ID(rejected["expired"])).ExecX(ctx)
		return tx.Voter.Update().Where(voter.Name("void")).SetVoidedAt(time.Now()).Exec(ctx)
	}))

	assert.Equal(t, []string{"stays > No."}, texts(read(viewer.System(f.Owner), t, f, pairs.Filter{})), "a worker reads no more than its caller")
	assert.Equal(t, []string{"stays > No.", "half shared > No.", "unshared > No."}, texts(read(f.App, t, f, pairs.Filter{})))
}
