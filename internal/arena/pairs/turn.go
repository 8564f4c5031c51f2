package pairs

import (
	"cmp"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
)

// A standing is what a user thought of a reply, as far as their signals tell. Higher is better.
type standing int

const (
	disliked standing = iota
	retried
	untouched
	kept
	liked
)

func standingOf(r *ent.RecordedReply) standing {
	switch {
	case r.Disliked:
		return disliked
	case r.Liked:
		return liked
	case r.Continued:
		// Users go back to a reply that they had retried.
		return kept
	case r.Retried:
		return retried
	case r.Edited:
		return kept
	}
	return untouched
}

// prefers reports whether the signals say that one reply of a turn was thought better than another.
func prefers(chosen, rejected *ent.RecordedReply) bool {
	better := standingOf(chosen)
	switch standingOf(rejected) {
	case disliked, retried:
		return better >= untouched
	case untouched:
		// A chat that was merely left says nothing. The user passed over a retry, though, if they kept its rival.
		return better == liked || (better == kept && rejected.RetriesID != "" && chosen.ChatID == rejected.ChatID)
	}
	return false
}

// gaveUpAt reports whether a reply is the last of several retries, and was merely left. That is what a user does
// who likes none of them, and it would make a pair of noise with each of the others.
func gaveUpAt(r *ent.RecordedReply, turn []*ent.RecordedReply) bool {
	return standingOf(r) == untouched &&
		slices.ContainsFunc(turn, func(before *ent.RecordedReply) bool { return before.ID == r.RetriesID && before.RetriesID != "" })
}

// A choice is a pair whose text has not been read. That of an edit has the same reply twice.
type choice struct {
	chosen, rejected *ent.RecordedReply
	signal           Signal
}

// choicesIn takes one voter's replies to one conversation, oldest first. It rejects each reply at most once, for
// one of its own chat if it can, then for the best, then for the latest.
func choicesIn(turn []*ent.RecordedReply) (choices []choice) {
	for _, rejected := range turn {
		sameChat := func(r *ent.RecordedReply) int {
			if r.ChatID == rejected.ChatID {
				return 1
			}
			return 0
		}
		var chosen *ent.RecordedReply
		for _, rival := range turn {
			if !gaveUpAt(rival, turn) && prefers(rival, rejected) && (chosen == nil || cmp.Or(sameChat(rival)-sameChat(chosen), int(standingOf(rival)-standingOf(chosen))) >= 0) {
				chosen = rival
			}
		}
		switch {
		case chosen == nil:
		case rejected.Retried || (!chosen.Liked && !rejected.Disliked):
			choices = append(choices, choice{chosen, rejected, Retry})
		default:
			choices = append(choices, choice{chosen, rejected, Like})
		}
	}
	return choices
}

// signalled matches the replies that can be an anchor.
func signalled() predicate.RecordedReply {
	return recordedreply.Or(
		recordedreply.Liked(true), recordedreply.Disliked(true), recordedreply.Edited(true), recordedreply.Retried(true), recordedreply.RetriesIDNEQ(""),
	)
}

// anchor is the one reply at which a reading yields the choice.
func (c choice) anchor() *ent.RecordedReply {
	if standingOf(c.rejected) == untouched && c.rejected.RetriesID == "" {
		return c.chosen
	}
	return c.rejected
}
