package preference

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Accuracy is the share of pairs whose chosen reply scores higher, with a 95% interval that allows for pairs of one
// voter or conversation being alike. Equal scores are half right.
type Accuracy = rating.Share

// Outcome says whether a training gave a reward.
type Outcome string

// The outcomes.
const (
	Learned Outcome = "LEARNED"
	// TooFewPairs is fewer than MinPairs or MinConversations. Nothing was measured.
	TooFewPairs Outcome = "TOO_FEW_PAIRS"
	// NoGain is an accuracy whose interval reaches down to a half.
	NoGain Outcome = "NO_GAIN"
)

// The names of the baselines.
const (
	LongerReply   = "longer reply"
	StyleOnly     = "style only"
	PresentReward = "present reward"
)

// Baseline is the accuracy of something simpler on the same pairs.
type Baseline struct {
	Name     string   `json:"name"`
	Accuracy Accuracy `json:"accuracy"`
}

// Report describes a training. It holds no text of the pairs.
type Report struct {
	Outcome Outcome `json:"outcome"`
	// Pairs leaves out those whose replies are equal.
	Pairs         int `json:"pairs"`
	Conversations int `json:"conversations"`
	// Voters counts those that are known.
	Voters       int        `json:"voters"`
	Accuracy     Accuracy   `json:"accuracy,omitzero"`
	Baselines    []Baseline `json:"baselines,omitempty"`
	UsesBackbone bool       `json:"usesBackbone"`
	// Notes are sentences on what was left out, and on what the figures do not show.
	Notes []string `json:"notes,omitempty"`
}

func newReport(pairs []Pair, h holdout) Report {
	return Report{Pairs: len(pairs), Conversations: h.conversations, Voters: h.voters}
}

func (r Report) enough() bool { return r.Pairs >= MinPairs && r.Conversations >= MinConversations }

// Summary says in a sentence or two what came of the training.
func (r Report) Summary() string {
	source := english.Plural(r.Pairs, "pair", "") + " from " + english.Plural(r.Conversations, "conversation", "")
	switch r.Outcome {
	case TooFewPairs:
		return fmt.Sprintf("Too few pairs: %s, where a reward needs at least %d from %d. Collect more.", source, MinPairs, MinConversations)
	case NoGain:
		return fmt.Sprintf("No gain over chance: the held-out accuracy on %s is %s. Collect more pairs, or pairs that differ more clearly.", source, Percent(r.Accuracy))
	default:
		return fmt.Sprintf("Learned a reward with a held-out accuracy of %s on %s.", Percent(r.Accuracy), source)
	}
}

// Percent writes an accuracy as "71.2% (66.0% to 75.9%)".
func Percent(a Accuracy) string {
	return fmt.Sprintf("%.1f%% (%.1f%% to %.1f%%)", 100*a.Value, 100*a.Low, 100*a.High)
}

func (r *Report) noteEqualReplies(count int) {
	if count > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Left out %s whose two replies are the same.", english.Plural(count, "pair", "")))
	}
}

// noteUnseen compares the two rewards, by their margins, on the pairs that neither has learned from.
func (r *Report) noteUnseen(pairs []Pair, learned, present []float64) {
	var unseen []Pair
	var ofLearned, ofPresent []float64
	for i, p := range pairs {
		if !p.SeenByPresent {
			unseen, ofLearned, ofPresent = append(unseen, p), append(ofLearned, learned[i]), append(ofPresent, present[i])
		}
	}
	note := fmt.Sprintf("The present reward may have learned from %d of these pairs, which flatters it.", len(pairs)-len(unseen))
	if len(unseen) > 0 {
		h := newHoldout(unseen)
		note += fmt.Sprintf(" On the other %d, it has %s and this reward %s.", len(unseen), Percent(h.accuracy(ofPresent)), Percent(h.accuracy(ofLearned)))
	}
	r.Notes = append(r.Notes, note)
}

func (r *Report) noteLimits(h holdout, triedBackbone, presentIsFlattered bool) {
	if !h.holdsVoters {
		r.Notes = append(r.Notes, fmt.Sprintf("There are too few separate voters to hold some out, so the accuracy is for the taste of %s, and says nothing of others'.",
			english.Plural(h.voters, "voter", "")))
	}
	if h.sharesTurns {
		r.Notes = append(r.Notes, "The disliked replies come from too few chats or prompts to hold those out, which may flatter the accuracy.")
	}
	if triedBackbone && !r.UsesBackbone {
		r.Notes = append(r.Notes, "The backbone did not help, so the reward reads style only and needs no model.")
	}
	for _, b := range r.Baselines {
		fair := b.Name == LongerReply || (b.Name == PresentReward && !presentIsFlattered)
		if fair && b.Accuracy.Value >= r.Accuracy.Value {
			r.Notes = append(r.Notes, fmt.Sprintf("The %s is right at least as often.", b.Name))
		}
	}
}
