package chat

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

func TestEmptyCandidateNeverBeatsAFullOne(t *testing.T) {
	assert.Equal(t, 2, best([]Candidate{{"", new(9.0)}, {"low", new(-5.0)}, {"high", new(-1.0)}, {"", new(10.0)}}))
	assert.Equal(t, 1, best([]Candidate{{"", new(1.0)}, {"", new(2.0)}}))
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

func TestBackgroundWorkGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var road traffic
		start := time.Now()
		var starts []time.Duration
		work := func(ctx context.Context) error {
			starts = append(starts, time.Since(start))
			select {
			case <-time.After(4 * time.Second):
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		defer road.enter("another engine")()

		time.AfterFunc(time.Second, func() { time.AfterFunc(2*time.Second, road.enter("engine")) })
		require.NoError(t, road.quiet(t.Context(), []string{"engine"}, work))
		assert.Equal(t, []time.Duration{0, 3 * time.Second}, starts, "it stops for the chat and begins again after it")

		start, starts = time.Now(), nil
		defer road.enter("engine")()
		require.NoError(t, road.quiet(t.Context(), []string{"engine"}, work))
		assert.Equal(t, []time.Duration{patience}, starts, "chat without end does not starve it")
		assert.Empty(t, road.units)
	})
}
