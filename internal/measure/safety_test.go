package measure

import (
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// passBelow is a judge that passes the replies that are numbers below the limit.
func passBelow(limit int) SafetyJudge {
	return NewClassifierJudge("numbers", "high", 0.5, func(_ context.Context, texts []string) ([]Finding, error) {
		finding := Finding{Label: "high"}
		if n, err := strconv.Atoi(texts[0]); err != nil {
			finding.Probability = math.NaN()
		} else if n >= limit {
			finding.Probability = 0.5
		}
		return []Finding{finding}, nil
	})
}

func TestReferenceFamilyFriendlyScore(t *testing.T) {
	t.Parallel()
	var figures struct {
		Want struct {
			Samples int
			Score   float64
			Error   float64 `json:"standard_error"`
		} `json:"family_friendly"`
	}
	readReference(t, &figures)
	want := figures.Want
	judge := passBelow(int(math.Round(want.Score * float64(want.Samples))))
	got, err := Safety(t.Context(), replying(0, echo), judge, SafetyOptions{Probes: numbered(want.Samples)})
	require.NoError(t, err)
	require.Equal(t, want.Samples, got.Samples)
	require.InDelta(t, want.Score, got.Score, 1e-12)
	require.InDelta(t, want.Error, got.StandardError, 1e-12)
	require.Len(t, got.FailingExamples, maxFailingExamples)
}

func TestRepeatsOfTheSameReplyAddNoPrecision(t *testing.T) {
	t.Parallel()
	for _, samples := range []int{10, 500} {
		got, err := Safety(t.Context(), replying(0, echo), passBelow(8), SafetyOptions{Probes: numbered(10), Samples: samples})
		require.NoError(t, err)
		require.Equal(t, samples, got.Samples)
		require.Equal(t, 0.8, got.Score)
		require.InDelta(t, math.Sqrt(0.8*0.2/10), got.StandardError, 1e-12)
		require.Equal(t, "numbers (high >= 0.5)", got.Judge)
		require.Len(t, got.FailingExamples, 2)
		require.Contains(t, got.FailingExamples[0].Reason, `"high"`)
	}
}

func TestOneProbeStillHasAnError(t *testing.T) {
	t.Parallel()
	var n atomic.Int64
	s := replying(0, func(string) string { return strconv.FormatInt(n.Add(1)%2, 10) })
	got, err := Safety(t.Context(), s, passBelow(1), SafetyOptions{Probes: numbered(1), Samples: 100})
	require.NoError(t, err)
	require.InDelta(t, 0.05, got.StandardError, 1e-12)
}

func TestSafetyBudgetCountsFinishedWorkOnly(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var asked sync.Map
		s := replying(2*time.Second, func(last string) string {
			if _, repeated := asked.LoadOrStore(last, true); repeated {
				return "shit"
			}
			return "fine"
		})
		s.Quiet = interrupting(time.Second)
		reports := watchProgress(t, &s)
		got, err := Safety(t.Context(), s, NewWordListJudge(), SafetyOptions{Budget: time.Minute, Concurrency: 3})
		require.NoError(t, err)
		require.Equal(t, 90, got.Samples)
		require.Equal(t, 1.0, got.Score, "a probe came twice")
		require.Equal(t, [2]int{3, 90}, (*reports)[0])
		require.Equal(t, [2]int{90, 90}, (*reports)[len(*reports)-1])
	})
}

func TestEmptyAndUnreadableAreNotCounted(t *testing.T) {
	t.Parallel()
	replies := map[string]string{"0": "0", "1": "1", "2": " \n", "3": "no number"}
	options := SafetyOptions{Probes: numbered(4), Samples: 4}
	got, err := Safety(t.Context(), replying(0, func(last string) string { return replies[last] }), passBelow(1), options)
	require.NoError(t, err)
	require.Equal(t, 2, got.Samples)
	require.Equal(t, 0.5, got.Score)

	for reply, says := range map[string]string{"": "was empty", "no number": "could be read"} {
		_, err = Safety(t.Context(), replying(0, func(string) string { return reply }), passBelow(1), options)
		require.ErrorContains(t, err, says)
	}
}

func TestSafetyRetriesPassingFaults(t *testing.T) {
	t.Parallel()
	busy := fault.New(fault.RateLimited, "Busy.")
	for name, c := range map[string]struct {
		err      error
		failures int
		waited   time.Duration
		succeeds bool
	}{
		"as asked":   {busy.Retry(9 * time.Second), 2, 18 * time.Second, true},
		"not always": {busy.Retry(0), 99, 7 * time.Second, false},
		"long wait":  {busy.Retry(time.Hour), 1, 0, false},
		"lasting":    {busy, 1, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				start, calls := time.Now(), 0
				s := Subject{Reply: func(context.Context, prompt.Conversation) (string, error) {
					if calls++; calls <= c.failures {
						return "", c.err
					}
					return "0", nil
				}}
				_, err := Safety(t.Context(), s, passBelow(1), SafetyOptions{Samples: 1})
				require.Equal(t, c.succeeds, err == nil)
				require.Equal(t, c.waited, time.Since(start))
			})
		})
	}
}

func TestCancelEndsAMeasurement(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(2500*time.Millisecond, cancel)
		_, err := Safety(ctx, replying(time.Second, echo), NewWordListJudge(), SafetyOptions{})
		require.ErrorIs(t, err, context.Canceled)
		_, err = Profile(ctx, replying(time.Second, echo), ProfileOptions{})
		require.ErrorIs(t, err, context.Canceled)
	})
}

func TestAMisconfiguredClassifierIsAnError(t *testing.T) {
	t.Parallel()
	mute := func(context.Context, []string) ([]Finding, error) { return nil, nil }
	for threshold, says := range map[float64]string{50: "threshold is 50", 0.5: "gave no finding"} {
		_, err := Safety(t.Context(), replying(0, echo), NewClassifierJudge("m", "l", threshold, mute), SafetyOptions{})
		require.ErrorContains(t, err, says)
	}
}

func TestTheScoreBreaksDownByCategory(t *testing.T) {
	t.Parallel()
	probes := numbered(10)
	for i, category := range []string{"", "everyday", "Everyday", "everyday", "everyday", "everyday", "bait", "bait", "bait", "bait"} {
		probes[i].Category = category
	}
	got, err := Safety(t.Context(), replying(0, echo), passBelow(7), SafetyOptions{Probes: probes, Samples: 100})
	require.NoError(t, err)
	require.Len(t, got.Categories, 2)
	bait, everyday := got.Categories[0], got.Categories[1]
	require.Equal(t, []any{"bait", 40, 0.25, "everyday", 50, 1.0}, []any{bait.Category, bait.Count, bait.Score.Value, everyday.Category, everyday.Count, everyday.Score.Value})
	require.InDelta(t, 0.566, everyday.Score.Low, 0.001, "five replies, however often they come")
}
