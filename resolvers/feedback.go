package resolvers

import (
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *mutationResolver) ReplyFeedback(ctx context.Context, input feedback.Input) (*graph.ReplyFeedbackPayload, error) {
	reply, err := r.s.Feedback.Give(ctx, input)
	faults, err := userErrors(err)
	return &graph.ReplyFeedbackPayload{Reply: reply, UserErrors: faults}, err
}

func (r *queryResolver) RecordedReply(ctx context.Context, id string) (*feedback.Reply, error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	return orNull(r.s.Feedback.Reply(ctx, id))
}

func (r *queryResolver) RecordedReplies(ctx context.Context, first *int, after *entgql.Cursor[string], submission *string, voter *string) (*graph.RecordedReplyConnection, error) {
	first, err := r.pageSize(first, nil, after)
	if err != nil {
		return nil, err
	}
	var beforeID string
	if after != nil {
		beforeID = after.ID
	}
	// One more than the page tells whether another follows.
	replies, err := r.s.Feedback.List(ctx, feedback.Filter{Submission: submission, Voter: voter}, beforeID, *first+1)
	page := &graph.RecordedReplyConnection{PageInfo: &entgql.PageInfo[string]{HasPreviousPage: after != nil, HasNextPage: len(replies) > *first}}
	for _, reply := range replies[:min(*first, len(replies))] {
		edge := &graph.RecordedReplyEdge{Node: reply, Cursor: entgql.Cursor[string]{ID: reply.ID}}
		page.Edges, page.PageInfo.EndCursor = append(page.Edges, edge), &edge.Cursor
		page.PageInfo.StartCursor = &page.Edges[0].Cursor
	}
	return page, err
}

func (r *submissionResolver) Feedback(ctx context.Context, obj *ent.Submission) (*feedback.Rates, error) {
	return r.s.Feedback.Rates(ctx, obj)
}

func (r *submissionResolver) FeedbackSegments(ctx context.Context, obj *ent.Submission, first *int) ([]*feedback.Segment, error) {
	first, err := r.pageSize(first, nil)
	if err != nil {
		return nil, err
	}
	segments, err := r.s.Feedback.Segments(ctx, obj)
	return segments[:min(*first, len(segments))], err
}
