package schema

import (
	"entgo.io/ent"

	gen "github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Policy shows a reply to whoever recorded it until its voter is erased, and a shareable one to the submission's
// owner unless its voter is void.
func (RecordedReply) Policy() ent.Policy {
	return rowsWhere[*gen.RecordedReplyQuery](func(v viewer.Viewer) predicate.RecordedReply {
		return recordedreply.Or(recordedreply.HasVoterWith(ownVoter(v), voter.ErasedAtIsNil()), recordedreply.And(
			recordedreply.Shareable(true), recordedreply.HasSubmissionWith(ownSubmission(v)), recordedreply.HasVoterWith(voter.VoidedAtIsNil()),
		))
	})
}

// Policy leaves text to the services, which read it for those who may see its reply.
func (ReplyText) Policy() ent.Policy {
	return rowsWhere[*gen.ReplyTextQuery](func(viewer.Viewer) predicate.ReplyText { return replytext.IDIn() })
}
