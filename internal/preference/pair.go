// Package preference learns a reward from pairs of replies, of which somebody preferred one. The reward is a linear
// Bradley-Terry head on a reply's style and, where that helps, on the states of a frozen language model: its backbone.
package preference

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// The limits of a training.
const (
	// MinPairs is the fewest pairs whose accuracy could tell a reward from chance.
	MinPairs = 50
	// MinConversations is the fewest different conversations that leave something to hold out.
	MinConversations = 10
	// MaxPairs bounds the memory, which is 4 bytes for each pair and each value of a state.
	MaxPairs = 50_000
)

// Pair is one preference.
type Pair struct {
	// ID is what a file calls it, or empty.
	ID               string `json:"-"`
	Conversation     prompt.Conversation
	Chosen, Rejected string
	// Chat is shared by the pairs from all turns of one chat, which are held out together. If it is empty, the
	// chat is known by its opening exchange.
	Chat string
	// Voter is who preferred Chosen, or empty if that is not known.
	Voter string
	// RejectedConversation is what Rejected answered, where that is not Conversation.
	RejectedConversation *prompt.Conversation
	// RejectedChat is the chat of RejectedConversation.
	RejectedChat string
	// SeenByPresent is set if the present reward may have learned from the pair.
	SeenByPresent bool
}

// RejectedContext returns the conversation that Rejected answered.
func (p Pair) RejectedContext() prompt.Conversation {
	if p.RejectedConversation == nil {
		return p.Conversation
	}
	return *p.RejectedConversation
}

// ScoreFunc scores replies to a conversation. Higher is better.
type ScoreFunc func(ctx context.Context, c prompt.Conversation, replies []string) ([]float64, error)

// decisive returns the pairs whose replies differ.
func decisive(pairs []Pair) []Pair {
	return slices.DeleteFunc(slices.Clone(pairs), func(p Pair) bool { return canonical(p.Chosen) == canonical(p.Rejected) })
}

// canonical gives one spelling to texts that a reader cannot tell apart.
func canonical(text string) string { return norm.NFC.String(strings.TrimSpace(text)) }
