//go:build bench

package rating_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

const (
	refitModels, refitPool, refitVeterans = 20_000, 100, 5
	// Every two models that are live together play this often in each seat order.
	refitBattles = 10
	// refitProgress is how many points better the last models are than the first.
	refitProgress = 400.0
	// Each row of counts is the work of one of so many voters, who are spread over all of history.
	refitVoters   = 100_000
	childVariable = "RATING_BENCH_CHILD"
)

// TestFullRefit runs itself in a process of its own, whose time and memory include making the counts.
func TestFullRefit(t *testing.T) {
	if os.Getenv(childVariable) != "" {
		refit(t)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFullRefit$")
	cmd.Env = append(os.Environ(), childVariable+"=1")
	out, c := measure(t, cmd)
	fmt.Print(strings.TrimSuffix(string(out), "PASS\n"))
	fmt.Printf("whole process: %.1f s wall, %.1f s CPU (under 30 s: %s), %.0f MB (under 1000 MB: %s)\n",
		c.wall.Seconds(), c.cpu.Seconds(), verdict(t, c.wall < 30*time.Second), c.megabytes, verdict(t, c.megabytes < 1000))
}

func refit(t *testing.T) {
	arena := ratingtest.NewArena(1, refitModels, 50)
	for i := range arena.Strengths {
		arena.Strengths[i] += refitProgress * float64(i) / refitModels
	}
	arena.Counts = make([]rating.Counts, 0, 2*refitModels*refitPool)
	live := arena.PlaySuccession(refitPool, refitVeterans, refitBattles)
	fmt.Printf("%d successive models, %d live at once, of which %d meet everybody: %d rows of counts, %d battles, %d voters\n",
		refitModels, refitPool, refitVeterans, len(arena.Counts), len(arena.Counts)*refitBattles, refitVoters)

	voters := func(yield func([]rating.Counts) bool) {
		var rows []rating.Counts
		for voter := range refitVoters {
			rows = rows[:0]
			for i := voter; i < len(arena.Counts); i += refitVoters {
				rows = append(rows, arena.Counts[i])
			}
			if !yield(rows) {
				return
			}
		}
	}

	start := time.Now()
	board, err := rating.Fit(t.Context(), arena.Counts, rating.Options{Prior: rating.DefaultPrior, Live: live, Voters: voters})
	require.NoError(t, err)
	took := time.Since(start)

	var offset, covered float64
	for _, r := range board.Ratings {
		offset += (r.Value - arena.Strengths[r.Model]) / refitModels
	}
	for _, r := range board.Ratings {
		if low, high := r.Interval(); low <= arena.Strengths[r.Model]+offset && arena.Strengths[r.Model]+offset <= high {
			covered += 100.0 / refitModels
		}
	}
	fmt.Printf("ratings and errors: %.1f s; %.1f%% of the intervals hold the true strength\n", took.Seconds(), covered)
	require.InDelta(t, 95, covered, 3)
}
