package record

import "time"

// Outcome is a choice between two replies.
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

// UnratedReason says why a vote does not count toward ratings.
type UnratedReason string

// The reasons. A vote that has several gets the first.
const (
	NamedItself   UnratedReason = "NAMED_ITSELF"
	OwnSubmission UnratedReason = "OWN_SUBMISSION"
	DailyCap      UnratedReason = "DAILY_CAP"
)

// Unrated counts votes by the reason that they were not rated.
type Unrated map[UnratedReason]int

// Retirement holds the figures on which the arena retired a submission.
type Retirement struct {
	At time.Time `json:"at"`
	// Reason is that of the status change.
	Reason   string   `json:"reason"`
	Battles  int      `json:"battles"`
	Rating   *float64 `json:"rating,omitempty"`
	Bar      *float64 `json:"bar,omitempty"`
	Evidence float64  `json:"evidence"`
	PoolSize int      `json:"poolSize"`
}

// ComparisonStanding is one submission's result in a comparison.
type ComparisonStanding struct {
	SubmissionID  string  `json:"submission"`
	Value         float64 `json:"value"`
	StandardError float64 `json:"standardError"`
	Group         int     `json:"group"`
	Rank          int     `json:"rank"`
	BestRank      int     `json:"bestRank"`
	WorstRank     int     `json:"worstRank"`
	Wins          int     `json:"wins"`
	Losses        int     `json:"losses"`
	Ties          int     `json:"ties"`
}
