package battlelog

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
)

const (
	csvHeader = "model_a,model_b,winner\n"
	cleanCSV  = csvHeader + "Zoë 7B,max,model_a\nmax,kit,model_b\nkit,Zoë 7B,tie\n"
	cleanJSON = `{"model_a": "Zoë 7B", "model_b": "max", "winner": "model_a"}
{"model_a": "max", "model_b": "kit", "winner": "model_b", "turns": [{"winner": "}\"\\"}]}
{"winner": "tie", "model_b": "Zo\u00eb 7B", "model_a": "kit"}
`
	cleanArray = `[{"model_a": "Zoë 7B", "model_b": "max", "winner": "model_a"},
{"model_a": "max", "model_b": "kit", "winner": "model_b"}, {"model_a": "kit", "model_b": "Zoë 7B", "winner": "tie"}]`
)

func readFrom(file io.Reader, opts Options) ([]Battle, Summary, error) {
	r, err := NewReader(context.Background(), file, opts)
	if err != nil {
		return nil, Summary{}, err
	}
	var battles []Battle
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			return battles, r.Summary(), nil
		} else if err != nil {
			return battles, r.Summary(), err
		}
		battles = append(battles, b)
	}
}

func read(file string, opts Options) ([]Battle, Summary, error) {
	return readFrom(strings.NewReader(file), opts)
}

func brief(battles []Battle) (lines []string) {
	for _, b := range battles {
		lines = append(lines, fmt.Sprintf("%s|%s|%s", b.A, b.B, winnerCells[b.Outcome]))
	}
	return lines
}

