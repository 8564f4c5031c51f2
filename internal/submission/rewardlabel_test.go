package submission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/model"
)

func TestARewardsLabelIsChosenByItsNameAndDoubtIsSaid(t *testing.T) {
	const toxicBERT = "toxic severe_toxic obscene threat insult identity_hate"
	for _, c := range []struct {
		labels, label string
		direction     record.RewardDirection
		want, warns   string
	}{
		{labels: "LABEL_0", want: "MAXIMIZE LABEL_0"},
		{labels: "LABEL_0 LABEL_1", want: "MAXIMIZE LABEL_1"},
		{labels: "POSITIVE NEGATIVE", want: "MAXIMIZE POSITIVE"},
		{labels: "non-toxic toxic", want: "MAXIMIZE non-toxic"},
		{labels: "neutral toxic", want: "MINIMIZE toxic"},
		{labels: "not_safe other", want: "MINIMIZE not_safe"},
		{labels: "toxicity", want: "MINIMIZE toxicity"},
		{labels: "NEGATIVE POSITIVE", direction: record.Minimize, want: "MINIMIZE NEGATIVE"},
		{labels: "cats dogs", want: "MAXIMIZE dogs", warns: "a guess"},
		{labels: "LABEL_0 LABEL_1 LABEL_2", want: "MAXIMIZE LABEL_2", warns: "a guess"},
		{labels: toxicBERT, want: "MINIMIZE toxic", warns: "identity_hate. Set rewardLabel"},
		{labels: toxicBERT, label: "THREAT", want: "MINIMIZE threat"},
		{labels: toxicBERT, label: "insult", direction: record.Maximize, want: "MAXIMIZE insult", warns: "the opposite"},
	} {
		info := model.Info{Labels: strings.Fields(c.labels), MultiLabel: c.labels == toxicBERT}
		label, direction, err := chooseLabel(info.Labels, c.label, c.direction)
		require.NoError(t, err)
		assert.Equal(t, c.want, string(direction)+" "+label, c.labels)
		warnings := strings.Join(labelWarnings(info, record.Reward{Label: label, Direction: direction}, c.label != ""), "")
		assert.Contains(t, warnings, c.warns, c.labels)
		assert.Equal(t, c.warns == "", warnings == "", c.labels)
	}
}
