package preference

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

func TestEachPairIsTestedOnceAndSharesNothingWithItsTraining(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		prompts, voters := rapid.IntRange(1, 200).Draw(t, "prompts"), rapid.IntRange(1, 60).Draw(t, "voters")
		pairs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Pair {
			voter := fmt.Sprint(rapid.IntRange(1, voters).Draw(t, "voter"))
			return Pair{Conversation: asking(fmt.Sprint(rapid.IntRange(1, prompts).Draw(t, "prompt"))), Voter: voter, Chat: fmt.Sprint(voter, "/", rapid.IntRange(1, 3).Draw(t, "chat"))}
		}), 1, 100).Draw(t, "pairs")
		h, all := newHoldout(pairs), indexesTo(len(pairs))
		require.Equal(t, h.voters >= minVoters, h.holdsVoters)

		var tested []int
		for _, s := range h.splits(all, folds) {
			tested = append(tested, s.test...)
			for _, i := range s.test {
				for _, j := range s.train {
					a, b := pairs[i], pairs[j]
					if a.Chat == b.Chat || a.Conversation.Messages[0] == b.Conversation.Messages[0] || h.holdsVoters && a.Voter == b.Voter {
						t.Fatalf("%v is tested on what %v taught", a, b)
					}
				}
			}
		}
		require.ElementsMatch(t, all, tested)
	})
}

func TestAPairFromTwoChatsIsHeldOutWithBoth(t *testing.T) {
	t.Parallel()
	// One voter likes a reply in each chat, and dislikes one in the next, where they ask as in a third.
	pairs := make([]Pair, 100)
	for i := range pairs {
		pairs[i] = Pair{
			Voter: "ann", Chat: fmt.Sprint(i), Conversation: asking(fmt.Sprint("question ", i)),
			RejectedChat: fmt.Sprint(i + 1), RejectedConversation: new(asking(fmt.Sprint("question ", i+2))),
		}
	}
	h := newHoldout(pairs)
	assert.Equal(t, len(pairs), h.conversations)
	for _, s := range h.splits(indexesTo(len(pairs)), folds) {
		assert.NotEmpty(t, s.train)
		for _, i := range s.test {
			for _, j := range s.train {
				assert.NotContains(t, []int{i - 1, i, i + 1}, j, "they share a chat")
				assert.NotEqual(t, i, j+2, "the tested prompt was learned from")
			}
		}
	}
}

func TestDislikesFromOneChatStillTeachAndTheReportSaysSo(t *testing.T) {
	t.Parallel()
	pairs := simulate(1, 100, likesLength)
	for i := range pairs {
		pairs[i].RejectedChat, pairs[i].RejectedConversation = "one", new(asking(fmt.Sprint("turn ", i)))
	}
	report := train(t, pairs, Options{}).Report
	assert.Equal(t, Learned, report.Outcome)
	assert.Contains(t, fmt.Sprint(report.Notes), "too few chats")
}

func TestVotersWhoAllUseTheSamePromptsLeaveEnoughToLearnFrom(t *testing.T) {
	t.Parallel()
	pairs := simulate(1, 600, likesContent)
	for i := range pairs {
		pairs[i].Conversation, pairs[i].Voter = asking(fmt.Sprint(i%30)), fmt.Sprint(i/30)
	}
	for _, s := range newHoldout(pairs).splits(indexesTo(600), folds) {
		assert.Len(t, s.train, 600*16/25)
	}
	assert.Greater(t, train(t, pairs, withBackbone()).Report.Accuracy.Low, 0.75)
}

func TestAChatIsKnownByItsOpeningExchange(t *testing.T) {
	t.Parallel()
	first, later := Pair{Conversation: asking("Hi"), Chosen: "Hello!"}, Pair{Conversation: asking("Hi"), Chosen: "Fine."}
	assert.NotEqual(t, chatKey(first), chatKey(later))
	later.Conversation.Messages = append(later.Conversation.Messages, prompt.Message{Sender: prompt.Bot, Text: "Hello!"}, prompt.Message{Sender: prompt.User, Text: "And you?"})
	assert.Equal(t, chatKey(first), chatKey(later))
}
