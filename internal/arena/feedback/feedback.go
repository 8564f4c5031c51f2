// Package feedback records chats for their voters, takes what those do with each reply, and adds that up for each submission.
package feedback

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// Service records chats and their feedback. Any goroutine may use it, and any number of processes on a shared database.
//
// Each write locks the row of its voter, as erasure and voiding do, and never takes the write lock. Nothing is
// counted when it is written: rates are added up from the replies when they are read.
type Service struct {
	db           *store.DB
	submissions  *submission.Service
	maxEditBytes int
	recentRates  recentRates
}

// New returns a Service that takes edits of up to so many bytes.
func New(db *store.DB, submissions *submission.Service, maxEditBytes int) *Service {
	return &Service{db: db, submissions: submissions, maxEditBytes: maxEditBytes}
}

// voterID returns the id of a voter's row, or the empty text for one who has none.
func voterID(ctx context.Context, client *ent.Client, who arena.Identity) (string, error) {
	id, err := client.Voter.Query().Where(voter.DeveloperID(who.DeveloperID), voter.Name(who.Name)).OnlyID(ctx)
	return id, ent.MaskNotFound(err)
}

// lockVoter reports false if the voter has been erased since their id was read.
func lockVoter(ctx context.Context, tx *store.Tx, id string) (present bool, err error) {
	v, err := tx.Voter.Query().Where(voter.ID(id), store.Lock).Only(ctx)
	if err != nil {
		return false, ent.MaskNotFound(err)
	}
	return v.ErasedAt == nil, nil
}

// replyOf returns one of a voter's replies. Another voter's is the same as one that does not exist.
func replyOf(ctx context.Context, client *ent.Client, voterID, replyID, field string) (*ent.RecordedReply, error) {
	if err := arena.CheckName(field, replyID); err != nil {
		return nil, err
	}
	row, err := client.RecordedReply.Query().Where(recordedreply.ID(replyID), recordedreply.VoterID(voterID)).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, errNoReply(replyID, field)
	}
	return row, err
}

func errNoReply(replyID, field string) error {
	return fault.New(fault.NotFound, "This voter has no recorded reply %.80q.", replyID).
		WithHint("Name the voter that it was recorded for. A reply that did not come to its end is not recorded.").At(field)
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
