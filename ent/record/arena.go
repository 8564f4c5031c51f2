package record

import (
	"time"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Outcome is a choice between two replies.
type Outcome = rating.Outcome

// The outcomes.
const (
	OutcomeA       = rating.OutcomeA
	OutcomeB       = rating.OutcomeB
	OutcomeTie     = rating.OutcomeTie
	OutcomeBothBad = rating.OutcomeBothBad
)

// UnratedReason says why a vote does not count toward ratings.
type UnratedReason string

// The reasons. A vote that has several gets the first.
const (
	NamedItself   UnratedReason = "NAMED_ITSELF"
	OwnSubmission UnratedReason = "OWN_SUBMISSION"
	DailyCap      UnratedReason = "DAILY_CAP"
	Unlisted      UnratedReason = "UNLISTED"
	Voided        UnratedReason = "VOIDED"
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
	// NumVoters is how many voters the evidence rested on. Format 1 did not store it.
	NumVoters *int `json:"voters,omitempty"`
	// VoidedBattles is how many battles of the evidence came from voters who have been voided since.
	VoidedBattles int `json:"voidedBattles,omitempty"`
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

	Categories []CategoryScore `json:"categories,omitempty"`
}
