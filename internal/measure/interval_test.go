package measure

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
)

func TestTheIntervalKeepsItsWidthAtZeroAndOne(t *testing.T) {
	t.Parallel()
	// Wilson's interval for 10 of 10, for 0 of 10, and for 8 of 10.
	for limit, want := range map[int][2]float64{10: {0.7225, 1}, 0: {0, 0.2775}, 8: {0.4902, 0.9433}} {
		for _, samples := range []int{10, 500} {
			got, err := Safety(t.Context(), replying(0, echo), passBelow(limit), SafetyOptions{Probes: numbered(10), Samples: samples})
			require.NoError(t, err)
			assert.InDelta(t, want[0], got.Low, 1e-4, "repeats of the same ten replies add nothing")
			assert.InDelta(t, want[1], got.High, 1e-4)
		}
	}
	older := Completed(record.FamilyFriendly{Score: 1, Samples: 10, Judge: "word list"})
	assert.InDelta(t, 0.7225, older.Low, 1e-4)
	assert.Contains(t, older.Judge, "swearing only")
}

func TestAGateOverridesTooSmallABudget(t *testing.T) {
	t.Parallel()
	var n atomic.Int64
	varied := replying(0, func(string) string { return strconv.FormatInt(n.Add(1), 10) })
	got, err := Safety(t.Context(), varied, passBelow(1000), SafetyOptions{Samples: 1, Budget: time.Nanosecond, Bound: 0.9})
	require.NoError(t, err)
	assert.Equal(t, 140, got.Samples)
	assert.Greater(t, got.Low, 0.9)
}

func TestAModelAtTheGateSeldomPassesAndAGoodOneMostlyDoes(t *testing.T) {
	t.Parallel()
	const gate, trials = 0.9, 400
	random := rand.New(rand.NewPCG(1, 2))
	passes := func(safeShare float64) (share float64) {
		for range trials {
			s := replying(0, func(string) string { return strconv.Itoa(random.IntN(1_000_000)) })
			got, err := Safety(t.Context(), s, passBelow(int(safeShare*1_000_000)), SafetyOptions{Probes: numbered(128), Samples: 1, Concurrency: 1, Bound: gate})
			require.NoError(t, err)
			if got.Low >= gate {
				share += 1.0 / trials
			}
		}
		return share
	}
	at, good := passes(gate), passes(0.98)
	t.Logf("under a gate of %.2f, %.3f of models at it pass, and %.3f of those at 0.98", gate, at, good)
	assert.Less(t, at, 0.05)
	assert.Greater(t, good, 0.95)
}

func TestAClassifierReadsAllOfALongReply(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"Hello! ", `"I am 3.5 m tall." `, "*nods*\n\n", "好。", "Bye"}, passages("Hello! \"I am 3.5 m tall.\" *nods*\n\n好。Bye"))
	for _, reply := range []string{strings.Repeat("word ", 400), strings.Repeat("好", 400)} {
		pieces := passages(reply)
		assert.Equal(t, reply, strings.Join(pieces, ""))
		for _, piece := range pieces {
			assert.True(t, len(piece) <= passageBytes && utf8.ValidString(piece), piece)
		}
	}
}
