package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runRate(t *testing.T, log string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var cmd rateCmd
	_, err = kong.Must(&cmd).Parse(args)
	require.NoError(t, err)
	var out, warnings strings.Builder
	err = cmd.run(t.Context(), strings.NewReader("model_a,model_b,winner\n"+log), &out, &warnings)
	return out.String(), warnings.String(), err
}

func TestRatePrintsJSON(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "log")
	log := "left,right,winner\n" + strings.Repeat("a,b,left\nb,c,left\nb,c,right\n", 5) + "x,y,tie\n"
	require.NoError(t, os.WriteFile(path, []byte(log), 0o600))
	out, warnings, err := runRate(t, "", path, "--json")
	require.NoError(t, err)
	assert.Contains(t, warnings, "2 groups that never met")

	var report struct{ Models []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	require.Len(t, report.Models, 5)
	best := report.Models[0]
	assert.Equal(t, "a", best["model"])
	assert.InDelta(t, 1247.845, best["rating"], 1e-3)
	assert.Positive(t, best["standardError"])
	assert.Equal(t, []any{1.0, 2.0}, []any{best["group"], report.Models[4]["group"]})
}

func TestRatePrintsATable(t *testing.T) {
	t.Parallel()
	out, warnings, err := runRate(t, strings.Repeat("a,b,model_a\n", 100)+strings.Repeat("b,a,model_a\n", 10)+"a,a,tie\n", "-", "--prior", "0")
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, `  Rank  Range  Rating  95% interval  Battles  Win rate  Model
     1    1-1  1200.0  1144 to 1256      110     90.9%  a
     2    2-2   800.0    744 to 856      110      9.1%  b

Battles: 110. Models: 2. Format: FastChat.
Skipped battles of a model against itself: 1.
`, out)
}

func TestRateKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	const log = "\"a\x1b[2J\u009b\u202e\t\nb\",\"A\x1b[2J\u009b\u202e\t\nb\",model_a\n"
	for _, args := range [][]string{{"-"}, {"-", "--json"}, {"-", "--prior=0"}} {
		out, warnings, err := runRate(t, log, args...)
		if err != nil {
			out = err.Error()
		}
		assert.Contains(t, out, `[2J\u009b\u202e`)
		assert.False(t, strings.ContainsAny(out+warnings, "\x1b\u009b\u202e\t"), "%q", out+warnings)
	}
}

func TestRateExplainsFailures(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		`because "champion" won every battle`: {"-", "--prior", "0"},
		"The prior is -2":                     {"-", "--prior=-2"},
		"raise --max-line-bytes":              {"-", "--max-line-bytes", "10"},
		"no such file":                        {filepath.Join(t.TempDir(), "absent")},
	} {
		out, _, err := runRate(t, "a,b,tie\nchampion,a,model_a\n", args...)
		require.ErrorContains(t, err, want)
		assert.Empty(t, out)
	}
}

func TestRateAllowsForVoters(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "log")
	log := "model_a,model_b,winner,judge\n" + strings.Repeat("a,b,model_a,ann\n", 90) + strings.Repeat("a,b,model_b,bob\na,b,tie,cy\n", 30) +
		"a,b,tie,\nx,y,model_a,ann\nx,y,tie,ann\n"
	require.NoError(t, os.WriteFile(path, []byte(log), 0o600))
	out, warnings, err := runRate(t, "", path)
	require.NoError(t, err)
	assert.Regexp(t, `1 +1-2 +1072\.\d .* 151 +3\+\? +69.9%  a\n`, out, "ann's votes alone do not settle the ranks")
	assert.Contains(t, out, "Voters: 3. The intervals and ranges allow for them.\n? Some battles have no known voter")
	assert.Contains(t, warnings, "A rating from 1 voter is that voter's taste")

	rate := func(args ...string) (report rateReport) {
		out, _, err := runRate(t, "", append(args, path, "--json")...)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(out), &report))
		return report
	}
	clustered, independent := rate(), rate("--independent")
	assert.Equal(t, []any{3, false, true}, []any{clustered.Voters, clustered.Independent, independent.Independent})
	assert.Equal(t, []int{3, 1, 1}, []int{clustered.Models[0].NumVoters, clustered.Models[0].NumUnattributed, independent.Models[0].WorstRank})

	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(log, "judge", "other", 1)), 0o600))
	for i, row := range rate().Models {
		assert.Equal(t, row.Rating, clustered.Models[i].Rating)
		assert.Equal(t, row.StandardError, independent.Models[i].StandardError)
	}
}
