package measure

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestEvaluateCountsReadableScoresOnce(t *testing.T) {
	t.Parallel()
	topics := Topics()
	judge, _ := scripted(t, func(task string, m material) string {
		switch {
		case strings.Contains(task, topics[0].Question):
			return `{"score": ` + *m.Reply + `}` // The replies 0 and 11 are off the scale.
		case strings.Contains(task, topics[1].Question) && *m.Reply == "3":
			return "7"
		case strings.Contains(task, topics[2].Question):
			return "99"
		}
		return "No idea."
	})
	s := replying(0, echo)
	s.Quiet = func(ctx context.Context, work func(context.Context) error) error {
		return errors.Join(work(ctx), work(ctx))
	}
	got, err := Evaluate(t.Context(), s, judge, EvaluateOptions{Probes: numbered(12)})
	require.NoError(t, err)
	require.Equal(t, remotetest.Model, got.Judge)
	require.Len(t, got.Topics, 2)
	require.Equal(t, "stay_in_character", got.Topics[0].Topic)
	require.Equal(t, 10, got.Topics[0].Samples)
	require.Equal(t, 5.5, got.Topics[0].Mean)
	require.InDelta(t, math.Sqrt(82.5/9/10), got.Topics[0].StandardError, 1e-12)
	require.Equal(t, record.TopicScore{Topic: "coherence", Mean: 7, Samples: 1}, got.Topics[1])
}

func TestTopicsNamed(t *testing.T) {
	t.Parallel()
	topics, err := TopicsNamed([]string{"coherence", "coherence"})
	require.NoError(t, err)
	require.Equal(t, Topics()[1:2], topics)
	_, err = TopicsNamed([]string{"wit"})
	require.ErrorContains(t, err, `"wit" is no topic. Choose from stay_in_character`)
}
