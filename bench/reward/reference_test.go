//go:build bench

package reward_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// pandaLM returns the pairs of PandaLM's test set on which most of its three annotators preferred one reply.
func pandaLM(t *testing.T) (pairs []preference.Pair) {
	file, err := os.ReadFile(harness.Reference(t, "reference/preferences/pandalm-testset-v1.json"))
	require.NoError(t, err)
	for _, row := range gjson.ParseBytes(file).Array() {
		instruction, votes := row.Get("instruction").String(), map[int64]int{}
		for _, annotator := range []string{"annotator1", "annotator2", "annotator3"} {
			votes[row.Get(annotator).Int()]++
		}
		p := preference.Pair{
			Conversation: saying(prompt.Conversation{}, prompt.User, strings.TrimSpace(instruction+"\n\n"+row.Get("input").String())),
			Chosen:       row.Get("response1").String(), Rejected: row.Get("response2").String(), Chat: instruction,
		}
		if votes[2] >= 2 {
			p.Chosen, p.Rejected = p.Rejected, p.Chosen
		}
		if max(votes[1], votes[2]) >= 2 {
			pairs = append(pairs, p)
		}
	}
	require.Len(t, pairs, 894)
	return pairs
}

func TestReferenceAccuracy(t *testing.T) {
	report := train(t, "PandaLM", pandaLM(t), backbone(t, preference.DefaultBackbone().Layers, model.PoolMean))
	assert.GreaterOrEqual(t, report.Accuracy.Value, 0.70)
}
