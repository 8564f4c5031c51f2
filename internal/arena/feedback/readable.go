package feedback

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Reply returns a recorded reply, or ent's NotFoundError if there is none that the viewer may see.
func (s *Service) Reply(ctx context.Context, id string) (*Reply, error) {
	row, err := s.db.Read.RecordedReply.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read a recorded reply: %w", err)
	}
	return s.show(row)[0], nil
}

// Filter says which replies to list. A nil field asks for nothing.
type Filter struct {
	// Submission is a slug, and Voter one of the viewer's own.
	Submission, Voter *string
}

// List returns the replies that the viewer may read and that are older than the id given, if any, newest first.
func (s *Service) List(ctx context.Context, filter Filter, beforeID string, limit int) ([]*Reply, error) {
	readable, err := NewReadable(ctx, s.db.Read)
	if err != nil {
		return nil, err
	}
	if filter.Voter != nil || viewer.From(ctx).IsToken() {
		who, err := arena.Identify(ctx, filter.Voter)
		if err != nil {
			return nil, err
		}
		id, err := voterID(viewer.System(ctx), s.db.Read, who)
		if err != nil {
			return nil, fmt.Errorf("find a voter: %w", err)
		}
		readable.grounds = []predicate.RecordedReply{recordedreply.VoterID(id)}
	}
	var where []predicate.RecordedReply
	if filter.Submission != nil {
		sub, err := s.submissions.Visible(ctx, *filter.Submission)
		if err != nil {
			return nil, err
		}
		where = append(where, recordedreply.SubmissionID(sub.ID))
	}
	if beforeID != "" {
		where = append(where, recordedreply.IDLT(beforeID))
	}
	rows, err := readable.Page(ctx, true, limit, where...)
	return s.show(rows...), err
}

// Readable is the recorded replies that one account may read. It says what their table's policy says, in a form
// that the indexes serve. For a token it is empty.
type Readable struct {
	client *ent.Client
	// grounds has a condition for each reason that a reply may be read.
	grounds []predicate.RecordedReply
}

// NewReadable selects those that the viewer's account recorded, and the shareable ones of its submissions. An admin has everyone's.
func NewReadable(ctx context.Context, client *ent.Client) (*Readable, error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	v := viewer.From(ctx)
	if v.IsAdmin() {
		return &Readable{client, []predicate.RecordedReply{recordedreply.IDGT("")}}, nil
	}
	owned, err := client.Submission.Query().Where(entsub.DeveloperID(v.OwnerID())).IDs(ctx)
	if err != nil {
		return nil, fmt.Errorf("list a developer's submissions: %w", err)
	}
	return &Readable{client, []predicate.RecordedReply{
		recordedreply.And(recordedreply.DeveloperID(v.OwnerID()), recordedreply.HasVoterWith(voter.ErasedAtIsNil())),
		recordedreply.And(recordedreply.SubmissionIDIn(owned...), recordedreply.Shareable(true), recordedreply.HasVoterWith(voter.VoidedAtIsNil())),
	}}, nil
}

// Among returns the readable ones of the few replies that a condition finds, oldest first.
func (r *Readable) Among(ctx context.Context, where ...predicate.RecordedReply) ([]*ent.RecordedReply, error) {
	rows, err := r.client.RecordedReply.Query().Where(where...).Where(recordedreply.Or(r.grounds...)).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("read recorded replies: %w", err)
	}
	// With ORDER BY, the database might walk a whole index to spare itself the sort.
	slices.SortFunc(rows, func(x, y *ent.RecordedReply) int { return cmp.Compare(x.ID, y.ID) })
	return rows, nil
}

// Page asks for each ground by itself and merges, since with OR the database would sort all matches for every page.
func (r *Readable) Page(ctx context.Context, newestFirst bool, limit int, where ...predicate.RecordedReply) ([]*ent.RecordedReply, error) {
	order, direction := ent.Asc(recordedreply.FieldID), 1
	if newestFirst {
		order, direction = ent.Desc(recordedreply.FieldID), -1
	}
	var page []*ent.RecordedReply
	for _, ground := range r.grounds {
		rows, err := r.client.RecordedReply.Query().Where(ground).Where(where...).Order(order).Limit(limit).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("list recorded replies: %w", err)
		}
		page = append(page, rows...)
	}
	slices.SortFunc(page, func(x, y *ent.RecordedReply) int { return direction * cmp.Compare(x.ID, y.ID) })
	page = slices.CompactFunc(page, func(x, y *ent.RecordedReply) bool { return x.ID == y.ID })
	return page[:min(limit, len(page))], nil
}
