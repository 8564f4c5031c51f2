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
	fieldModel1
	fieldModel2
	fieldGenerator1
	fieldGenerator2
	fieldModelID
	fieldSiblings
	fieldWinner
	fieldWinnerA
	fieldWinnerB
	fieldWinnerTie
	fieldGame1
	fieldGame2
	fieldPreference
	fieldRating
	fieldBlind
	fieldResponseA
	fieldResponseB
	fieldChatID
	fieldMessageIndex
	fieldVoter
	fieldJudge
	fieldWorker
	fieldUserID
	fieldCount
)

var fieldNames = [fieldCount]string{
	fieldModelA: "model_a", fieldModelB: "model_b", fieldLeft: "left", fieldRight: "right",
	fieldModel1: "model_1", fieldModel2: "model_2", fieldGenerator1: "generator_1", fieldGenerator2: "generator_2",
	fieldModelID: "model_id", fieldSiblings: "sibling_model_ids",
	fieldWinner: "winner", fieldWinnerA: "winner_model_a", fieldWinnerB: "winner_model_b", fieldWinnerTie: "winner_tie",
	fieldGame1: "g1_winner", fieldGame2: "g2_winner", fieldPreference: "preference", fieldRating: "rating",
	fieldBlind: "anony", fieldResponseA: "response_a", fieldResponseB: "response_b",
	fieldChatID: "chat_id", fieldMessageIndex: "message_index",
	fieldVoter: "voter", fieldJudge: "judge", fieldWorker: "worker", fieldUserID: "user_id",
}

func (f field) String() string { return fieldNames[f] }

// record holds the text of each field of one row or object.
type record [fieldCount]string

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

// simplify drops what people vary when they type a keyword: case, width, spaces, invisible characters and some
// punctuation. A byte that is not UTF-8, such as Excel's no-break space, goes too.
func simplify(word string) string {
	if len(word) > MaxNameBytes {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("_-.()[]\uFFFD", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(word))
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
	// result is the first of the fields that tell the outcome.
	result field
	needs  fieldSet
}

func newLayout(source Source, a, b field, results ...field) *layout {
	return &layout{source, a, b, results[0], setOf(a, b) | setOf(results...)}
}

const layoutHint = "A log needs model_a, model_b and winner, or the fields of Kaggle, evalica, MT-Bench, AlpacaEval or Open WebUI."

// layouts is in order of preference, and never changes.
var layouts = [...]*layout{
	newLayout(FastChat, fieldModelA, fieldModelB, fieldWinner),
	newLayout(Kaggle, fieldModelA, fieldModelB, fieldWinnerA, fieldWinnerB, fieldWinnerTie),
	newLayout(Evalica, fieldLeft, fieldRight, fieldWinner),
	newLayout(MTBench, fieldModel1, fieldModel2, fieldWinner),
	newLayout(MTBench, fieldModel1, fieldModel2, fieldGame1, fieldGame2),
	newLayout(AlpacaEval, fieldGenerator1, fieldGenerator2, fieldPreference),
	newLayout(OpenWebUI, fieldModelID, fieldSiblings, fieldRating),
}

func layoutFor(present fieldSet) *layout {
	for _, l := range layouts {
		if l.needs&^present == 0 {
			return l
		}
	}
	return nil
}

// missingFields returns what the closest layout lacks and how many of its fields are present, which may be none.
func missingFields(present fieldSet) (missing fieldSet, matched int) {
	for _, l := range layouts {
		if n := (l.needs & present).count(); n > matched {
			missing, matched = l.needs&^present, n
		}
	}
	return missing, matched
}
