package compare

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparisonprompt"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/tag"
)

// addCategories breaks each standing down by the categories of the conversations. The matches of one conversation
// share their replies, so they count as those of one voter do.
func addCategories(ctx context.Context, client *ent.Client, comparisonID string, matches []*ent.ComparisonMatch, standings []record.ComparisonStanding) error {
	prompts, err := client.ComparisonPrompt.Query().Where(comparisonprompt.ComparisonID(comparisonID), comparisonprompt.CategoryNEQ("")).
		Select(comparisonprompt.FieldNumber, comparisonprompt.FieldCategory).All(ctx)
	if err != nil {
		return fmt.Errorf("read the categories of the conversations: %w", err)
	}
	categories := map[int][]string{}
	for _, p := range prompts {
		categories[p.Number] = []string{p.Category}
	}
	for i := range standings {
		standing := &standings[i]
		var tally tag.Tally
		for _, m := range matches {
			switch standing.SubmissionID {
			case m.AID:
				tally.Add(categories[m.Number], strconv.Itoa(m.Number), m.Outcome.Score())
			case m.BID:
				tally.Add(categories[m.Number], strconv.Itoa(m.Number), 1-m.Outcome.Score())
			}
		}
		for _, s := range tally.Segments() {
			score := s.Share
			if s.Voters == 1 {
				score = rating.Wilson(score.Value, 1)
			}
			standing.Categories = append(standing.Categories, record.CategoryScore{Category: s.Tag, Count: s.Count, Score: score})
		}
	}
	return nil
}
