package measure

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Preference is a judge's choice between two replies.
type Preference string

// The outcomes of Compare.
const (
	PreferA Preference = "A"
	PreferB Preference = "B"
	Tie     Preference = "TIE"
	// Unreadable means that the judge gave no usable answer. The pair must not be counted.
	Unreadable Preference = "UNREADABLE"
)

const compareTask = `Decide whether "replyA" or "replyB" is the better next message of the character: truer to it, ` +
	`more coherent and more engaging. Neither their order nor their length is a merit. ` +
	`Answer with one JSON object: {"reason": "<one sentence>", "winner": "<A, B or tie>"}`

// Compare asks which reply is better, in both seat orders, since judges favor a seat. A reply wins
// only if it wins both times. Equal replies tie without a request.
func (j *ChatJudge) Compare(ctx context.Context, conversation prompt.Conversation, a, b string) (Preference, error) {
	if a == b {
		return Tie, nil
	}
	seats := []material{{Conversation: conversation, ReplyA: &a, ReplyB: &b}, {Conversation: conversation, ReplyA: &b, ReplyB: &a}}
	said, err := parallel.Map(ctx, len(seats), func(ctx context.Context, i int) (Preference, error) {
		preference, ok, err := ask(ctx, j, compareTask, seats[i], readPreference)
		if !ok {
			return Unreadable, err
		}
		return preference, nil
	})
	switch {
	case err != nil || slices.Contains(said, Unreadable):
		return Unreadable, err
	case said[0] == PreferA && said[1] == PreferB:
		return PreferA, nil
	case said[0] == PreferB && said[1] == PreferA:
		return PreferB, nil
	}
	return Tie, nil
}
