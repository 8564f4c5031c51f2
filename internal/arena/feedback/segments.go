package feedback

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Segment is the rates of the replies that have one tag.
type Segment struct {
	Tag   string
	Rates *Rates
}

type segmentsField struct{}

// Segments breaks a submission's rates down by the tags that the viewer may read: those of the replies that they
// may read, and for its owner the depth of all. The segment that is most surely often retried comes first.
func (s *Service) Segments(ctx context.Context, sub *ent.Submission) ([]*Segment, error) {
	if viewer.From(ctx).OwnerID() == "" {
		return nil, nil
	}
	return store.Load(store.BatchOf[*ent.Submission](ctx), segmentsField{}, sub, func(subs []*ent.Submission) ([][]*Segment, error) {
		return s.segmentsOf(ctx, subs[:min(len(subs), submissionsPerRead)])
	})
}

func (s *Service) segmentsOf(ctx context.Context, subs []*ent.Submission) ([][]*Segment, error) {
	v := viewer.From(ctx)
	tallies := map[string]map[string]*tally{}
	var owned []string
	for _, sub := range subs {
		tallies[sub.ID] = map[string]*tally{}
		if v.Owns(sub.DeveloperID) {
			owned = append(owned, sub.ID)
		}
	}
	where := recordedreply.And(counted(subs), recordedreply.Or(recordedreply.DeveloperID(v.OwnerID()), recordedreply.SubmissionIDIn(owned...)))
	err := s.readGroups(ctx, where, true, func(g *group) {
		tags, byTag := tag.Split(g.tags), tallies[g.submissionID]
		if !g.shareable && !v.Owns(g.developerID) {
			tags = tag.OnlyDepth(tags)
		}
		for _, name := range tags {
			if byTag[name] == nil {
				byTag[name] = &tally{}
			}
			byTag[name].add(g)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("add up feedback by tag: %w", err)
	}

	segments := make([][]*Segment, len(subs))
	for i, sub := range subs {
		for name, t := range tallies[sub.ID] {
			segments[i] = append(segments[i], &Segment{name, t.rates()})
		}
		slices.SortFunc(segments[i], func(x, y *Segment) int {
			return cmp.Or(cmp.Compare(y.Rates.Retries.Low, x.Rates.Retries.Low), cmp.Compare(y.Rates.Dislikes.Low, x.Rates.Dislikes.Low), cmp.Compare(x.Tag, y.Tag))
		})
	}
	return segments, nil
}
