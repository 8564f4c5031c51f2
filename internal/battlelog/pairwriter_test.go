package battlelog

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

func bakeryPair() Pair {
	return Pair{
		ID: "7", Time: time.Unix(1714564800, 0), Signal: "RETRY", Chat: "c", Voter: "v", ChosenModel: "a", RejectedModel: "b",
		Conversation: prompt.Conversation{Memory: "You bake.", Messages: []prompt.Message{{Sender: prompt.User, Text: "Bread <b>?"}}},
		Chosen:       "*smiles* Yes.", Rejected: "=NO()",
	}
}

func writePair(t *testing.T, format Format, options PairOptions, p Pair) string {
	t.Helper()
	var out strings.Builder
	w := NewPairWriter(&out, format, options)
	require.NoError(t, w.Write(p))
	require.NoError(t, w.Flush())
	return out.String()
}

func TestPairsAndEditsHaveTRLsForms(t *testing.T) {
	t.Parallel()
	const (
		plain    = `{"prompt":"Bot's Persona: You bake.\n####\nUser: Bread <b>?\nBot:",`
		messages = `{"prompt":[{"role":"system","content":"You bake."},{"role":"user","content":"Bread <b>?"}],`
		origin   = `"id":"7","time":"2024-05-01T12:00:00.000000Z","signal":"RETRY","chosen_model":"a","rejected_model":"b","chat_id":"c"`
		chosen   = `[{"role":"assistant","content":"*smiles* Yes."}],`
	)
	for options, want := range map[PairOptions]string{
		{}:                                       plain + `"chosen":" *smiles* Yes.","rejected":" =NO()",` + origin,
		{Supervised: true, Voters: true}:         plain + `"completion":" *smiles* Yes.",` + origin + `,"voter":"v"`,
		{Conversational: true}:                   messages + `"chosen":` + chosen + `"rejected":[{"role":"assistant","content":"=NO()"}],` + origin,
		{Conversational: true, Supervised: true}: messages + `"completion":` + chosen + origin,
	} {
		assert.Equal(t, want+"}\n", writePair(t, JSONL, options, bakeryPair()))
	}
}

func TestAnExportedPairIsReadBackAsItWas(t *testing.T) {
	t.Parallel()
	p := bakeryPair()
	for _, conversational := range []bool{false, true} {
		var got []probe.Pair
		file := writePair(t, JSONL, PairOptions{Conversational: conversational, Voters: true}, p)
		warnings, err := probe.ReadPairs(strings.NewReader(file), func(read probe.Pair) error {
			got = append(got, read)
			return nil
		})
		require.NoError(t, err)
		assert.Empty(t, warnings)
		assert.Equal(t, []probe.Pair{{Conversation: p.Conversation, Chosen: p.Chosen, Rejected: p.Rejected, ID: "7", Chat: "c", Voter: "v"}}, got)
	}
}

func TestTheMessagesOfAPairAlternateFromTheUser(t *testing.T) {
	t.Parallel()
	p := bakeryPair()
	p.Conversation = prompt.Conversation{Messages: []prompt.Message{{Sender: prompt.Bot, Text: "Welcome."}, {Sender: prompt.User, Text: "Hi."}, {Sender: prompt.User, Text: "Bread?"}}}
	assert.Contains(t, writePair(t, JSONL, PairOptions{Conversational: true}, p),
		`[{"role":"user","content":"[The chat begins.]"},{"role":"assistant","content":"Welcome."},{"role":"user","content":"Hi.\n\nBread?"}]`)
}

func TestAPairInCSVIsNoFormula(t *testing.T) {
	t.Parallel()
	for conversational, rejected := range map[bool]string{false: "' =NO()", true: `[{"role":"assistant","content":"=NO()"}]`} {
		file := writePair(t, CSV, PairOptions{Conversational: conversational}, bakeryPair())
		rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(file, byteOrderMark))).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, []string{"prompt", "chosen", "rejected", "id", "time", "signal", "chosen_model", "rejected_model", "chat_id"}, rows[0])
		assert.Equal(t, rejected, rows[1][2])
	}
}
