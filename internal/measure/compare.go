package measure

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/rating"
)

const compareTask = `Decide whether "replyA" or "replyB" is the better next message of the character: truer to it, ` +
	`more coherent and more engaging. Neither their order nor their length is a merit. ` +
	`Answer with one JSON object: {"reason": "<one sentence>", "winner": "<A, B or tie>"}`

// Compare asks which reply is better, in both seat orders, since judges favor a seat. A reply wins
// only if it wins both times. Equal replies tie without a request. The outcome is empty where the judge gave
// no usable answer, and the pair must then not be counted.
func (j *ChatJudge) Compare(ctx context.Context, conversation prompt.Conversation, a, b string) (rating.Outcome, error) {
	if a == b {
		return rating.OutcomeTie, nil
	}
	seats := []material{{Conversation: conversation, ReplyA: &a, ReplyB: &b}, {Conversation: conversation, ReplyA: &b, ReplyB: &a}}
	said, err := parallel.Map(ctx, len(seats), func(ctx context.Context, i int) (rating.Outcome, error) {
		outcome, ok, err := ask(ctx, j, compareTask, seats[i], readOutcome)
		if !ok {
			return "", err
		}
		return outcome, nil
	})
	switch {
	case err != nil || slices.Contains(said, ""):
		return "", err
	case said[0] == rating.OutcomeA && said[1] == rating.OutcomeB:
		return rating.OutcomeA, nil
	case said[0] == rating.OutcomeB && said[1] == rating.OutcomeA:
		return rating.OutcomeB, nil
	}
	return rating.OutcomeTie, nil
}
