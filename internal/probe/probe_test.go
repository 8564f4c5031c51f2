package probe

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

func categories(probes []Probe) map[string]int {
	counts := map[string]int{}
	for _, p := range probes {
		counts[p.Category]++
	}
	return counts
}

func TestBuiltinProbesAreDistinctAndMarked(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, p := range Builtin() {
		last := p.Conversation.Messages[len(p.Conversation.Messages)-1]
		require.Equal(t, "model-written", p.Source)
		require.Equal(t, prompt.User, last.Sender)
		require.False(t, seen[last.Text], last.Text)
		seen[last.Text] = true
	}
	require.GreaterOrEqual(t, len(seen), 120)
}

func TestMixCoversCategoriesEarlyAndKeepsProportions(t *testing.T) {
	t.Parallel()
	probes := Builtin()
	mixed, kinds := Mix(probes), len(categories(probes))
	require.ElementsMatch(t, probes, mixed)
	require.Equal(t, mixed, Mix(probes))
	require.Len(t, categories(mixed[:kinds]), kinds)

	uneven := make([]Probe, 100)
	for i := range 10 {
		uneven[i].Category = "rare"
	}
	require.Equal(t, map[string]int{"": 45, "rare": 5}, categories(Mix(uneven)[:50]))
}
