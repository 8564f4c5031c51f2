package feedback_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/arena/feedback/feedbacktest"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestAChatThatGoesOnWordForWordFollowsItsReply(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	first := f.Record("ann", "Rye.", feedback.RecordInput{}, "Bread?")
	second := f.Record("ann", "Wheat.", feedback.RecordInput{Retries: &first}, "Bread?")
	_, err := f.Give(f.App, feedback.Input{Reply: second, Voter: new("ann"), Signal: new(feedback.Edit), Text: new("Spelt.\n")})
	require.NoError(t, err)

	for _, c := range []struct {
		voter, answered string
		follows         *string
	}{{"ann", "Rye.\n", &first}, {"ann", "Spelt.", &second}, {"ann", "Oat.", nil}, {"bob", "Rye.", nil}} {
		reply, err := f.Reply(f.App, f.Record(c.voter, "Two coins.", feedback.RecordInput{}, "Bread?", c.answered, "How much?"))
		require.NoError(t, err)
		assert.Equal(t, c.follows, reply.Follows, c)
		assert.Equal(t, c.follows != nil, reply.Chat == first, c)
	}
}

func TestAChatFollowsItsReplyWithAClosingInstructionThatMovesOn(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	instruction := prompt.OpenAIContent("Be brief.")
	record := func(messages ...prompt.OpenAIMessage) *feedback.Reply {
		c, err := prompt.FromOpenAI(append(messages, prompt.OpenAIMessage{Role: "system", Content: instruction}))
		require.NoError(t, err)
		recording, reply := f.Service.Record(feedback.RecordInput{Voter: new("ann")}), &chat.Reply{Submission: f.Submission, Speaker: f.Submission, Text: "Rye."}
		require.NoError(t, recording.Begin(f.App, c))
		require.NoError(t, recording.Store(f.App, reply))
		stored, err := f.Reply(f.App, *reply.ID)
		require.NoError(t, err)
		return stored
	}
	bread := prompt.OpenAIMessage{Role: "user", Content: "Bread?"}
	first := record(bread)
	assert.Equal(t, &first.ID, record(bread, prompt.OpenAIMessage{Role: "assistant", Content: "Rye."}, bread).Follows)

	instruction = "Sum it up."
	summary := record(bread)
	assert.Equal(t, summary.ID, f.DB.Read.RecordedReply.GetX(f.App, summary.ID).TurnID, "it is no rival of the first")
}

func TestAVotersTokenReadsNoneOfTheAppsTags(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	reply, err := f.Reply(f.App, f.Record("ann", "Rye.", feedback.RecordInput{Tags: []string{"tier:free"}}, "Bread?"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"tier:free", "depth:1"}, reply.Tags(f.App))
	token := viewer.From(f.App)
	token.Voter = "ann"
	assert.Equal(t, []string{"depth:1"}, reply.Tags(viewer.With(f.App, token)))
}

func TestSimultaneousRepliesToOneConversationFillBoundedTurns(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	var replies sync.WaitGroup
	for range 20 {
		replies.Go(func() {
			recording := f.Service.Record(feedback.RecordInput{Voter: new("ann")})
			if assert.NoError(t, recording.Begin(f.App, feedbacktest.Conversation("Hi"))) {
				assert.NoError(t, recording.Store(f.App, &chat.Reply{Submission: f.Submission, Speaker: f.Submission}))
			}
		})
	}
	replies.Wait()
	turns := func() []string {
		return f.DB.Read.RecordedReply.Query().GroupBy(recordedreply.FieldTurnID).StringsX(f.App)
	}
	assert.Len(t, turns(), 1)
	for i := range 20 {
		f.Record("ann", fmt.Sprint(i), feedback.RecordInput{}, "Hi")
	}
	assert.Len(t, turns(), 2)
}

func TestRecordingAndFeedbackPassTheWriteLock(t *testing.T) {
	t.Parallel()
	f := feedbacktest.New(t)
	if !f.DB.Shared() {
		t.Skip("SQLite has one writer")
	}
	require.NoError(t, f.DB.Write(t.Context(), func(context.Context, *store.Tx) error {
		first := f.Record("ann", "Rye.", feedback.RecordInput{}, "Bread?")
		f.Signal("ann", f.Record("ann", "Wheat.", feedback.RecordInput{Retries: &first}, "Bread?"), feedback.Like)
		return nil
	}))
	assert.Equal(t, 1, f.DB.Read.RecordedReply.Query().Where(recordedreply.Liked(true)).CountX(f.App))
}

func TestRatesAllowForVoters(t *testing.T) {
	t.Parallel()
	// Half of 40 replies are liked. A voter likes all of theirs or none.
	likes := func(voters int) *feedback.Rates {
		f := feedbacktest.New(t)
		for i := range 40 {
			voter := fmt.Sprint("voter-", i%voters)
			id := f.Record(voter, "Rye.", feedback.RecordInput{}, fmt.Sprint("question ", i))
			f.Signal(voter, id, []feedback.Signal{feedback.Like, feedback.Clear}[i%2])
		}
		rates, err := f.Rates(t.Context(), f.Submission)
		require.NoError(t, err)
		assert.Equal(t, []any{40, voters, 0.5}, []any{rates.NumReplies, rates.NumVoters, rates.Likes.Value})
		return rates
	}
	assert.InDelta(t, 0.35, likes(40).Likes.Low, 0.02, "Wilson's interval of 20 in 40")
	assert.Less(t, likes(4).Likes.Low, 0.15, "no narrower than that of 2 in 4")
}
