package battlefiles

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/arena/pairs"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// usersSignals are exported by default. A comparison's judge is often a model.
var usersSignals = []pairs.Signal{pairs.Retry, pairs.Like, pairs.Edit, pairs.Vote}

// isTraining reports whether the query asks for training data rather than battles.
func isTraining(query url.Values) bool {
	return query.Get("shape") == "pairs" || query.Get("shape") == "edits"
}

// checkShape refuses the parameters that the shape has no use for.
func checkShape(query url.Values) error {
	switch {
	case query.Get("form") != "" && !isTraining(query):
		return fault.New(fault.InvalidInput, "Battles have only one form.").WithHint("Export pairs or edits, or leave out form.").At("form")
	case query.Get("signal") != "" && query.Get("shape") != "pairs":
		return fault.New(fault.InvalidInput, "Only pairs are chosen by their signal.").WithHint("Export pairs, or leave out signal.").At("signal")
	}
	return nil
}

func signalsOf(query url.Values) ([]pairs.Signal, error) {
	if query.Get("shape") == "edits" {
		return []pairs.Signal{pairs.Edit}, nil
	}
	var signals []pairs.Signal
	for name := range strings.FieldsFuncSeq(strings.Join(query["signal"], ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		signal := pairs.Signal(strings.ToUpper(name))
		if !slices.Contains(pairs.Signals, signal) {
			return nil, fault.New(fault.InvalidInput, "%.40q is no signal.", name).WithHint("Use some of %v, with commas between.", pairs.Signals).At("signal")
		}
		signals = append(signals, signal)
	}
	if signals == nil {
		return usersSignals, nil
	}
	return signals, nil
}

func (a API) exportPairs(w http.ResponseWriter, r *http.Request, query url.Values, filter pairs.Filter) error {
	found, err := a.Pairs.Read(r.Context(), filter)
	if err != nil {
		return err
	}
	options := battlelog.PairOptions{Conversational: query.Get("form") == "conversational", Supervised: query.Get("shape") == "edits", Voters: query.Get("voters") == "true"}
	// An app's pairs are all of its own voters.
	if options.Voters && viewer.From(r.Context()).Role == viewer.Developer {
		return fault.New(fault.Forbidden, "Only an admin or an app may export voters, since they tell which conversations are one person's.").At("voters")
	}
	out := battlelog.NewPairWriter(w, attach(w, query), options)
	for p, err := range found {
		if err != nil {
			return err
		}
		err = out.Write(battlelog.Pair{
			ID: p.ID, Time: p.Time, Signal: string(p.Signal), Chat: p.Chat, Voter: p.Voter, Conversation: p.Conversation,
			Chosen: p.Chosen.Text, Rejected: p.Rejected.Text, ChosenModel: p.Chosen.Model, RejectedModel: p.Rejected.Model,
		})
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
