package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/arena/segment"
	"github.com/tiltyard/tiltyard/internal/tag"
)

func (r *submissionResolver) Segments(ctx context.Context, obj *ent.Submission, first *int, prefix *string, minBattles int) ([]*tag.Segment, error) {
	first, err := r.pageSize(first, nil)
	if err != nil {
		return nil, err
	}
	return r.s.Arena.Segments.Of(ctx, obj, segment.Filter{Prefix: orEmpty(prefix), MinBattles: minBattles, Limit: *first})
}
