package battlelog

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

// pairTime always has a fraction: pyarrow reads a time without one as another type than a time with one.
const pairTime = "2006-01-02T15:04:05.000000Z"

// Pair is a preference as it leaves the arena.
type Pair struct {
	ID   string
	Time time.Time
	// Signal is what the pair came from. Chat, Voter and the models may be empty.
	Signal, Chat, Voter        string
	Conversation               prompt.Conversation
	Chosen, Rejected           string
	ChosenModel, RejectedModel string
}

// PairOptions chooses among TRL's kinds of data set. The zero value is the plain form for preference training.
type PairOptions struct {
	// Conversational writes lists of messages, which a trainer puts through its model's own template.
	Conversational bool
	// Supervised writes the chosen reply as the completion, and leaves out the rejected one.
	Supervised bool
	Voters     bool
}

// PairWriter streams training data. Call Flush at the end.
type PairWriter struct {
	*rowWriter
	options PairOptions
}

// NewPairWriter returns a PairWriter. Every row has every key, so that a table's columns have one type each.
func NewPairWriter(out io.Writer, format Format, options PairOptions) *PairWriter {
	w := &PairWriter{options: options}
	var names []string
	for _, column := range w.row(Pair{}) {
		names = append(names, column.name)
	}
	w.rowWriter = newRowWriter(out, format, strings.Join(names, ","))
	return w
}

// Write adds a pair. In CSV, the JSON of a list of messages fills one cell.
func (w *PairWriter) Write(p Pair) error {
	row := w.row(p)
	cells := make([]string, len(row))
	for i, column := range row {
		text, isText := column.value.(string)
		if !isText && w.encoder == nil {
			text = encode(column.value)
		}
		cells[i] = text
	}
	return w.writeRow(row, cells...)
}

func (w *PairWriter) row(p Pair) row {
	// A trainer joins a prompt and a reply with nothing between. Without the space, the colon and a reply's opening
	// asterisk or quote can become one token, which is then taken for a part of the prompt.
	opening, answer := any(plainPrompt(p.Conversation)), func(text string) any { return " " + text }
	if w.options.Conversational {
		opening, answer = remote.Turns(p.Conversation), func(text string) any { return []remote.Message{{Role: remote.Assistant, Content: text}} }
	}
	r := row{{"prompt", opening}, {"chosen", answer(p.Chosen)}, {"rejected", answer(p.Rejected)}}
	if w.options.Supervised {
		r = row{{"prompt", opening}, {"completion", answer(p.Chosen)}}
	}
	r = append(r, row{
		{"id", p.ID}, {"time", p.Time.UTC().Format(pairTime)}, {"signal", p.Signal},
		{"chosen_model", p.ChosenModel}, {"rejected_model", p.RejectedModel}, {"chat_id", p.Chat},
	}...)
	if w.options.Voters {
		r = append(r, row{{"voter", p.Voter}}...)
	}
	return r
}

// plainPrompt writes a conversation in the PYGMALION format, without its empty parts.
func plainPrompt(c prompt.Conversation) string {
	bot, user := c.Names()
	var text []byte
	if c.Memory != "" {
		text = fmt.Appendf(text, "%s's Persona: %s\n####\n", bot, c.Memory)
	}
	if c.Prompt != "" {
		text = fmt.Appendf(text, "%s\n<START>\n", c.Prompt)
	}
	for _, m := range c.Messages {
		name := user
		if m.Sender == prompt.Bot {
			name = bot
		}
		text = fmt.Appendf(text, "%s: %s\n", name, m.Text)
	}
	return string(text) + bot + ":"
}

// A row is a JSON object whose keys keep their order.
type row []struct {
	name  string
	value any
}

// MarshalJSON writes the object.
func (r row) MarshalJSON() ([]byte, error) {
	members := make([]string, len(r))
	for i, column := range r {
		members[i] = encode(column.name) + ":" + encode(column.value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// encode takes texts and messages, which JSON can always hold.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}
