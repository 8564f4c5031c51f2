package arena_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

// request posts the body, or without one gets the path.
func request(t *testing.T, s *harness.Server, c *harness.Client, path, body string) (status int, answer string) {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	r, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	if c.Key != "" {
		r.Header.Set("Authorization", "Bearer "+c.Key)
	}
	response, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func importLog(t *testing.T, s *harness.Server, file string) gjson.Result {
	t.Helper()
	status, answer := request(t, s, s.Admin, "/battles/import?name=log.csv", file)
	require.Equal(t, http.StatusCreated, status, answer)
	return gjson.Parse(answer)
}

func boardRatings(c *harness.Client) map[string]float64 {
	ratings := map[string]float64{}
	for _, row := range c.Do("{ leaderboard(first: 200) { edges { node { rating { value } submission { modelName } } } } }", nil).Get("leaderboard.edges.#.node").Array() {
		ratings[row.Get("submission.modelName").String()] = row.Get("rating.value").Float()
	}
	return ratings
}

func fileRatings(t *testing.T, s *harness.Server, file string) map[string]float64 {
	path, ratings := filepath.Join(t.TempDir(), "log"), map[string]float64{}
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	for _, model := range s.CLI("").JSON("rate", path).Get("models").Array() {
		ratings[model.Get("model").String()] = model.Get("rating").Float()
	}
	return ratings
}

func sameRatings(t *testing.T, want, got map[string]float64) {
	t.Helper()
	require.Len(t, got, len(want))
	assert.InDeltaMapValues(t, want, got, 1e-3)
}

// In cleanLog, a beats b 5-0, and b and c split 5-5.
var cleanLog = "model_a,model_b,winner\n" + strings.Repeat("a,b,model_a\nb,c,model_a\nb,c,model_b\n", 5)

func TestLogsAsPeopleSaveThemGiveTheSameBoard(t *testing.T) {
	t.Parallel()
	s := start(t, "--runtime=none")
	excel := "Battles of March\r\n\r\n" + strings.NewReplacer("model_a,model_b,winner", "Model A;MODEL_B;Winner", ",", ";", "\n", "\r\n;;\r\n").Replace(cleanLog)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(excel)
	require.NoError(t, err)

	for _, file := range []string{cleanLog, "\ufeff" + excel, utf16, cleanLog + "a,a,tie\n"} {
		imported := importLog(t, s, file)
		assert.Equal(t, `["log.csv",15,3,false]`, imported.Get("[name,battles,models,repeat]").Raw)
		sameRatings(t, map[string]float64{"a": 1247.845, "b": 876.0775, "c": 876.0775}, boardRatings(s.Client("")))

		s.Admin.Mutate("battleImportDelete", M{"battleImport": imported.Get("id").String()}, "")
		assert.Equal(t, "[0,0]", s.Admin.Do("{ leaderboard { totalCount } submissions { totalCount } }", nil).Get("[leaderboard.totalCount,submissions.totalCount]").Raw)
	}
}

func TestAFailedImportStoresNothing(t *testing.T) {
	t.Parallel()
	s := start(t, "--runtime=none", "--import-max-line-bytes=2KiB", "--import-max-bytes=64KiB", "--max-body=2KiB")
	long := cleanLog + strings.Repeat("a,c,tie\n", 3000)
	for file, want := range map[string]string{
		long + "a,b,maybe\n":                          "Line 3017",
		long + strings.Repeat("x", 3000) + ",b,tie\n": "--import-max-line-bytes",
		long + long[23:] + long[23:]:                  "larger",
		"name,score\nada,1\n":                         "model_a",
	} {
		status, answer := request(t, s, s.Admin, "/battles/import", file)
		assert.Equal(t, 4, status/100, answer)
		assert.Contains(t, gjson.Get(answer, "errors.0.message").String(), want)
	}
	for c, want := range map[*harness.Client]int{s.Client(""): http.StatusUnauthorized, s.Developer("dev"): http.StatusForbidden} {
		status, _ := request(t, s, c, "/battles/import", cleanLog)
		assert.Equal(t, want, status)
	}
	assert.JSONEq(t, `{"leaderboard": {"totalCount": 0}, "submissions": {"totalCount": 0}, "battleImports": []}`,
		s.Admin.Do("{ leaderboard { totalCount } submissions { totalCount } battleImports { id } }", nil).Raw)
	assert.EqualValues(t, 3015, importLog(t, s, long).Get("battles").Int(), "--max-body does not bound an import")
}

func TestImportedHistoryStandsBesideTheLiveBoard(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	app.Play(8)
	live := boardRatings(app)
	file := cleanLog + "alder,A,tie\nA,a,tie\n"
	first := importLog(t, s, file)
	assert.Contains(t, first.Get("warnings.0").String(), "case")

	status, answer := request(t, s, s.Admin, "/battles/import?name=again", file)
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, `["`+first.Get("id").String()+`",true]`, gjson.Get(answer, "[id,repeat]").Raw)
	importLog(t, s, "left,right,winner\nb,c,left\n")

	assert.InDelta(t, live["alder"], app.Submission("alder_v1", "rating { value }").Get("rating.value").Float(), 1e-6, "a name in a log is never a real submission")
	data := app.Do(`{
		leaderboard { groups totalCount }
		submission(slug: "log-b_v1") { kind numBattles ineligibleReason }
		headToHead(a: "log-b_v1", b: "log-c_v1") { aWins bWins }
		apart: headToHead(a: "log-b_v1", b: "alder_v1") { chanceABetter }
	}`, nil)
	assert.JSONEq(t, `{
		"leaderboard": {"groups": 2, "totalCount": 7},
		"submission": {"kind": "IMPORTED", "numBattles": 16, "ineligibleReason": "model is not deployable"},
		"headToHead": {"aWins": 6, "bWins": 5}, "apart": {"chanceABetter": null}
	}`, data.Raw)
	assert.Contains(t, app.Vote("ann", app.Battle("ann", "Hello."), "A").Raw, "birch_v1", "imported names take no battles")
}