func pack(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func samples() map[string]string {
	replace := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	return map[string]string{
		"CSV":           cleanCSV,
		"semicolons":    replace(cleanCSV, ",", ";"),
		"tabs":          replace(cleanCSV, ",", "\t"),
		"index column":  "\t" + replace(strings.TrimSpace(cleanCSV), ",", "\t", "\n", "\n0\t"),
		"number column": "#," + replace(strings.TrimSpace(cleanCSV), "\n", "\n#1,"),
		"sep line":      "sep=^\n" + replace(cleanCSV, ",", "^"),
		"typed by hand": replace(cleanCSV, csvHeader, " Model A , MODEL-B,Winner\n", ",max,model_a", ` , "max", Model A`, "tie", "TIE"),
		"title rows":    "[Arena] \"results, May\n,,\n# Exported today\n\n" + cleanCSV,
		"blank rows":    replace(cleanCSV, "\n", ",\n\n  \n,,,\n"),
		"joined files":  replace(cleanCSV, "model_b\nkit", "model_b\n# part \"two\"\n"+byteOrderMark+csvHeader+"kit"),
		"code block":    "```csv\n" + cleanCSV + "```",
		"quoted text":   "note," + replace(strings.TrimSpace(cleanCSV), "\n", "\n\"a \"\"b\"\",\nc\","),
		"bare quotes":   "note\t" + replace(strings.TrimSpace(cleanCSV), ",", "\t", "\n", "\nsay \"hi\" at 5\"\t"),
		"Kaggle":        "id,model_a,model_b,winner_model_a,winner_model_b,winner_tie\n1,Zoë 7B,max,1,0,0\n1,max,kit,0.0,1.0,0.0\n1,kit,Zoë 7B,FALSE,,True\n",
		"evalica":       "model_x,winner,left,right\n1,left,Zoë 7B,max\n2,right,max,kit\n3,tie,kit,Zoë 7B\n",
		"letters":       "Model A,Model B,Winner\nZoë 7B,max,A\nmax,kit,[[b]]\nkit,Zoë 7B,Tie (inconsistent)\n",
		"names":         csvHeader + "Zoë 7B,max,Zoë 7B\nmax,kit, KIT\nkit,Zoë 7B,draw\n",
		"votes":         csvHeader + "Zoë 7B,max,leftvote\nmax,kit,B>>A\nkit,Zoë 7B,A=B\n",
		"blind":         "anony," + csvHeader + "True,Zoë 7B,max,model_a\n,max,kit,model_b\n1,kit,Zoë 7B,tie\n",
		"MT-Bench":      "model_1,model_2,g1_winner,g2_winner\nZoë 7B,max,model_1,model_1\nmax,kit,model_2,model_2\nmax,kit,error,tie\nkit,Zoë 7B,model_1,model_2\n",
		"AlpacaEval": `[{"generator_1": "Zoë 7B", "generator_2": "max", "preference": 1.49}, {"generator_1": "max", "generator_2": "kit", "preference": 2},
			{"generator_1": "max", "generator_2": "kit", "preference": null}, {"generator_1": "kit", "generator_2": "Zoë 7B", "preference": 0}]`,
		"Open WebUI CSV":  "id,user_id,chat_id,model_id,sibling_model_ids,rating\n1,u,,Zoë 7B,max,1\n2,u,,max,kit,-1\n3,u,,kit,Zoë 7B,0\n",
		"JSONL":           cleanJSON,
		"JSON":            cleanArray,
		"indented JSON":   "\t" + replace(cleanArray, "{", "\n\t{\n\t\t", ", ", ",\n\t\t"),
		"commented JSON":  "// every winner of today\n" + replace(cleanArray, "}]", "},]"),
		"JSON key case":   replace(cleanArray, `"winner"`, `"Winner"`, `"model_a":`, `"Model A":`),
		"JSON with a NaN": replace(cleanArray, "{", `{"score": NaN, "low": -Infinity, `),
		"Open WebUI": `[{"data": {"model_id": "Zoë 7B", "sibling_model_ids": ["max"], "rating": 1}},
			{"data": {"model_id": "max", "sibling_model_ids": ["kit"], "rating": "-1"}},
			{"data": {"model_id": "kit", "sibling_model_ids": ["Zoë 7B"], "rating": 0}}]`,
	}
}

func TestEveryFormatAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	encode := func(e encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, err := e.NewEncoder().String(text)
			require.NoError(t, err)
			return encoded
		}
	}
	saves := map[string]func(string) string{
		"as it is":         func(s string) string { return s },
		"BOM":              func(s string) string { return byteOrderMark + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"invisible":        func(s string) string { return strings.Replace(s, "Zoë 7B", "Zoe\u0308\u00a07B ", 1) },
		"UTF-16":           encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":         encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"bare UTF-16":      encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"bare UTF-16BE":    encode(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"UTF-32":           encode(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"Windows-1252":     func(s string) string { return encode(charmap.Windows1252)(strings.ReplaceAll(s, byteOrderMark, "")) },
		"gzip":             pack,
	}
	for name, sample := range samples() {
		for how, save := range saves {
			file := save(sample)
			battles, summary, err := readFrom(iotest.OneByteReader(strings.NewReader(file)), Options{Hash: true})
			require.NoError(t, err, "%s, %s", name, how)
			assert.Equal(t, []string{"Zoë 7B|max|model_a", "max|kit|model_b", "kit|Zoë 7B|tie"}, brief(battles), "%s, %s", name, how)
			assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(file))), summary.SHA256)
			assert.Equal(t, how == "Windows-1252", len(summary.Warnings) > 0, "%s, %s", name, how)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	t.Parallel()
	const kaggle = "model_a,model_b,winner_model_a,winner_model_b,winner_tie\n"
	for _, test := range [][2]string{
		{"", "is empty"},
		{"Dear diary", "no header"},
		{csvHeader, "holds no battles"},
		{" [ ] ", "holds no battles"},
		{csvHeader + "a,a,tie", "no battle between two different models"},
		{"PK\x03\x04", "Excel workbook"},
		{pack(cleanCSV)[:40], "damaged or cut short"},
		{"Title\nmodel_a;model_b;victor\n", "Line 2 looks like the header, but lacks winner."},
		{"winner,model_a,model_b,Winner\n", "Line 1 has more than one column for winner."},
		{cleanCSV + "\r\n\"a\nb\",c,tie\ra,b,\x1b[0m", `Line 8 has the unknown winner "\x1b[0m".`},
		{cleanCSV + "a,b,1", `Line 5 has the unknown winner "1".`},
		{cleanCSV + "x,y,max", `Line 5 has the unknown winner "max".`},
		{cleanCSV + "x,y,tiebreak (x)", `Line 5 has the unknown winner`},
		{cleanCSV + "Gpt,gpt,GPT", `Line 5 has the unknown winner "GPT".`},
		{cleanCSV + "B,A,A", `Line 5 has the winner "A", which is ambiguous`},
		{cleanCSV + "x,a,A", `Line 5 has the winner "A", which is ambiguous`},
		{cleanCSV + "Total,,3", `Line 5 has the unknown winner "3".`},
		{cleanCSV + "\x8d\x41,\x8f\x41,tie", "Line 5 has a name for model_a that is not UTF-8. Save the file as UTF-8."},
		{"anony," + csvHeader + "perhaps,a,b,tie", `Line 2 has "perhaps" for anony`},
		{"anony," + csvHeader + "false,a,b,tie", "holds no battles. Skipped 1 battle whose voter saw"},
		{"generator_1,generator_2,preference\na,b,0.7", `Line 2 has "0.7" for preference`},
		{"generator_1,generator_2,preference\nTotal,,", "Line 2 has no name for generator_2."},
		{"model_id,sibling_model_ids,rating\na,['b'],1", "which must be a list of names"},
		{"model_id,sibling_model_ids,rating\na,b,−1\n,,7", `Line 3 has "7" for the rating`},
		{"model_id,sibling_model_ids,rating\na,,1\nb,,-1", "2 Open WebUI rows rate one reply with no sibling"},
		{cleanCSV + "a,b", "Line 5 has no winner."},
		{cleanCSV + " ,b,tie", "Line 5 has no name for model_a."},
		{cleanCSV + "a,b\x00,tie", "Line 5 has a NUL"},
		{cleanCSV + strings.Repeat("x", 257) + ",b,tie", "Line 5 has a name of more than 256 bytes"},
		{cleanCSV + "a,b,tie,extra", "Line 5 has 4 cells, but the header has 3."},
		{cleanCSV + "\"a,b,tie\nc,d,tie\n", "Line 5 has a quote that is never closed"},
		{cleanCSV + `"a"b,c,tie`, "Line 5 has a quote that is never closed, or text after a closing quote."},
		{"model_a,model_b,winner,note\na,b,tie,\"open\nc,d,tie,x\n", "Line 2 has a quote that is never closed"},
		{kaggle + "a,b,1,1,0", "Line 2 has a 1 in 2 of"},
		{kaggle + "a,b,0,0,0", "Line 2 has a 1 in 0 of"},
		{kaggle + "a,b,0,2,0", `Line 2 has "2" for winner_model_b`},
		{cleanJSON + `{"model_a": "a", "model_b": "b"}`, "Line 4 lacks winner."},
		{cleanJSON + `{"model_a": "a", "model_b": null, "winner": "tie"}`, "Line 4 has no name for model_b."},
		{cleanJSON + `{"model_a": "a", "model_b": "b", "winner": "tie", "winner": "tie"}`, "Line 4 has more than one key"},
		{cleanJSON + "{\n\"model_a\": 'a'\n}", "Line 5 is not valid JSON"},
		{cleanJSON + "{\"model_a\": \"a\n" + cleanJSON, "Line 4 is not valid JSON"},
		{cleanJSON + `{"model_a": "a",`, "Line 4 is not valid JSON: unexpected end"},
		{cleanJSON + `{"a":` + strings.Repeat("[", 100_000), "exceeded max depth"},
		{cleanJSON + "oops", `Line 4 has "oops" where a JSON object should start.`},
		{"\n" + strings.TrimSuffix(cleanArray, "]"), "Line 2 starts an array that is never closed."},
		{`{"model_a": ["a"], "model_b": ["b"], "winner": ["tie"]}`, "Line 1 has a list or an object for model_a"},
		{`{"data": [{"left": "a", "right": "b", "winner": "tie"}]}`, "Line 1 has an object that is neither"},
		{`{"data": {"model_id": "a", "sibling_model_ids": ["b"], "rating": 7}}`, `Line 1 has "7" for the rating`},
		{`{"data": {"model_id": "a", "sibling_model_ids": "b", "rating": 1}}`, "must be a list"},
	} {
		_, _, err := read(test[0], Options{})
		require.ErrorContains(t, err, test[1])
		assert.True(t, fault.Is(err, fault.InvalidInput), test[1])
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestLineLimit(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{100, formatBytes - 1, 3 * formatBytes} {
		for _, form := range []string{"note," + csvHeader + "%s,a,b,tie\r\n", "\n" + `{"note":"%s","model_a":"a","model_b":"b","winner":"tie"}` + "\r\n"} {
			room := limit - len(strings.TrimSpace(strings.Split(form, "\n")[1])) + len("%s")
			_, _, err := read(fmt.Sprintf(form, strings.Repeat("x", room)), Options{MaxLineBytes: limit})
			require.NoError(t, err)
			_, _, err = read(fmt.Sprintf(form, strings.Repeat("x", room+1)), Options{MaxLineBytes: limit})
			require.ErrorIs(t, err, ErrLineTooLong)
			require.ErrorContains(t, err, "Line 2 ")
		}
	}
	for _, start := range []string{"", "#", csvHeader, csvHeader + `"`, `[{"a":"`} {
		_, _, err := readFrom(io.MultiReader(strings.NewReader(start), endless('x')), Options{MaxLineBytes: 1 << 20})
		require.ErrorIs(t, err, ErrLineTooLong)
	}
	rows, _, err := read(csvHeader+strings.Repeat("a,b,tie\n", 50_000), Options{MaxLineBytes: 100})
	require.NoError(t, err)
	assert.Len(t, rows, 50_000)
	// The limit is on an element, not on the line that holds the whole array.
	battles, _, err := read("["+strings.Repeat(`{"left":"a","right":"b","winner":"tie"},`, 5000)+"]", Options{MaxLineBytes: 100})
	require.NoError(t, err)
	assert.Len(t, battles, 5000)
}

func TestOtherLimits(t *testing.T) {
	t.Parallel()
	_, _, err := read(cleanCSV, Options{MaxModels: 2})
	require.ErrorContains(t, err, "Line 3 names one model more than the limit of 2.")
	_, _, err = read(pack(cleanCSV+strings.Repeat("\n", 1<<20)), Options{MaxBytes: 1 << 19})
	require.ErrorContains(t, err, "larger than the limit of 512 KiB")
	for _, start := range []string{"", cleanCSV} {
		_, _, err = read(start+strings.Repeat(",", 2*maxSeparators), Options{})
		require.ErrorContains(t, err, "more than 1048576 separators")
	}
	_, _, err = read(cleanCSV, Options{MaxLineBytes: -1})
	assert.True(t, fault.Is(err, fault.OutOfRange))
}

func TestFailedReadIsNeverTakenForTheEnd(t *testing.T) {
	t.Parallel()
	for _, file := range []string{cleanCSV + strings.Repeat("a,b,tie\n", 100), strings.Repeat(cleanJSON, 10)} {
		_, _, err := readFrom(io.MultiReader(strings.NewReader(file), iotest.ErrReader(io.ErrUnexpectedEOF)), Options{})
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
	ctx, cancel := context.WithCancel(t.Context())
	r, err := NewReader(ctx, io.MultiReader(strings.NewReader(cleanCSV), endless('\n')), Options{})
	require.NoError(t, err)
	cancel()
	_, err = r.Tally()
	require.ErrorIs(t, err, context.Canceled)
}

// Every byte of a record must at some time be the last in the buffer.
func TestRecordsThatStraddleTheBuffer(t *testing.T) {
	t.Parallel()
	for start, record := range map[string]string{
		csvHeader:           "\"a\"\"\", b,tie\r\n",
		"note," + csvHeader: "5\",a\",b,tie\r\n",
		"[\n":               `{"left":"a\"","right":"b","winner":"tie"},` + "\r\n",
	} {
		for shift := range len(record) {
			count := formatBytes/len(record) + 2
			file := strings.Repeat(" ", shift) + start + strings.Repeat(record, count) + map[string]string{"[\n": "]"}[start]
			battles, _, err := read(file, Options{})
			require.NoError(t, err)
			require.Len(t, battles, count)
			for i, b := range battles {
				if want := (Battle{Line: i + 2, A: `a"`, B: "b", Outcome: rating.OutcomeTie}); b != want {
					require.Equal(t, want, b)
				}
			}
		}
	}
}

func TestSelfBattlesAndNamesThatDifferInCase(t *testing.T) {
	t.Parallel()
	battles, summary, err := read(csvHeader+"a, a,tie\nGPT,gpt,tie (bothbad)\nGPT,b,both_bad\n", Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"GPT|gpt|both_bad", "GPT|b|both_bad"}, brief(battles))
	assert.Equal(t, Summary{
		Source: FastChat, Battles: 2, SelfBattles: 1,
		Warnings: []string{`"GPT" and "gpt" differ only in case, and count as two models.`},
	}, summary)
}

func TestNamesThatAreNearlyEqualGetAWarning(t *testing.T) {
	t.Parallel()
	_, summary, err := read(csvHeader+"kit 7,kit 7.,tie\nｋｉｔ 7,kit7,tie\ngpt-4.1,gpt-41,tie\n", Options{})
	require.NoError(t, err)
	require.Len(t, summary.Warnings, 3)
	assert.Equal(t, `"kit 7" and "kit 7." differ only in spacing, width or final punctuation, and count as two models.`, summary.Warnings[0])
}

func TestBattlesThatWereNotBlindAreSkippedAndCounted(t *testing.T) {
	t.Parallel()
	row := `{"model_a": "a", "model_b": "b", "winner": "model_a", "anony": %s}`
	_, summary, err := read(fmt.Sprintf(row+row+row+row, "true", "false", `"False"`, "null"), Options{})
	require.NoError(t, err)
	assert.Equal(t, Summary{
		Source: FastChat, Battles: 2, NotBlind: 2,
		Warnings: []string{"Skipped 2 battles whose voter saw the models' names (anony is false)."},
	}, summary)
	assert.Equal(t, 2, summary.Skipped())
}

func TestAFormatsOwnWordIsNeverAmbiguous(t *testing.T) {
	t.Parallel()
	battles, _, err := read(csvHeader+"B,A,model_a\nmodel_b,model_a,model_a\ntie,x,tie\n", Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"B|A|model_a", "model_b|model_a|model_a", "tie|x|tie"}, brief(battles))
}

func FuzzReader(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample)
	}
	f.Add(pack(cleanCSV))
	f.Fuzz(func(t *testing.T, file string) {
		battles, _, err := read(file, Options{MaxLineBytes: 1000, MaxBytes: 1 << 20, Lengths: true})
		if err != nil {
			require.NotNil(t, fault.As(err), "%v", err)
			require.NotContains(t, err.Error(), "\x1b")
			return
		}
		// Whatever was accepted must survive an export.
		for _, format := range []Format{JSONL, CSV} {
			var exports []Export
			for _, b := range battles {
				exports = append(exports, Export{A: b.A, B: b.B, Outcome: b.Outcome})
			}
			again, _, err := read(write(t, NewBattleWriter, format, exports...), Options{})
			require.NoError(t, err)
			lineEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n")
			require.Equal(t, lineEnds.Replace(fmt.Sprint(brief(battles))), lineEnds.Replace(fmt.Sprint(brief(again))))
		}
	})
}
