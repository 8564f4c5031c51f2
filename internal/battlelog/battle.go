// Package battlelog reads the battle logs of other arenas, and writes battles and preference pairs. Both
// directions stream, so memory does not grow with the length of a file.
package battlelog

import (
	"strconv"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Source is the family of logs whose fields a file has.
type Source string

// The sources.
const (
	FastChat   Source = "FastChat"
	Kaggle     Source = "Kaggle"
	Evalica    Source = "evalica"
	MTBench    Source = "MT-Bench"
	AlpacaEval Source = "AlpacaEval"
	// OpenWebUI does not record seats: model A is the one whose reply was rated first.
	OpenWebUI Source = "Open WebUI"
)

// Battle is one battle from a log.
type Battle struct {
	// Line is where its record starts, from 1.
	Line int
	// A and B are different names, trimmed, in valid UTF-8 and at most MaxNameBytes long.
	A, B    string
	Outcome rating.Outcome
	// Voter says who judged, or is empty. It is the first of voter, judge, worker and user_id that has a value.
	Voter string
	// LengthA and LengthB are set with Options.Lengths, if the record has response_a and response_b. They
	// count characters.
	LengthA, LengthB int
}

// entry is a battle whose models are indexes into the reader's names.
type entry struct {
	line             int
	a, b             int32
	outcome          rating.Outcome
	lengthA, lengthB int
	// voter may share its memory with the whole record: clone it to keep it.
	voter string
}

// quote makes a piece of a file short, and safe to show on a terminal.
func quote(text string) string {
	const most = 60
	if runes := []rune(text[:min(len(text), 4*most+1)]); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return strconv.Quote(text)
}
