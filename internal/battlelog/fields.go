package battlelog

import (
	"math/bits"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// field is a column or key that means something to a reader.
type field int

const (
	unknownField field = iota
	fieldModelA
	fieldModelB
	fieldLeft
	fieldRight
	fieldWinner
	fieldWinnerA
	fieldWinnerB
	fieldWinnerTie
	fieldResponseA
	fieldResponseB
	fieldVoter
	fieldJudge
	fieldWorker
	fieldUserID
	fieldCount
)

func (f field) String() string {
	return [fieldCount]string{
		"", "model_a", "model_b", "left", "right", "winner", "winner_model_a", "winner_model_b", "winner_tie",
		"response_a", "response_b", "voter", "judge", "worker", "user_id",
	}[f]
}

// record holds the text of each field of one row or object.
type record [fieldCount][]byte

// fieldNamed returns the field that a header cell or key means, in any case and spacing.
func fieldNamed(name string) field {
	key := simplify(name)
	for f := unknownField + 1; f < fieldCount; f++ {
		if key == strings.ReplaceAll(f.String(), "_", "") {
			return f
		}
	}
	return unknownField
}

// simplify drops what people vary when they type a keyword: case, width, spaces and some punctuation.
func simplify(word string) string {
	if len(word) > MaxNameBytes {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("_-.()"+byteOrderMark, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(toUTF8(word)))
}

type fieldSet uint32

func setOf(fields ...field) (set fieldSet) {
	for _, f := range fields {
		set |= 1 << f
	}
	return set
}

func (s fieldSet) count() int { return bits.OnesCount32(uint32(s)) }

func (s fieldSet) String() string {
	var names []string
	for f := range fieldCount {
		if s&setOf(f) != 0 {
			names = append(names, f.String())
		}
	}
	return strings.Join(names, " and ")
}

// layout is the set of fields that a source uses.
type layout struct {
	source Source
	a, b   field
	needs  fieldSet
}

const layoutHint = "A log needs model_a, model_b and winner; or left, right and winner; " +
	"or model_a, model_b, winner_model_a, winner_model_b and winner_tie."

// layouts is in order of preference, and never changes.
var layouts = [...]layout{
	{FastChat, fieldModelA, fieldModelB, setOf(fieldModelA, fieldModelB, fieldWinner)},
	{Kaggle, fieldModelA, fieldModelB, setOf(fieldModelA, fieldModelB, fieldWinnerA, fieldWinnerB, fieldWinnerTie)},
	{Evalica, fieldLeft, fieldRight, setOf(fieldLeft, fieldRight, fieldWinner)},
}

func layoutFor(present fieldSet) *layout {
	for i := range layouts {
		if layouts[i].needs&^present == 0 {
			return &layouts[i]
		}
	}
	return nil
}

// missingFields names what the closest layout lacks, or nothing if none is close at all.
func missingFields(present fieldSet) (missing string) {
	most := 0
	for _, l := range layouts {
		if n := (l.needs & present).count(); n > most {
			most, missing = n, (l.needs &^ present).String()
		}
	}
	return missing
}
