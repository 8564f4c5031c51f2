package preference

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Reward is a learned reward. It holds no text of its pairs, and is safe for concurrent use.
type Reward struct {
	// Backbone is nil for a reward that reads style only.
	Backbone *Backbone
	// Report describes its training.
	Report Report
	head   head
}

func newReward(h head, b *Backbone, report Report) *Reward {
	r := &Reward{Report: report, head: h}
	if report.UsesBackbone {
		r.Backbone = new(*b)
	}
	return r
}

// Score scores replies to a conversation. The difference of two scores is the log of the odds that the first reply
// is preferred. states runs the reward's backbone, and may be nil if it has none.
func (r *Reward) Score(ctx context.Context, states StateFunc, c prompt.Conversation, replies []string) ([]float64, error) {
	if r.Backbone == nil || len(replies) == 0 {
		states = nil
	} else if states == nil {
		return nil, errors.New("the reward needs its backbone")
	}
	features, err := readFeatures(ctx, states, c, replies)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(replies))
	for i, row := range features {
		if len(row) != len(r.head) {
			return nil, fault.New(fault.InvalidModel, "The reward has weights for a state of %d values, but %s give %d.",
				len(r.head)-len(styleNames), r.Backbone, len(row)-len(styleNames)).WithHint("Train it again.")
		}
		scores[i] = r.head.margin(row)
	}
	return scores, nil
}

// readFeatures returns each reply's style, followed by its state unless states is nil.
func readFeatures(ctx context.Context, states StateFunc, c prompt.Conversation, replies []string) ([][]float32, error) {
	style, features := newStyleReader(c), make([][]float32, len(replies))
	for i, reply := range replies {
		for _, value := range style.features(reply) {
			features[i] = append(features[i], float32(value))
		}
	}
	if states == nil {
		return features, nil
	}
	read, err := states.checked(ctx, c, replies)
	if err != nil {
		return nil, fmt.Errorf("read the replies' states: %w", err)
	}
	for i, state := range read {
		features[i] = append(features[i], state...)
	}
	return features, nil
}

// TestReport says how a reward does on some pairs. Its fields are those of a Report.
type TestReport struct {
	Pairs, Conversations int
	Accuracy             Accuracy
	Baselines            []Baseline
	Notes                []string
}

// Test measures a reward on pairs. Those that it was trained on flatter it. progress may be nil.
func Test(ctx context.Context, score ScoreFunc, given []Pair, progress func(Progress)) (TestReport, error) {
	pairs := decisive(given)
	if len(pairs) == 0 {
		return TestReport{}, fault.New(fault.InvalidInput, "There is no pair whose two replies differ.")
	}
	margins, err := scoreMargins(ctx, pairs, score, func(done int) { Options{Progress: progress}.report(Reading, done, len(pairs)) })
	if err != nil {
		return TestReport{}, fmt.Errorf("score the pairs: %w", err)
	}
	h := newHoldout(pairs)
	report := newReport(pairs, h)
	report.noteEqualReplies(len(given) - len(pairs))
	return TestReport{report.Pairs, report.Conversations, h.accuracy(margins), []Baseline{{LongerReply, h.accuracy(lengthMargins(pairs))}}, report.Notes}, nil
}
