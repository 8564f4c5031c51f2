package compare

import (
	"context"
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Match is two replies as the owner judges them: with no word of who wrote them.
type Match struct {
	ID             string
	Conversation   prompt.Conversation
	ReplyA, ReplyB string
}

type nextMatchField struct{}

// NextMatch returns a match that waits for the owner's vote, or nil.
func (s *Service) NextMatch(ctx context.Context, c *ent.Comparison) (*Match, error) {
	if needsNoVote(c) {
		return nil, nil
	}
	return store.Load(store.BatchOf[*ent.Comparison](ctx), nextMatchField{}, c, func(loaded []*ent.Comparison) ([]*Match, error) {
		return s.nextMatches(ctx, loaded[:min(len(loaded), rowsPerStatement)])
	})
}

func needsNoVote(c *ent.Comparison) bool {
	return c.Judge != comparison.JudgeOwner || c.NumJudged == c.NumMatches
}

func (s *Service) nextMatches(ctx context.Context, comparisons []*ent.Comparison) ([]*Match, error) {
	var waiting []any
	for _, c := range comparisons {
		if !needsNoVote(c) {
			waiting = append(waiting, c.ID)
		}
	}
	matches, err := s.db.Read.ComparisonMatch.Query().Where(firstOpenOf(waiting)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the next matches: %w", err)
	}
	rounds, err := s.rounds(ctx, matches...)
	if err != nil {
		return nil, err
	}
	next := make([]*Match, len(comparisons))
	for i, c := range comparisons {
		if r := rounds[c.ID]; r != nil {
			m := matches[slices.IndexFunc(matches, func(m *ent.ComparisonMatch) bool { return m.ComparisonID == c.ID })]
			next[i] = &Match{ID: m.ID, Conversation: r.conversation, ReplyA: r.replies[m.AID], ReplyB: r.replies[m.BID]}
		}
	}
	return next, nil
}

// firstOpenOf finds each comparison's first match with no outcome. A subquery for each stops at that
// match, where a grouped minimum would read them all.
func firstOpenOf(comparisonIDs []any) predicate.ComparisonMatch {
	return func(s *sql.Selector) {
		b := sql.Dialect(s.Dialect())
		c, m := b.Table(comparison.Table), b.Table(comparisonmatch.Table).As("m")
		first := b.Select(m.C(comparisonmatch.FieldID)).From(m).
			Where(sql.And(sql.ColumnsEQ(m.C(comparisonmatch.FieldComparisonID), c.C(comparison.FieldID)), sql.IsNull(m.C(comparisonmatch.FieldOutcome)))).
			OrderBy(m.C(comparisonmatch.FieldID)).Limit(1)
		each := b.Select().AppendSelectExprAs(first, "id").From(c).Where(sql.In(c.C(comparison.FieldID), comparisonIDs...))
		s.Where(sql.In(s.C(comparisonmatch.FieldID), each))
	}
}
