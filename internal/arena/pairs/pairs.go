// Package pairs is the one source of the preferences that a caller may read: from recorded chats, shareable battles
// and judged comparisons. Exports and training both read it.
package pairs

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Signal is what a pair came from.
type Signal string

// The signals.
const (
	// Retry prefers the reply that a user kept to one that they passed over.
	Retry Signal = "RETRY"
	// Like prefers a liked reply, or rejects a disliked one.
	Like Signal = "LIKE"
	// Edit prefers what a user made of a reply to that reply.
	Edit Signal = "EDIT"
	// Vote is that of a shareable battle.
	Vote Signal = "VOTE"
	// Comparison is a match that a comparison's judge has decided.
	Comparison Signal = "COMPARISON"
)

// Signals lists them all.
var Signals = []Signal{Retry, Like, Edit, Vote, Comparison}

// Pair is two different replies, of which somebody preferred one.
type Pair struct {
	// ID is the same in every reading.
	ID     string
	Time   time.Time
	Signal Signal
	// Voter and Chat are opaque ids. A comparison has neither, and a battle no Chat.
	Voter, Chat      string
	Conversation     prompt.Conversation
	Chosen, Rejected Side
	// RejectedConversation is what Rejected answered, where that is not Conversation. See Filter.AcrossTurns.
	RejectedConversation *prompt.Conversation
	// RejectedChat is the chat of RejectedConversation.
	RejectedChat string
}

// Side is one reply of a pair.
type Side struct {
	Text string
	// Model is the slug of the submission that wrote it, or empty for a user's edit.
	Model string
	// Source is the id of the recorded reply, battle or comparison that holds the text. Whatever is derived from the
	// text must be deleted with it.
	Source string
}

// Preference returns what a reward learns from.
func (p Pair) Preference() preference.Pair {
	return preference.Pair{
		Conversation: p.Conversation, Chosen: p.Chosen.Text, Rejected: p.Rejected.Text, Chat: p.Chat, Voter: p.Voter,
		RejectedConversation: p.RejectedConversation, RejectedChat: p.RejectedChat,
	}
}

// Filter says which pairs to read. The zero value is all that count, oldest first.
type Filter struct {
	// Signals is empty for all.
	Signals []Signal
	// Submission is a slug, and for a developer one of their own. It wrote both replies of a chat, or one of a battle or a match.
	Submission string
	// Comparison, if set, is the id of the only one to read matches of.
	Comparison string
	Since      time.Time
	// Unrated includes the votes that do not count toward ratings, but never those of a void voter. Those on an
	// experiment's variants are always included.
	Unrated     bool
	NewestFirst bool
	// AcrossTurns also sets a liked reply that has no rival against the nearest such reply that its voter disliked.
	// The two answer different conversations, so this suits only a reward that scores each in its own.
	AcrossTurns bool
}

func (f Filter) wants(signals ...Signal) bool {
	return len(f.Signals) == 0 || slices.ContainsFunc(signals, func(s Signal) bool { return slices.Contains(f.Signals, s) })
}

// Source reads pairs. Any goroutine may use it. It stores nothing, so a pair is gone as soon as its text is, or its voter is void.
type Source struct {
	db          *store.DB
	submissions *submission.Service
}

// New returns a Source.
func New(db *store.DB, submissions *submission.Service) *Source {
	return &Source{db: db, submissions: submissions}
}

// Read streams the pairs that the context's viewer may read. An error is the last thing that it yields.
func (s *Source) Read(ctx context.Context, filter Filter) (iter.Seq2[Pair, error], error) {
	if err := viewer.RequireKey(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	find := s.submissions.Own
	if viewer.From(ctx).Role == viewer.Frontend {
		find = s.submissions.Visible
	}
	grounds, err := feedback.Grounds(ctx, s.db.Read)
	if err != nil {
		return nil, err
	}
	r := &reading{Source: s, filter: filter, grounds: grounds, slugs: map[string]string{}}
	if filter.Submission != "" {
		sub, err := find(ctx, filter.Submission)
		if err != nil {
			return nil, err
		}
		r.submissionID = sub.ID
	}
	return func(yield func(Pair, error) bool) {
		for pair, err := range r.all(ctx) {
			if err != nil {
				yield(Pair{}, fmt.Errorf("read pairs: %w", err))
				return
			}
			if filter.wants(pair.Signal) && pair.Chosen.Text != pair.Rejected.Text && !yield(pair, nil) {
				return
			}
		}
	}, nil
}
