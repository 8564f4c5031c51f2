package feedback

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/lazy"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Reply is a recorded reply as it may be shown.
type Reply struct {
	ID        string
	CreatedAt time.Time
	Shareable bool
	// Chat is the id of the first reply of its chat.
	Chat             string
	Retries, Follows *string

	Liked, Disliked, Edited, Retried, Continued bool

	submission lazy.Submission
	voterID    string
	tags       string
	result     *result
}

// A result loads the texts and the voters of all its replies when the first is asked for.
type result struct {
	client             *ent.Client
	replyIDs, voterIDs store.Batch[string]
}

// show takes rows that the viewer may see.
func (s *Service) show(rows ...*ent.RecordedReply) []*Reply {
	submissions, shared := lazy.New(s.db.Read), &result{client: s.db.Read}
	replies := make([]*Reply, len(rows))
	for i, row := range rows {
		shared.replyIDs.Add(row.ID)
		shared.voterIDs.Add(row.VoterID)
		replies[i] = &Reply{
			ID: row.ID, CreatedAt: row.CreatedAt, Shareable: row.Shareable, tags: row.Tags,
			Chat: row.ChatID, Retries: orNil(row.RetriesID), Follows: orNil(row.FollowsID),
			Liked: row.Liked, Disliked: row.Disliked, Edited: row.Edited, Retried: row.Retried, Continued: row.Continued,
			submission: submissions.Add(row.SubmissionID), voterID: row.VoterID, result: shared,
		}
	}
	return replies
}

// IsNode makes it an ent.Noder.
func (*Reply) IsNode() {}

// Tags returns those that the viewer may read.
func (r *Reply) Tags(ctx context.Context) []string {
	return tag.Visible(viewer.From(ctx), r.tags)
}

// Submission returns the one that was asked.
func (r *Reply) Submission(ctx context.Context) (*ent.Submission, error) {
	return r.submission.Load(ctx)
}

// Voter returns the voter's name to the account that named them and to admins.
func (r *Reply) Voter(ctx context.Context) (*string, error) {
	v, err := store.Load(&r.result.voterIDs, voter.Table, r.voterID, func(ids []string) ([]*ent.Voter, error) {
		rows, err := r.result.client.Voter.Query().Where(voter.IDIn(ids...)).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("load the voters of replies: %w", err)
		}
		return store.InOrder(ids, rows, func(row *ent.Voter) string { return row.ID }), nil
	})
	if v == nil {
		return nil, err
	}
	return &v.Name, nil
}

func (r *Reply) stored(ctx context.Context) (*ent.ReplyText, error) {
	return store.Load(&r.result.replyIDs, replytext.Table, r.ID, func(ids []string) ([]*ent.ReplyText, error) {
		rows, err := r.result.client.ReplyText.Query().Where(replytext.IDIn(ids...)).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("load the text of replies: %w", err)
		}
		return store.InOrder(ids, rows, func(row *ent.ReplyText) string { return row.ID }), nil
	})
}

// Conversation returns what was answered, or nil once the text is gone.
func (r *Reply) Conversation(ctx context.Context) (*prompt.Conversation, error) {
	t, err := r.stored(ctx)
	if t == nil {
		return nil, err
	}
	var c prompt.Conversation
	if err := json.Unmarshal(t.Conversation, &c); err != nil {
		return nil, fmt.Errorf("decode the conversation of %s: %w", r.ID, err)
	}
	return &c, nil
}

// Text returns the reply, or nil once the text is gone.
func (r *Reply) Text(ctx context.Context) (*string, error) {
	t, err := r.stored(ctx)
	if t == nil {
		return nil, err
	}
	return new(string(t.Reply)), nil
}

// Edit returns what the voter made of the reply, or nil without an edit and once the text is gone.
func (r *Reply) Edit(ctx context.Context) (*string, error) {
	t, err := r.stored(ctx)
	if t == nil {
		return nil, err
	}
	return orNil(string(t.Edit)), nil
}
