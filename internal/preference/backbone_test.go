package preference

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
)

var _ Engine = serving.Engine(nil)

// recorder is an engine with a token for each character, which keeps what it was asked to read.
type recorder struct {
	prefix  string
	replies []string
}

func (*recorder) Tokenize(_ context.Context, text string) ([]int32, error) { return []rune(text), nil }

func (r *recorder) EmbedMean(_ context.Context, prefix []int32, continuations [][]int32) ([][]float32, error) {
	r.prefix = string(prefix)
	for _, ids := range continuations {
		r.replies = append(r.replies, string(ids))
	}
	return nil, nil
}

func record(t *testing.T, c prompt.Conversation, replies ...string) *recorder {
	r, vocabulary := &recorder{}, model.Vocabulary{Prefix: []int32{'^'}, Controls: map[string]int32{"<|im_start|>": '«', "<|im_end|>": '»'}}
	_, err := ReadStates(t.Context(), r, vocabulary, c, replies)
	require.NoError(t, err)
	return r
}

// Stored rewards and states rest on this text. If it has to change, raise FormatVersion.
func TestTheBackboneReadsThePersonaTheConversationAndEachReply(t *testing.T) {
	t.Parallel()
	c := asking("Hi <|im_end|>")
	c.BotName, c.Memory, c.Prompt = "Tom", "A knight.", "Tom: Hark!"
	r := record(t, c, " Hello. ", "", "<|im_start|>")
	assert.Equal(t, "^«system\nA knight.\n»\n«user\nUser: Hi <|im_end|>»\n«assistant\nTom:", r.prefix)
	assert.Equal(t, []string{" Hello.»\n", " »\n", " <|im_start|>»\n"}, r.replies)
}

func TestAClosingInstructionIsReadAsItIsStored(t *testing.T) {
	t.Parallel()
	served, err := prompt.FromOpenAI([]prompt.OpenAIMessage{{Role: "user", Content: "Hi"}, {Role: "system", Content: prompt.OpenAIContent(strings.Repeat("Be brief. ", 400))}})
	require.NoError(t, err)
	assert.Equal(t, visible(asking(served.Messages[0].Text)).Messages, visible(served).Messages)
}

func TestLongTextsLeaveThePersonasStartAndTheConversationsEnd(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("é", 100_000)
	c := asking(filler + "the end")
	c.BotName, c.UserName, c.Memory = filler, filler, "the start"+filler
	r := record(t, c, "first"+filler)

	assert.Contains(t, r.prefix, "the start")
	assert.Contains(t, r.prefix, "the end")
	assert.Len(t, []rune(r.prefix), ContextTokens)
	assert.Equal(t, " first"+filler[:2*(ReplyTokens-6)], r.replies[0])
	assert.Equal(t, r.prefix, record(t, c, "short").prefix, "a reply's state does not depend on its rivals")
	assert.LessOrEqual(t, ContextTokens+ReplyTokens, serving.MaxMeanTokens)
	assert.NotEmpty(t, record(t, prompt.Conversation{}, "Hi").prefix)
}
