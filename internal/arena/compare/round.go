package compare

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparisonprompt"
	"github.com/tiltyard/tiltyard/ent/comparisonreply"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// A round is one conversation with every submission's reply.
type round struct {
	encoded      []byte
	conversation prompt.Conversation
	replies      map[string]string
}

// round returns the round that the match is part of.
func (s *Service) round(ctx context.Context, m *ent.ComparisonMatch) (*round, error) {
	rounds, err := s.rounds(ctx, m)
	if err != nil {
		return nil, err
	}
	if len(rounds) == 0 {
		return nil, fault.New(fault.NotFound, "The comparison has been deleted.")
	}
	return rounds[m.ComparisonID], nil
}

// rounds takes at most one match of each comparison, and returns their rounds by comparison.
// One that was deleted meanwhile is left out.
func (s *Service) rounds(ctx context.Context, matches ...*ent.ComparisonMatch) (map[string]*round, error) {
	if len(matches) == 0 {
		return nil, nil
	}
	var promptOf []predicate.ComparisonPrompt
	var replyOf []predicate.ComparisonReply
	for _, m := range matches {
		promptOf = append(promptOf, comparisonprompt.And(comparisonprompt.ComparisonID(m.ComparisonID), comparisonprompt.Number(m.Number)))
		replyOf = append(replyOf, comparisonreply.And(comparisonreply.ComparisonID(m.ComparisonID), comparisonreply.Number(m.Number)))
	}
	// The replies come first, so that a deletion between the two statements leaves no round without them.
	replies, err := s.db.Read.ComparisonReply.Query().Where(comparisonreply.Or(replyOf...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read replies: %w", err)
	}
	prompts, err := s.db.Read.ComparisonPrompt.Query().Where(comparisonprompt.Or(promptOf...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read conversations: %w", err)
	}
	rounds := map[string]*round{}
	for _, p := range prompts {
		r := &round{encoded: p.Conversation, replies: map[string]string{}}
		if err := json.Unmarshal(p.Conversation, &r.conversation); err != nil {
			return nil, fmt.Errorf("decode conversation %d: %w", p.Number+1, err)
		}
		rounds[p.ComparisonID] = r
	}
	for _, reply := range replies {
		if r := rounds[reply.ComparisonID]; r != nil {
			r.replies[reply.SubmissionID] = string(reply.Text)
		}
	}
	return rounds, nil
}
