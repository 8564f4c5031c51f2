package feedback

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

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
	grounds, err := Grounds(ctx, s.db.Read)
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
		grounds = []Ground{{Where: recordedreply.VoterID(id)}}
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
	rows, err := s.newest(ctx, grounds, where, limit)
	return s.show(rows...), err
}

// newest asks for each ground by itself and merges, since with OR the database would sort all matches for every page.
func (s *Service) newest(ctx context.Context, grounds []Ground, where []predicate.RecordedReply, limit int) ([]*ent.RecordedReply, error) {
	var page []*ent.RecordedReply
	for _, ground := range grounds {
		rows, err := s.db.Read.RecordedReply.Query().Where(ground.Where).Where(where...).Order(ent.Desc(recordedreply.FieldID)).Limit(limit).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("list recorded replies: %w", err)
		}
		page = append(page, rows...)
	}
	slices.SortFunc(page, func(x, y *ent.RecordedReply) int { return cmp.Compare(y.ID, x.ID) })
	return page[:min(limit, len(page))], nil
}

// A Ground is one reason that an account may read recorded replies.
type Ground struct {
	// Where finds them by an index, in the order of their ids.
	Where predicate.RecordedReply
	// Covers takes another reply of a voter whom Where has found, and reports whether it would find that too.
	Covers func(*ent.RecordedReply) bool
}

// Grounds says what the table's policy says: the viewer's account may read what it has recorded, and the shareable
// replies of its submissions. No voter has replies on two grounds, and a token has none at all.
func Grounds(ctx context.Context, client *ent.Client) ([]Ground, error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	v, always := viewer.From(ctx), func(*ent.RecordedReply) bool { return true }
	if v.IsAdmin() {
		return []Ground{{func(*sql.Selector) {}, always}}, nil
	}
	owned, err := client.Submission.Query().Where(entsub.DeveloperID(v.OwnerID())).IDs(ctx)
	if err != nil {
		return nil, fmt.Errorf("list a developer's submissions: %w", err)
	}
	recorded := recordedreply.And(recordedreply.DeveloperID(v.OwnerID()), recordedreply.HasVoterWith(voter.ErasedAtIsNil()))
	shared := recordedreply.And(
		recordedreply.SubmissionIDIn(owned...), recordedreply.Shareable(true), recordedreply.DeveloperIDNEQ(v.OwnerID()),
		recordedreply.HasVoterWith(voter.VoidedAtIsNil()),
	)
	isShared := func(r *ent.RecordedReply) bool { return r.Shareable && slices.Contains(owned, r.SubmissionID) }
	return []Ground{{recorded, always}, {shared, isShared}}, nil
}
