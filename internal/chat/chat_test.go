package chat

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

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
