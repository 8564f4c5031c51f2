package rating

// Outcome is a choice between two replies, by a voter or by a judge. The values are those of the API and the database.
type Outcome string

// The outcomes.
const (
	OutcomeA       Outcome = "A"
	OutcomeB       Outcome = "B"
	OutcomeTie     Outcome = "TIE"
	OutcomeBothBad Outcome = "BOTH_BAD"
)

// Valid reports whether there is such an outcome.
func (o Outcome) Valid() bool {
	return o == OutcomeA || o == OutcomeB || o == OutcomeTie || o == OutcomeBothBad
}

// Score returns what the first seat earns: 1, 0, or a half when neither reply won.
func (o Outcome) Score() float64 {
	switch o {
	case OutcomeA:
		return 1
	case OutcomeB:
		return 0
	}
	return 0.5
}