func TestReferenceLogImportsWithTheRatingsOfItsFile(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile(harness.Reference(t, "reference/battles/crowd-comparisons.csv"))
	require.NoError(t, err)
	s := start(t, "--runtime=none")
	importLog(t, s, string(file))
	sameRatings(t, fileRatings(t, s, string(file)), boardRatings(s.Admin))
}

func TestAnExportGivesTheRatingsOfTheBoard(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--min-battles=1000")
	models.Add("cedar", 1000)
	app.Play(450)
	for _, format := range []string{"jsonl", "csv"} {
		_, file := request(t, s, s.Admin, "/battles/export?format="+format, "")
		assert.NotContains(t, file, "voter")
		sameRatings(t, boardRatings(app), fileRatings(t, s, strings.ReplaceAll(file, "_v1", "")))
	}

	_, file := request(t, s, s.Admin, "/battles/export?format=csv&voters=true", "")
	assert.NotContains(t, file, "voter-", "it holds no name")
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	for _, model := range s.CLI("").JSON("rate", path).Get("models").Array() {
		onBoard := app.Submission(model.Get("model").String(), "rating { low numVoters }").Get("rating")
		assert.InDelta(t, onBoard.Get("low").Float(), model.Get("low").Float(), 1e-3)
		assert.Equal(t, onBoard.Get("numVoters").Int(), model.Get("voters").Int())
	}

	seen := map[string]bool{}
	for after, more := (any)(nil), true; more; {
		page := s.Admin.Do(`query($after: Cursor) { battles(first: 100, after: $after, submission: "cedar_v1") { edges { node { id } } pageInfo { hasNextPage endCursor } } }`,
			M{"after": after}).Get("battles")
		for _, id := range harness.Strings(page.Get("edges.#.node.id")) {
			require.False(t, seen[id])
			seen[id] = true
		}
		after, more = page.Get("pageInfo.endCursor").String(), page.Get("pageInfo.hasNextPage").Bool()
	}
	assert.Len(t, seen, int(app.Submission("cedar_v1", "numBattles").Get("numBattles").Int()))
}

func TestADeveloperExportsOnlyTheirShareableVotedBattles(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddModel("acme/first", modeltest.Options{})
	dev, app := s.Developer("dev"), s.Account("app", "FRONTEND")
	own := dev.Deploy("acme/first")
	models := s.Contestants()
	other := models.Add("alder", 1000)

	const formula = `=HYPERLINK("http://example.invalid")`
	conversation := M{"userName": formula, "messages": []M{{"sender": "USER", "text": "hello\x00, \"friend\""}}}
	shared := app.Mutate("battleCreate", M{"voter": "ann@example.invalid", "conversation": conversation, "shareable": true}, harness.BattleFields).Get("battle")
	app.Vote("ann@example.invalid", shared, "B")
	app.Vote("bob", app.Battle("bob", "a tie"), "TIE")
	app.Vote("bob", app.Mutate("battleCreate", battleInput("bob"), harness.BattleFields).Get("battle"), "A")
	app.Battle("bob", "still open")
	dev.Vote("", dev.Battle("", "my own"), "TIE")

	export := func(c *harness.Client, query string) string {
		status, file := request(t, s, c, "/battles/export?"+query, "")
		require.Equal(t, http.StatusOK, status, file)
		assert.NotContains(t, file, "ann@")
		return file
	}
	for query, lines := range map[string]int{"": 2, "submission=" + own: 2, "unrated=true": 3, "shape=pairs": 1, "since=2999-01-01": 0, "since=2020-01-01T00:00:00+01:00": 2} {
		assert.Equal(t, lines, strings.Count(export(dev, query), "\n"), query)
	}
	assert.Empty(t, export(s.Developer("stranger"), ""))

	pair := gjson.Parse(export(dev, "shape=pairs"))
	assert.Equal(t, formula+": hello\x00, \"friend\"\nBot:", pair.Get("prompt").String())
	assert.Equal(t, " "+shared.Get("replyB").String(), pair.Get("chosen").String())
	rows, err := csv.NewReader(strings.NewReader(export(dev, "shape=pairs&format=csv"))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, "'"+pair.Get("prompt").String(), rows[1][0])

	for _, c := range []struct {
		client *harness.Client
		query  string
		status int
	}{{dev, "submission=" + other, 403}, {app, "", 403}, {dev, "voters=true", 403}, {dev, "voters=true&shape=pairs", 403},
		{dev, "form=plain", 400}, {dev, "shape=edits&signal=like", 400}, {dev, "shape=pairs&signal=likes", 400},
		{dev, "format=xlsx", 400}, {dev, "submision=" + own, 400}, {dev, "since=March", 400}} {
		status, answer := request(t, s, c.client, "/battles/export?"+c.query, "")
		assert.Equal(t, c.status, status, fmt.Sprint(c.query, answer))
	}
}
