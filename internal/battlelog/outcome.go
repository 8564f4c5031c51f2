package battlelog

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// notJudged is the outcome of a record whose judge gave no verdict.
const notJudged rating.Outcome = ""

// winnerWords holds the spellings of an outcome, simplified.
var winnerWords = map[rating.Outcome][]string{
	rating.OutcomeA:       {"modela", "a", "left", "model1", "leftvote", "responsea", "assistanta", "awins", "aisbetter", "a>b", "a>>b"},
	rating.OutcomeB:       {"modelb", "b", "right", "model2", "rightvote", "responseb", "assistantb", "bwins", "bisbetter", "b>a", "b>>a"},
	rating.OutcomeTie:     {"tie", "draw", "equal", "same", "tievote", "bothgood", "a=b"},
	rating.OutcomeBothBad: {"tiebothbad", "bothbad", "tieallbad", "bothbadvote", "botharebad", "neither"},
}

// outcomeOfWord returns nothing for a word that is no outcome.
func outcomeOfWord(word string) rating.Outcome {
	word = simplify(word)
	for outcome, words := range winnerWords {
		if slices.Contains(words, word) {
			return outcome
		}
	}
	return ""
}

func (r *Reader) outcome(line int, l *layout, rec *record) (rating.Outcome, error) {
	switch l.result {
	case fieldWinnerA:
		return flaggedOutcome(line, rec)
	case fieldGame1:
		return r.twoGameOutcome(line, l, rec)
	case fieldPreference:
		return preferredOutcome(line, rec[fieldPreference])
	}
	return r.namedOutcome(line, l, rec, rec[fieldWinner])
}

// namedOutcome reads a winner that is a word for an outcome, or the name of one of the record's two models.
func (r *Reader) namedOutcome(line int, l *layout, rec *record, winner string) (rating.Outcome, error) {
	// A format's own words mean the same whatever the models are called.
	switch winner {
	case l.a.String():
		return rating.OutcomeA, nil
	case l.b.String():
		return rating.OutcomeB, nil
	case "tie", "draw":
		return rating.OutcomeTie, nil
	case "both_bad", "tie (bothbad)":
		return rating.OutcomeBothBad, nil
	}
	meant, isWord := r.winnerWord(winner)
	named, isName := r.winnerName(winner, rec[l.a], rec[l.b])
	switch {
	case isWord && isName:
		return "", textfile.LineFault(line, "has the winner %s, which is ambiguous: it is both an outcome and one of the two models.", quote(winner)).
			WithHint("Write %s or %s for the winner.", l.a, l.b)
	case isWord:
		return meant, nil
	case isName:
		return named, nil
	}
	problem := textfile.LineFault(line, "has the unknown winner %s.", quote(winner))
	if isBlank(winner) {
		problem = textfile.LineFault(line, "has no winner.")
	}
	return "", problem.WithHint("Write %s, %s, the winner's name, tie or both_bad, or remove the record.", l.a, l.b)
}

func (r *Reader) winnerWord(winner string) (outcome rating.Outcome, isWord bool) {
	outcome, known := r.winners[winner]
	if known {
		return outcome, outcome != ""
	}
	outcome = outcomeOfWord(winner)
	// A remark in brackets, such as "tie (inconsistent)", leaves a tie a tie.
	if at := strings.IndexAny(winner, "(["); outcome == "" && at > 0 && outcomeOfWord(winner[:at]) == rating.OutcomeTie {
		outcome = rating.OutcomeTie
	}
	if len(r.winners) < maxKnownSpellings && len(winner) <= MaxNameBytes {
		r.winners[strings.Clone(winner)] = outcome
	}
	return outcome, outcome != ""
}

// winnerName takes a name in another letter case too, unless that fits both.
func (r *Reader) winnerName(winner, a, b string) (outcome rating.Outcome, isName bool) {
	winner, a, b = r.names.clean(winner), r.names.clean(a), r.names.clean(b)
	likeA, likeB := strings.EqualFold(winner, a), strings.EqualFold(winner, b)
	switch {
	case winner == "":
	case winner == a, likeA && !likeB:
		return rating.OutcomeA, true
	case winner == b, likeB && !likeA:
		return rating.OutcomeB, true
	}
	return "", false
}

// twoGameOutcome follows MT-Bench, whose judge sees the replies in both orders: a win needs both games.
func (r *Reader) twoGameOutcome(line int, l *layout, rec *record) (rating.Outcome, error) {
	var games [2]rating.Outcome
	for i, winner := range [2]string{rec[fieldGame1], rec[fieldGame2]} {
		if strings.EqualFold(strings.TrimSpace(winner), "error") {
			return notJudged, nil
		}
		outcome, err := r.namedOutcome(line, l, rec, winner)
		if err != nil {
			return "", err
		}
		games[i] = outcome
	}
	if games[0] != games[1] {
		return rating.OutcomeTie, nil
	}
	return games[0], nil
}

// preferredOutcome follows AlpacaEval, whose preference runs from 1 to 2. Its older versions write 0 for a tie.
func preferredOutcome(line int, text string) (rating.Outcome, error) {
	switch preference := parseNumber(text); {
	case isBlank(text), preference == -1:
		return notJudged, nil
	case preference == 1.5, preference == 0:
		return rating.OutcomeTie, nil
	case preference >= 1 && preference < 1.5:
		return rating.OutcomeA, nil
	case preference > 1.5 && preference < 2.001: // A sum of probabilities may pass 2 by its rounding.
		return rating.OutcomeB, nil
	}
	return "", textfile.LineFault(line, "has %s for preference, which must be from 1 to 2.", quote(text))
}

func flaggedOutcome(line int, rec *record) (rating.Outcome, error) {
	var outcome rating.Outcome
	var count int
	for i, meaning := range [...]rating.Outcome{rating.OutcomeA, rating.OutcomeB, rating.OutcomeTie} {
		set, err := parseFlag(line, rec, fieldWinnerA+field(i))
		if err != nil {
			return "", err
		}
		if set {
			outcome = meaning
			count++
		}
	}
	if count != 1 {
		return "", textfile.LineFault(line, "has a 1 in %d of winner_model_a, winner_model_b and winner_tie, but needs it in exactly one.", count)
	}
	return outcome, nil
}

// parseFlag reads 0 and 1 as spreadsheets and data frames write them. A blank is 0.
func parseFlag(line int, rec *record, f field) (bool, error) {
	word := strings.ToLower(norm.NFKC.String(strings.TrimSpace(rec[f])))
	switch word {
	case "1", "true", "yes":
		return true, nil
	case "0", "false", "no", "":
		return false, nil
	}
	number := parseNumber(word)
	if number != 0 && number != 1 {
		return false, textfile.LineFault(line, "has %s for %s, which must be 0 or 1, or true or false.", quote(rec[f]), f)
	}
	return number == 1, nil
}

var numberSigns = strings.NewReplacer(",", ".", "\u2212", "-")

// parseNumber takes a decimal point or comma, and returns NaN for what is not a number.
func parseNumber(text string) float64 {
	number, err := strconv.ParseFloat(numberSigns.Replace(norm.NFKC.String(strings.TrimSpace(text))), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

func isBlank(text string) bool { return text == "" || strings.TrimSpace(text) == "" }
