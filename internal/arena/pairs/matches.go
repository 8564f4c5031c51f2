package pairs

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/comparisonprompt"
	"github.com/tiltyard/tiltyard/ent/comparisonreply"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A round is one conversation of a comparison.
type round struct {
	comparisonID string
	number       int
}

type roundReply struct {
	round
	submissionID string
}

func (r *reading) matchPage(ctx context.Context, afterID string) ([]Pair, string, error) {
	ctx = viewer.System(ctx)
	matches, err := r.matches(ctx, afterID)
	if err != nil || len(matches) == 0 {
		return nil, "", err
	}
	var seated []string
	for _, m := range matches {
		seated = append(seated, m.AID, m.BID)
	}
	if err := r.loadSlugs(ctx, seated); err != nil {
		return nil, "", err
	}
	conversations, replies, err := r.roundTexts(ctx, matches)
	if err != nil {
		return nil, "", err
	}

	var pairs []Pair
	for _, m := range matches {
		of := round{m.ComparisonID, m.Number}
		if conversations[of] == nil {
			continue
		}
		side := func(id string) Side { return Side{replies[roundReply{of, id}], r.slugs[id], m.ComparisonID} }
		p := Pair{ID: m.ID, Time: m.CreatedAt, Signal: Comparison}
		p.Chosen, p.Rejected = decided(m.Outcome, side(m.AID), side(m.BID))
		p.Conversation, err = decode(m.ID, conversations[of])
		if err != nil {
			return nil, "", err
		}
		pairs = append(pairs, p)
	}
	return pairs, matches[len(matches)-1].ID, nil
}

func (r *reading) matches(ctx context.Context, afterID string) ([]*ent.ComparisonMatch, error) {
	query := r.db.Read.ComparisonMatch.Query().
		Where(r.beyond(afterID), comparisonmatch.OutcomeIn(record.OutcomeA, record.OutcomeB), comparisonmatch.CreatedAtGTE(r.filter.Since))
	if r.filter.Comparison != "" {
		query.Where(comparisonmatch.ComparisonID(r.filter.Comparison))
	}
	if r.submissionID != "" {
		query.Where(comparisonmatch.Or(comparisonmatch.AID(r.submissionID), comparisonmatch.BID(r.submissionID)))
	}
	// The policy knows whose they are, and when they are hidden from their owner.
	return query.Order(r.order()).Limit(pageSize).All(viewer.As(ctx, viewer.From(ctx)))
}

// roundTexts leaves out the conversations of a comparison that was deleted meanwhile.
func (r *reading) roundTexts(ctx context.Context, matches []*ent.ComparisonMatch) (conversations map[round][]byte, replies map[roundReply]string, err error) {
	conversations, replies = map[round][]byte{}, map[roundReply]string{}
	var promptOf []predicate.ComparisonPrompt
	var replyOf []predicate.ComparisonReply
	for _, m := range matches {
		promptOf = append(promptOf, comparisonprompt.And(comparisonprompt.ComparisonID(m.ComparisonID), comparisonprompt.Number(m.Number)))
		replyOf = append(replyOf, comparisonreply.And(comparisonreply.ComparisonID(m.ComparisonID), comparisonreply.Number(m.Number)))
	}
	// The replies come first, so that a deletion between the two statements leaves no conversation without them.
	replyRows, err := r.db.Read.ComparisonReply.Query().Where(comparisonreply.Or(replyOf...)).All(ctx)
	if err != nil {
		return nil, nil, err
	}
	promptRows, err := r.db.Read.ComparisonPrompt.Query().Where(comparisonprompt.Or(promptOf...)).All(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, row := range replyRows {
		replies[roundReply{round{row.ComparisonID, row.Number}, row.SubmissionID}] = string(row.Text)
	}
	for _, row := range promptRows {
		conversations[round{row.ComparisonID, row.Number}] = row.Conversation
	}
	return conversations, replies, nil
}
