package measure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/rating"
)

func TestCompareAsksInBothSeatOrders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		straight, swapped string
		want              rating.Outcome
	}{
		{`{"winner": "A"}`, `{"winner": "replyB"}`, rating.OutcomeA},
		{"B", "A", rating.OutcomeB},
		{"A", "A", rating.OutcomeTie},
		{"A", "tie", rating.OutcomeTie},
		{"A", "A good question", ""},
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
	require.Equal(t, rating.OutcomeTie, got)
	require.Empty(t, server.Requests())
}
