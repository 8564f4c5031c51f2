package chat

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

func TestEmptyCandidateNeverBeatsAFullOne(t *testing.T) {
	assert.Equal(t, 2, best([]Candidate{{Text: "", Reward: new(9.0)}, {Text: "low", Reward: new(-5.0)}, {Text: "high", Reward: new(-1.0)}, {Text: "", Reward: new(10.0)}}))
	assert.Equal(t, 1, best([]Candidate{{Text: "", Reward: new(1.0)}, {Text: "", Reward: new(2.0)}}))
}

func TestStreamedPiecesAddUpToTheTrimmedText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("a \n\u00a0é")))).Draw(t, "pieces")
		var got string
		send := trimming(func(piece string) { got += piece })
		for _, piece := range pieces {
			send(piece)
		}
		require.Equal(t, strings.TrimSpace(strings.Join(pieces, "")), got)
	})
}

func TestEndpointMessages(t *testing.T) {
	c := prompt.Conversation{BotName: "Ada", Memory: "Kind.", Messages: []prompt.Message{
		{Sender: prompt.User, Text: "too old"}, {Sender: prompt.Bot, Text: "hello"}, {Sender: prompt.User, Text: "hi"},
	}}
	assert.Equal(t, []remote.Message{
		{Role: remote.System, Content: "You are \"Ada\", talking to \"User\".\n\nKind."},
		{Role: remote.Assistant, Content: "hello"},
		{Role: remote.User, Content: "hi"},
	}, endpointMessages(c, 12))
}
