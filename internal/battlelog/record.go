package battlelog

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// addRecord adds the battle that a row or a flat object tells of.
func (r *Reader) addRecord(line int, l *layout, rec *record) (err error) {
	e := entry{line: line, voter: r.voter(rec)}
	// The outcome comes first, so that a row that turns out to be no battle leaves no names behind.
	if e.outcome, err = l.outcome(line, rec); err != nil {
		return err
	}
	if e.a, err = r.names.index(line, l.a.String(), rec[l.a]); err != nil {
		return err
	}
	if e.b, err = r.names.index(line, l.b.String(), rec[l.b]); err != nil {
		return err
	}
	if r.opts.Lengths {
		e.lengthA, e.lengthB = r.length(rec[fieldResponseA]), r.length(rec[fieldResponseB])
	}
	r.add(e)
	return nil
}

func (r *Reader) voter(rec *record) string {
	for f := fieldVoter; f <= fieldUserID; f++ {
		voter := string(bytes.TrimSpace(rec[f]))
		if voter != "" && r.names.unguard {
			return unguardCell(voter)
		}
		if voter != "" {
			return voter
		}
	}
	return ""
}

// length counts the characters of a reply, less the apostrophe that an export may have put before it.
func (r *Reader) length(reply []byte) int {
	if r.names.unguard && bytes.HasPrefix(reply, []byte("'")) {
		return utf8.RuneCountInString(unguardCell(string(reply)))
	}
	return utf8.RuneCount(reply)
}

func (l *layout) outcome(line int, rec *record) (Outcome, error) {
	if l.source == Kaggle {
		return flaggedOutcome(line, rec)
	}
	winner := rec[fieldWinner]
	if outcome, ok := l.namedOutcome(winner); ok {
		return outcome, nil
	}
	if outcome, ok := l.namedOutcome([]byte(simplify(string(winner)))); ok {
		return outcome, nil
	}
	problem := lineFault(line, "has the unknown winner %s.", quote(string(winner)))
	if len(bytes.TrimSpace(winner)) == 0 {
		problem = lineFault(line, "has no winner.")
	}
	return "", problem.WithHint("Write %s, %s, tie or both_bad, or remove the record.", l.a, l.b)
}

// namedOutcome knows the usual spellings, which spares them simplify, and the simplified ones.
func (l *layout) namedOutcome(word []byte) (Outcome, bool) {
	switch string(word) {
	case "model_a", "modela":
		return AWins, l.source == FastChat
	case "model_b", "modelb":
		return BWins, l.source == FastChat
	case "left":
		return AWins, l.source == Evalica
	case "right":
		return BWins, l.source == Evalica
	case "tie", "draw":
		return Tie, true
	case "tie (bothbad)", "tiebothbad", "both_bad", "bothbad":
		return BothBad, true
	}
	return "", false
}

func flaggedOutcome(line int, rec *record) (Outcome, error) {
	var outcome Outcome
	var set int
	for i, meaning := range [...]Outcome{AWins, BWins, Tie} {
		f := fieldWinnerA + field(i)
		switch parseFlag(rec[f]) {
		case 1:
			outcome, set = meaning, set+1
		case 0:
		default:
			return "", lineFault(line, "has %s for %s, which must be 0 or 1.", quote(string(rec[f])), f)
		}
	}
	if set != 1 {
		return "", lineFault(line, "has a 1 in %d of winner_model_a, winner_model_b and winner_tie, but needs it in exactly one.", set)
	}
	return outcome, nil
}

// parseFlag reads 0 and 1 as spreadsheets and data frames write them. A blank is 0.
func parseFlag(text []byte) float64 {
	if len(text) == 1 && text[0] >= '0' {
		return float64(text[0] - '0')
	}
	switch word := strings.ToLower(string(norm.NFKC.Bytes(bytes.TrimSpace(text)))); word {
	case "true":
		return 1
	case "false", "":
		return 0
	default:
		return parseNumber(word)
	}
}

// parseNumber takes a decimal point or comma, and returns NaN for what is not a number.
func parseNumber(text string) float64 {
	number, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}
