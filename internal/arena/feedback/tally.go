package feedback

import (
	"context"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// Rates holds the shares of recorded replies with which users did each thing.
type Rates struct {
	NumReplies, NumVoters                          int
	Likes, Dislikes, Edits, Retries, Continuations rating.Share
}

// signalColumns are in the order of the shares in Rates.
var signalColumns = [...]string{
	recordedreply.FieldLiked, recordedreply.FieldDisliked, recordedreply.FieldEdited, recordedreply.FieldRetried, recordedreply.FieldContinued,
}

// A group is the replies of one submission to one voter that are alike in all that decides where they count.
type group struct {
	submissionID, voterID string
	// These are set only for groups by tag.
	developerID, tags string
	shareable         bool

	replies int
	signals [len(signalColumns)]int
}

// A tally adds up groups. The zero value is empty.
type tally [len(signalColumns)]rating.ShareTally

func (t *tally) add(g *group) {
	for i, count := range g.signals {
		t[i].AddMany(g.voterID, g.replies, float64(count))
	}
}

func (t *tally) rates() *Rates {
	replies, voters := t[0].Size()
	return &Rates{replies, voters, t[0].Share(), t[1].Share(), t[2].Share(), t[3].Share(), t[4].Share()}
}

// counted matches the replies that count for the submissions: not those of a void voter, nor a developer's chats
// with a public submission of their own.
func counted(subs []*ent.Submission) predicate.RecordedReply {
	var all, private []string
	for _, sub := range subs {
		all = append(all, sub.ID)
		if sub.Private {
			private = append(private, sub.ID)
		}
	}
	notVoid := func(s *sql.Selector) {
		s.Where(sql.NotIn(s.C(recordedreply.FieldVoterID), sql.Select(voter.FieldID).From(sql.Table(voter.Table)).Where(sql.NotNull(voter.FieldVoidedAt))))
	}
	return recordedreply.And(recordedreply.SubmissionIDIn(all...), recordedreply.Or(recordedreply.Own(false), recordedreply.SubmissionIDIn(private...)), notVoid)
}

// readGroups has the database add up the replies, and streams the groups. add must not keep its argument.
func (s *Service) readGroups(ctx context.Context, where predicate.RecordedReply, byTag bool, add func(*group)) error {
	var g group
	keys, targets := []string{recordedreply.FieldSubmissionID, recordedreply.FieldVoterID}, []any{&g.submissionID, &g.voterID}
	if byTag {
		keys = append(keys, recordedreply.FieldDeveloperID, recordedreply.FieldTags, recordedreply.FieldShareable)
		targets = append(targets, &g.developerID, &g.tags, &g.shareable)
	}
	selector := sql.Dialect(s.db.Dialect()).Select(keys...).From(sql.Table(recordedreply.Table)).GroupBy(keys...).AppendSelect(sql.Count("*"))
	targets = append(targets, &g.replies)
	for i, column := range signalColumns {
		selector.AppendSelectExpr(sql.Raw(fmt.Sprintf("COUNT(*) FILTER (WHERE %s)", column)))
		targets = append(targets, &g.signals[i])
	}
	where(selector)

	return s.db.Stream(ctx, selector, targets, func() { add(&g) })
}
