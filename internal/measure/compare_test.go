package measure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

func TestCompareAsksInBothSeatOrders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		straight, swapped string
		want              Preference
	}{
		{`{"winner": "A"}`, `{"winner": "replyB"}`, PreferA},
		{"B", "A", PreferB},
		{"A", "A", Tie},
		{"A", "tie", Tie},
		{"A", "A good question", Unreadable},
	} {
		judge, _ := scripted(t, func(_ string, m material) string {
			if *m.ReplyA == "text" && *m.ReplyB == "" {
				return c.straight
			}
			return c.swapped
		})
		got, err := judge.Compare(t.Context(), prompt.Conversation{Messages: turns("Hi")}, "text", "")
		require.NoError(t, err)
		require.Equal(t, c.want, got, c)
	}
}

func TestEqualRepliesTieWithoutARequest(t *testing.T) {
	t.Parallel()
	judge, server := scripted(t, func(string, material) string { return "A" })
	got, err := judge.Compare(t.Context(), prompt.Conversation{}, "same", "same")
	require.NoError(t, err)
	require.Equal(t, Tie, got)
	require.Empty(t, server.Requests())
}
