package preference

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
)

func TestARewardIsLoadedAsItWasSaved(t *testing.T) {
	t.Parallel()
	for _, taste := range []func(string) float64{likesLength, likesContent} {
		reward := train(t, simulate(1, 200, taste), withBackbone()).Reward
		var file strings.Builder
		require.NoError(t, reward.Save(&file))
		loaded, err := Load(strings.NewReader("\ufeff" + file.String()))
		require.NoError(t, err)
		assert.Equal(t, reward, loaded)
		assert.NotContains(t, file.String(), "ooo", "no text of the pairs")
	}
}

// versionOne must load, and score alike, for as long as FormatVersion is 1.
const versionOne = `{"format": "tiltyard-reward", "version": 1, "report": {"outcome": "LEARNED", "pairs": 80},
	"style": {"length": 1, "lengthSquared": 0.5, "empty": 3, "repetition": 10, "lineBreaks": 100, "finished": 4,
		"question": 5, "exclamation": 6, "markup": 7, "echoesUser": 8, "repeatsBot": 9},
	"backbone": {"repo": "a/b", "layers": 2, "quantization": "Q8_0"}, "state": [2]}`

func TestAFileThatIsNoWholeRewardIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`"tiltyard-reward"`, `"other"`, "not the whole file"},
		{`[2]}`, `[2`, "not the whole file"},
		{`"version": 1, "report": {`, `"version": 2, "style": 7, "report": {`, "has version 2, and this Tiltyard reads version 1"},
		{`"empty"`, `"void"`, "damaged"},
		{`[2]`, `[]`, "damaged"},
		{`[2]`, `[1e99]`, "damaged"},
		{`"layers": 2`, `"layers": 0`, "damaged"},
		{`"backbone"`, `"spine"`, "damaged"},
	} {
		_, err := Load(strings.NewReader(strings.Replace(versionOne, c[0], c[1], 1)))
		assert.True(t, fault.Is(err, fault.InvalidInput), c[1])
		assert.ErrorContains(t, err, c[2], c[1])
	}
}
