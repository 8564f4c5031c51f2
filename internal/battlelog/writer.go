package battlelog

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// byteOrderMark tells Excel that a CSV file is UTF-8.
const byteOrderMark = "\uFEFF"

// winnerCells spells the outcomes as FastChat and LMArena do.
var winnerCells = map[rating.Outcome]string{rating.OutcomeA: "model_a", rating.OutcomeB: "model_b", rating.OutcomeTie: "tie", rating.OutcomeBothBad: "both_bad"}

// Format is the syntax of an export.
type Format int

// The formats. CSV is UTF-8 with a byte-order mark, which Excel needs, and has a header.
const (
	JSONL Format = iota
	CSV
)

// Export is a battle as it leaves the arena.
type Export struct {
	ID      string
	Time    time.Time
	A, B    string
	Outcome rating.Outcome
	// Voter may be empty. Only a writer with voters reads it.
	Voter string
	// Conversation is any value that encoding/json can write, such as a json.RawMessage, or nil once it has
	// expired. In CSV its JSON fills one cell.
	Conversation   any
	ReplyA, ReplyB string
}

// Writer streams battles. Call Flush at the end.
type Writer struct {
	*rowWriter
	voters bool
}

const battleHeader = "id,time,model_a,model_b,winner,conversation,response_a,response_b"

// NewBattleWriter writes battles in a form that a Reader reads back.
func NewBattleWriter(out io.Writer, format Format) *Writer {
	return &Writer{rowWriter: newRowWriter(out, format, battleHeader)}
}

// NewVoterWriter is NewBattleWriter with each battle's voter.
func NewVoterWriter(out io.Writer, format Format) *Writer {
	return &Writer{rowWriter: newRowWriter(out, format, battleHeader+",voter"), voters: true}
}

// Write adds a battle.
func (w *Writer) Write(e Export) error {
	if !e.Outcome.Valid() {
		return fmt.Errorf("battle %s has the unknown outcome %q", e.ID, e.Outcome)
	}
	conversation, err := json.Marshal(e.Conversation)
	if err != nil {
		return fmt.Errorf("encode the conversation of battle %s: %w", e.ID, err)
	}
	var when string
	if !e.Time.IsZero() {
		when = e.Time.UTC().Format(time.RFC3339Nano)
	}
	cells := []string{e.ID, when, e.A, e.B, winnerCells[e.Outcome], string(conversation), e.ReplyA, e.ReplyB}
	var voter string
	if w.voters {
		voter, cells = e.Voter, append(cells, e.Voter)
	}
	return w.writeRow(struct {
		ID           string          `json:"id"`
		Time         string          `json:"time,omitempty"`
		A            string          `json:"model_a"`
		B            string          `json:"model_b"`
		Winner       string          `json:"winner"`
		Conversation json.RawMessage `json:"conversation"`
		ReplyA       string          `json:"response_a"`
		ReplyB       string          `json:"response_b"`
		Voter        string          `json:"voter,omitempty"`
	}{e.ID, when, e.A, e.B, winnerCells[e.Outcome], conversation, e.ReplyA, e.ReplyB, voter}, cells...)
}

// A rowWriter writes rows in either format.
type rowWriter struct {
	out     *bufio.Writer
	encoder *json.Encoder // nil for CSV
}

func newRowWriter(out io.Writer, format Format, header string) *rowWriter {
	w := &rowWriter{out: bufio.NewWriter(out)}
	if format == CSV {
		// A bufio.Writer keeps its first error for later writes and for Flush.
		_, _ = w.out.WriteString(byteOrderMark + header + "\r\n")
	} else {
		w.encoder = json.NewEncoder(w.out)
		w.encoder.SetEscapeHTML(false)
	}
	return w
}

// writeRow writes the object or the cells. It quotes every cell, which encoding/csv cannot: a spreadsheet that
// also splits at semicolons or tabs would otherwise find a formula in the middle of one.
func (w *rowWriter) writeRow(object any, cells ...string) error {
	var err error
	if w.encoder != nil {
		err = w.encoder.Encode(object)
	} else {
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(guardCell(strings.ToValidUTF8(cell, "\uFFFD")), `"`, `""`)
		}
		_, err = w.out.WriteString(`"` + strings.Join(cells, `","`) + "\"\r\n")
	}
	if err != nil {
		return fmt.Errorf("write the export: %w", err)
	}
	return nil
}

// Flush writes what is still buffered.
func (w *rowWriter) Flush() error {
	if err := w.out.Flush(); err != nil {
		return fmt.Errorf("flush the export: %w", err)
	}
	return nil
}
