package battlelog

import (
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating"
)

func write(t *testing.T, newWriter func(io.Writer, Format) *Writer, format Format, exports ...Export) string {
	t.Helper()
	var out strings.Builder
	w := newWriter(&out, format)
	for _, e := range exports {
		require.NoError(t, w.Write(e))
	}
	require.NoError(t, w.Flush())
	return out.String()
}

func TestBattleExport(t *testing.T) {
	t.Parallel()
	e := Export{
		ID: "7", Time: time.Unix(1714564800, 0), A: "a", B: "@b", Outcome: rating.OutcomeBothBad,
		Conversation: map[string]string{"memory": "m"}, ReplyA: "=1+1", ReplyB: "x;=2",
	}
	assert.JSONEq(t, `{"id":"7","time":"2024-05-01T12:00:00Z","model_a":"a","model_b":"@b","winner":"both_bad",
		"conversation":{"memory":"m"},"response_a":"=1+1","response_b":"x;=2"}`, write(t, NewBattleWriter, JSONL, e))
	assert.Equal(t, byteOrderMark+"id,time,model_a,model_b,winner,conversation,response_a,response_b\r\n"+
		`"7","2024-05-01T12:00:00Z","a","'@b","both_bad","{""memory"":""m""}","'=1+1","x;=2"`+"\r\n",
		write(t, NewBattleWriter, CSV, e))
}

func TestAwkwardTextSurvivesAnExportAndIsNoFormula(t *testing.T) {
	t.Parallel()
	random, alphabet := rand.New(rand.NewPCG(1, 0)), []rune("=+-@'\",;\t\r\n #\\{}é語😀a")
	text := func() string {
		runes := make([]rune, random.IntN(5))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	// CSV does not keep the kind of a line end.
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
	var exports []Export
	var want []Battle
	for i := range 2000 {
		e := Export{
			ID: text(), Time: time.Unix(int64(i), 0).UTC(), A: strings.TrimSpace(text() + "1"), B: strings.TrimSpace(text() + "2"),
			Outcome: []rating.Outcome{rating.OutcomeA, rating.OutcomeB, rating.OutcomeTie, rating.OutcomeBothBad}[i%4], Conversation: []string{text()}, ReplyA: text(), ReplyB: text(),
		}
		exports = append(exports, e)
		want = append(want, Battle{
			A: plain(e.A), B: plain(e.B), Outcome: e.Outcome,
			LengthA: utf8.RuneCountInString(plain(e.ReplyA)), LengthB: utf8.RuneCountInString(plain(e.ReplyB)),
		})
	}
	for _, format := range []Format{JSONL, CSV} {
		got, _, err := read(write(t, NewBattleWriter, format, exports...), Options{Lengths: true})
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for i := range got {
			got[i].Line, got[i].A, got[i].B = 0, plain(got[i].A), plain(got[i].B)
			require.Equal(t, want[i], got[i])
		}
	}

	rows, err := csv.NewReader(strings.NewReader(write(t, NewBattleWriter, CSV, exports...))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 1+len(exports))
	for _, row := range rows {
		for _, cell := range row {
			require.NotEqual(t, 0, strings.IndexAny(strings.TrimLeft(cell, " \t\r\n"), "=+-@"), "%q", cell)
		}
	}
}

func TestWriterReportsFailures(t *testing.T) {
	t.Parallel()
	full := errors.New("disk full")
	reader, broken := io.Pipe()
	reader.CloseWithError(full)
	w := NewBattleWriter(broken, CSV)
	require.ErrorContains(t, w.Write(Export{Outcome: "skipped"}), "unknown outcome")
	require.NoError(t, w.Write(Export{Outcome: rating.OutcomeTie}))
	require.ErrorIs(t, w.Flush(), full)
}

func TestOnlyAVoterWriterExportsVoters(t *testing.T) {
	t.Parallel()
	exports := []Export{{A: "a", B: "b", Outcome: rating.OutcomeTie}, {A: "a", B: "b", Outcome: rating.OutcomeTie, Voter: "@v"}}
	for _, format := range []Format{JSONL, CSV} {
		battles, _, err := read(write(t, NewVoterWriter, format, exports...), Options{})
		require.NoError(t, err)
		assert.Equal(t, []string{"", "@v"}, []string{battles[0].Voter, battles[1].Voter})
		assert.NotContains(t, write(t, NewBattleWriter, format, exports...), "@v")
	}
}
