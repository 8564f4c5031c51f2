// Package battlefiles holds the routes that carry files of battles and of training data, which are too large for GraphQL.
package battlefiles

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/arena/compare"
	"github.com/tiltyard/tiltyard/internal/arena/logs"
	"github.com/tiltyard/tiltyard/internal/arena/pairs"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/server/gate"
)

// API answers the routes. Each finds its viewer in the request's context.
type API struct {
	Logs        *logs.Service
	Comparisons *compare.Service
	Pairs       *pairs.Source
}

// Import adds the request's body to the history.
func (a API) Import(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "name")
	if err != nil {
		return err
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return fault.New(fault.InvalidInput, "The body is a form.").WithHint("Send the file itself, as curl's --data-binary does.")
	}
	row, repeat, err := a.Logs.Import(r.Context(), cmp.Or(query.Get("name"), "battle log"), r.Body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	if !repeat {
		w.WriteHeader(http.StatusCreated)
	}
	return json.NewEncoder(w).Encode(map[string]any{
		"id": row.ID, "name": row.Name, "sha256": row.Sha256, "source": row.Source, "battles": row.Battles, "models": row.Models,
		"skipped": row.Skipped, "warnings": append([]string{}, row.Warnings...), "repeat": repeat,
	})
}

// Export streams the viewer's shareable battles, or their training data.
func (a API) Export(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "format", "shape", "form", "signal", "submission", "since", "unrated", "voters")
	signals, signalErr := signalsOf(query)
	since, sinceErr := parseTime(query.Get("since"))
	if err := errors.Join(err, signalErr, sinceErr, checkShape(query)); err != nil {
		return err
	}
	filter := logs.ExportFilter{Submission: query.Get("submission"), Since: since, Unrated: query.Get("unrated") == "true", Voters: query.Get("voters") == "true"}
	if isTraining(query) {
		return a.exportPairs(w, r, query, pairs.Filter{Signals: signals, Submission: filter.Submission, Since: since, Unrated: filter.Unrated})
	}
	battles, err := a.Logs.Export(r.Context(), filter)
	if err != nil {
		return err
	}
	return stream(w, query, battles)
}

// ExportComparison streams the judged matches of the comparison that the path names.
func (a API) ExportComparison(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "format", "shape", "form")
	if err := errors.Join(err, checkShape(query)); err != nil {
		return err
	}
	if query.Get("shape") == "edits" {
		return fault.New(fault.InvalidInput, "A comparison has no edits.").WithHint("Export battles or pairs.").At("shape")
	}
	matches, err := a.Comparisons.Export(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if isTraining(query) {
		return a.exportPairs(w, r, query, pairs.Filter{Signals: []pairs.Signal{pairs.Comparison}, Comparison: r.PathValue("id")})
	}
	return stream(w, query, matches)
}

var choices = map[string][]string{
	"format": {"jsonl", "csv"}, "shape": {"battles", "pairs", "edits"}, "form": {"plain", "conversational"}, "unrated": {"true", "false"}, "voters": {"true", "false"},
}

func parameters(r *http.Request, known ...string) (url.Values, error) {
	return gate.Parameters(r, choices, known...)
}

func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		// The plus of a zone arrives as a space unless it is percent-encoded.
		if t, err := time.Parse(layout, strings.ReplaceAll(text, " ", "+")); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fault.New(fault.InvalidInput, "%.40q is not a time.", text).WithHint("Write it like 2026-01-31 or 2026-01-31T17:05:00Z.").At("since")
}

// attach sets the headers of the file that the query asks for, and returns its format.
func attach(w http.ResponseWriter, query url.Values) battlelog.Format {
	format, mediaType := battlelog.JSONL, "application/x-ndjson"
	if query.Get("format") == "csv" {
		format, mediaType = battlelog.CSV, "text/csv; charset=utf-8"
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", "attachment; filename="+cmp.Or(query.Get("shape"), "battles")+"."+cmp.Or(query.Get("format"), "jsonl"))
	return format
}

func stream(w http.ResponseWriter, query url.Values, battles iter.Seq2[battlelog.Export, error]) error {
	newWriter := battlelog.NewBattleWriter
	if query.Get("voters") == "true" {
		newWriter = battlelog.NewVoterWriter
	}
	out := newWriter(w, attach(w, query))
	for battle, err := range battles {
		if err == nil {
			err = out.Write(battle)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
