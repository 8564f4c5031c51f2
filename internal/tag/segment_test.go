package tag_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/tag"
)

func addRecord(tally *tag.Tally, name string, wins, battles int) {
	for i := range battles {
		tally.Add([]string{name}, fmt.Sprint(name, i), float64(min(1, max(0, wins-i))))
	}
}

func TestTheWeakestSegmentComesFirstAndOneLostBattleDoesNot(t *testing.T) {
	t.Parallel()
	var tally tag.Tally
	addRecord(&tally, "lang:en", 600, 1000)
	addRecord(&tally, "lang:fr", 0, 1)
	addRecord(&tally, "lang:es", 5, 29)
	segments := tally.Segments()
	require.Len(t, segments, 3)
	assert.Equal(t, []string{"lang:es", "lang:fr", "lang:en"}, []string{segments[0].Tag, segments[1].Tag, segments[2].Tag})
	assert.Equal(t, 29, segments[0].Count)
	assert.Equal(t, 29, segments[0].Voters)
	assert.InDelta(t, 5.0/29, segments[0].Share.Value, 1e-12)
	assert.Equal(t, segments[:1], tag.Below(segments, 0.5))
}

func TestSegmentsOfAnEvenRecordSeldomRaiseAnAlarm(t *testing.T) {
	t.Parallel()
	const runs, tags = 200, 40
	random := rand.New(rand.NewPCG(1, 2))
	alarms, covered := 0, 0
	for range runs {
		var tally tag.Tally
		for k := range tags {
			// Each of twelve voters has a liking of their own, with a deviation of 100 points.
			for voter := range 12 {
				chance := rating.WinChance(100*random.NormFloat64(), 0)
				for range 10 {
					won := 0.0
					if random.Float64() < chance {
						won = 1
					}
					tally.Add([]string{fmt.Sprint(k)}, fmt.Sprint(voter), won)
				}
			}
		}
		segments := tally.Segments()
		alarms += min(1, len(tag.Below(segments, 0.5)))
		for _, s := range segments {
			if s.Share.Low <= 0.5 && 0.5 <= s.Share.High {
				covered++
			}
		}
	}
	t.Logf("%d of %d runs raised an alarm, and %d of %d intervals cover", alarms, runs, covered, runs*tags)
	assert.LessOrEqual(t, alarms, runs/20)
	assert.Greater(t, float64(covered)/(runs*tags), 0.94)
}

func TestATagForEveryBattleCrowdsOutNoCommonOne(t *testing.T) {
	t.Parallel()
	var tally tag.Tally
	for i := range 2 * tag.MaxSegments {
		tally.Add([]string{fmt.Sprint("chat:", i), "lang:en"}, "", 1)
	}
	segments := tally.Segments()
	require.Len(t, segments, tag.MaxSegments)
	assert.Equal(t, 2*tag.MaxSegments, segments[len(segments)-1].Count)
}
