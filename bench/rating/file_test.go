//go:build bench

package rating_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

const (
	fileModels, fileBattles = 200, 1_000_000
	// fileVoters is the number of voters in the files that name them.
	fileVoters = 100_000
	// Each program runs this often, in turn with the others, and its fastest run counts.
	rounds = 3
)

func TestPeerFileToRatings(t *testing.T) {
	tiltyard, python := program(t, "TILTYARD_BIN"), program(t, "RATING_PYTHON")
	evict(t, tiltyard)
	for _, format := range []struct{ name, header, row string }{
		{"csv", "model_a,model_b,winner\n", "vendor/model-%03d,vendor/model-%03d,%s\n"},
		{"jsonl", "", `{"model_a":"vendor/model-%03d","model_b":"vendor/model-%03d","winner":"%s"}` + "\n"},
		{"voters.csv", "model_a,model_b,winner,judge\n", "vendor/model-%03d,vendor/model-%03d,%s,arena_user_%d\n"},
		{"voters.jsonl", "", `{"model_a":"vendor/model-%03d","model_b":"vendor/model-%03d","winner":"%s","judge":"arena_user_%d"}` + "\n"},
	} {
		t.Run(format.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "battles."+format.name)
			writeLog(t, path, format.header, format.row)
			compare(t, [3][]string{
				{tiltyard, "rate", path, "--prior", "0", "--json"},
				{python, "peers.py", "arena-rank", path},
				{python, "peers.py", "evalica", path},
			})
		})
	}
}

func writeLog(t *testing.T, path, header, row string) {
	file, err := os.Create(path)
	require.NoError(t, err)
	out, arena := bufio.NewWriter(file), ratingtest.NewArena(1, fileModels, 100)
	arena.TieRate = 0.3
	winners := map[float64]string{1: "model_a", 0.5: "tie", 0: "model_b"}
	fmt.Fprint(out, header)
	for range fileBattles {
		a, b := arena.Pair(fileModels)
		cells := []any{a, b, winners[arena.Score(arena.Strengths[a], arena.Strengths[b])], arena.IntN(fileVoters)}
		fmt.Fprintf(out, row, cells[:strings.Count(row, "%")]...)
	}
	require.NoError(t, out.Flush())
	require.NoError(t, file.Close())
}

func compare(t *testing.T, commands [3][]string) {
	var best [3]cost
	var ratings [3]map[string]float64
	for round := range rounds {
		for i, command := range commands {
			out, c := measure(t, exec.CommandContext(t.Context(), command[0], command[1:]...))
			ratings[i] = parseRatings(t, out)
			if round == 0 || c.wall < best[i].wall {
				best[i].wall, best[i].cpu = c.wall, c.cpu
			}
			best[i].megabytes = max(best[i].megabytes, c.megabytes)
		}
	}
	ratio := func(i int) float64 { return best[i].wall.Seconds() / best[0].wall.Seconds() }
	targets := [3]string{
		"under 100 MB: " + verdict(t, best[0].megabytes < 100),
		"10x or more: " + verdict(t, ratio(1) >= 10),
		"over 1x: " + verdict(t, ratio(2) > 1),
	}
	fmt.Printf("%d battles among %d models, from file to ratings\n", fileBattles, fileModels)
	fmt.Printf("%-24s %7s %7s %6s %7s %7s %10s  %s\n", "", "wall s", "CPU s", "MB", "wall x", "CPU x", "points off", "target")
	for i, name := range [3]string{"tiltyard", "arena-rank", "evalica (no intervals)"} {
		var off float64
		for model, value := range ratings[0] {
			off = max(off, math.Abs(value-ratings[i][model]))
		}
		c := best[i]
		fmt.Printf("%-24s %7.2f %7.2f %6.0f %7.1f %7.1f %10.1e  %s\n",
			name, c.wall.Seconds(), c.cpu.Seconds(), c.megabytes, ratio(i), c.cpu.Seconds()/best[0].cpu.Seconds(), off, targets[i])
		require.Less(t, off, 0.5, "%s found other ratings", name)
	}
}

func parseRatings(t *testing.T, out []byte) map[string]float64 {
	var report struct {
		Models []struct {
			Model  string
			Rating float64
		}
	}
	require.NoError(t, json.Unmarshal(out, &report))
	require.Len(t, report.Models, fileModels)
	ratings := map[string]float64{}
	for _, m := range report.Models {
		ratings[m.Model] = m.Rating
	}
	return ratings
}
