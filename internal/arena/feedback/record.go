package feedback

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxTurnReplies bounds the replies to one conversation that are compared with each other. The next begins a new turn.
const maxTurnReplies = 32

// RecordInput says for whom a chat is recorded, and what led to it.
type RecordInput struct {
	Voter     *string
	Tags      []string
	Shareable bool
	// Retries is the reply that the user wants replaced, and Follows the one that they have answered.
	Retries, Follows *string
}

// Recording is the chat.Recorder of one reply.
type Recording struct {
	// ID is that of the reply, once it is stored.
	ID string

	db        *store.DB
	in        RecordInput
	createdAt time.Time

	// Begin sets the rest.
	who              arena.Identity
	voterID          string
	conversation     prompt.Conversation
	tags             []string
	retries, follows *ent.RecordedReply
}

// Record returns what records one chat.
func (s *Service) Record(in RecordInput) *Recording {
	return &Recording{ID: id.New("rpl"), db: s.db, in: in, createdAt: time.Now()}
}

// Begin refuses what could not be stored, before an engine is asked.
func (r *Recording) Begin(ctx context.Context, c prompt.Conversation) error {
	who, voterErr := arena.Identify(ctx, r.in.Voter)
	tags, tagErr := tag.For(r.in.Tags, c)
	if err := errors.Join(voterErr, tagErr); err != nil {
		return err
	}
	r.who, r.tags, r.conversation = who, tags, c

	ctx = viewer.System(ctx)
	if err := r.findEarlier(ctx); err != nil {
		return fmt.Errorf("find a chat's earlier replies: %w", err)
	}
	if r.voterID != "" {
		return nil
	}
	// With a row of their own, a voter can be erased while their first reply is being written.
	err := r.db.WriteRows(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		r.voterID, err = tx.Voter.Create().SetDeveloperID(who.DeveloperID).SetName(who.Name).
			OnConflictColumns(voter.FieldDeveloperID, voter.FieldName).Update(func(u *ent.VoterUpsert) { u.SetIgnore(voter.FieldDay) }).ID(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("store a voter: %w", err)
	}
	return nil
}

func (r *Recording) findEarlier(ctx context.Context) (err error) {
	r.voterID, err = voterID(ctx, r.db.Read, r.who)
	if err != nil {
		return err
	}
	retries, follows := orEmpty(r.in.Retries), orEmpty(r.in.Follows)
	if retries != "" && retries == follows {
		return fault.New(fault.InvalidInput, "retries and follows name the same reply.").
			WithHint("Give the reply that is replaced in retries, and the one before it in follows.").At("follows")
	}
	if retries != "" {
		r.retries, err = replyOf(ctx, r.db.Read, r.voterID, retries, "retries")
		if err != nil {
			return err
		}
		follows = cmp.Or(follows, r.retries.FollowsID)
	}
	if follows == "" {
		follows, err = r.answeredReply(ctx)
	}
	if follows == "" || err != nil {
		return err
	}
	r.follows, err = replyOf(ctx, r.db.Read, r.voterID, follows, "follows")
	return err
}

// answeredReply returns the id of the recorded reply from which the conversation goes on word for word, if there is one.
func (r *Recording) answeredReply(ctx context.Context) (string, error) {
	messages := r.conversation.Messages
	last := len(messages) - 1
	for last >= 0 && messages[last].Sender == prompt.User {
		last--
	}
	if last < 1 || last == len(messages)-1 {
		return "", nil
	}
	before := r.conversation
	before.Messages = messages[:last]
	_, digest := r.encode(before)
	texts, err := r.db.Read.ReplyText.Query().Where(replytext.Digest(digest)).Order(ent.Desc(replytext.FieldID)).Limit(maxTurnReplies).
		Select(replytext.FieldReply, replytext.FieldEdit).All(ctx)
	if err != nil {
		return "", err
	}
	answered := strings.TrimSpace(messages[last].Text)
	found := slices.IndexFunc(texts, func(t *ent.ReplyText) bool {
		return string(t.Reply) == answered || (answered != "" && string(t.Edit) == answered)
	})
	if found < 0 {
		return "", nil
	}
	return texts[found].ID, nil
}

func (r *Recording) encode(c prompt.Conversation) (encoded []byte, digest string) {
	encoded, _ = json.Marshal(c) // It holds only strings.
	// An app moves its closing instruction to the newest message, so the next turn's history lacks this one's.
	said := c
	said.Messages = make([]prompt.Message, len(c.Messages))
	for i, m := range c.Messages {
		said.Messages[i] = m.Words()
	}
	words, _ := json.Marshal(said)
	return encoded, fmt.Sprintf("%x", sha256.Sum256(slices.Concat([]byte(r.voterID), words)))
}

// Store stores the reply, marks those that it retries and follows, and gives it its id.
func (r *Recording) Store(ctx context.Context, reply *chat.Reply) error {
	encoded, digest := r.encode(r.conversation)
	err := r.db.WriteRows(ctx, func(ctx context.Context, tx *store.Tx) error {
		present, err := lockVoter(ctx, tx, r.voterID)
		if err != nil {
			return err
		}
		if !present {
			return fault.New(fault.Conflict, "The voter was erased while the reply was being written, so nothing was stored.").At("voter")
		}
		if err := r.storeRow(ctx, tx, reply, encoded, digest); err != nil {
			return err
		}
		return tx.ReplyText.Create().SetID(r.ID).SetCreatedAt(r.createdAt).SetDigest(digest).SetConversation(encoded).SetReply([]byte(reply.Text)).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("record a reply: %w", err)
	}
	reply.ID = &r.ID
	return nil
}

func (r *Recording) storeRow(ctx context.Context, tx *store.Tx, reply *chat.Reply, encoded []byte, digest string) error {
	turnID, err := openTurn(ctx, tx, encoded, digest)
	if err != nil {
		return err
	}
	v := viewer.From(ctx)
	// Admins run the arena, and often own every submission in it.
	own := v.Role == viewer.Developer && (v.Owns(reply.Submission.DeveloperID) || v.Owns(reply.Speaker.DeveloperID))
	create := tx.RecordedReply.Create().SetID(r.ID).SetCreatedAt(r.createdAt).
		SetDeveloperID(r.who.DeveloperID).SetVoterID(r.voterID).SetSubmissionID(reply.Submission.ID).SetOwn(own).
		SetShareable(r.in.Shareable).SetTags(tag.Join(r.tags)).SetChatID(r.ID).SetTurnID(cmp.Or(turnID, r.ID))
	if r.follows != nil {
		create.SetFollowsID(r.follows.ID).SetChatID(r.follows.ChatID)
		if err := tx.RecordedReply.Update().Where(recordedreply.ID(r.follows.ID)).SetContinued(true).Exec(ctx); err != nil {
			return err
		}
	}
	if r.retries != nil {
		create.SetRetriesID(r.retries.ID).SetChatID(r.retries.ChatID)
		if err := tx.RecordedReply.Update().Where(recordedreply.ID(r.retries.ID)).SetRetried(true).Exec(ctx); err != nil {
			return err
		}
	}
	return create.Exec(ctx)
}

// openTurn returns the turn of the last reply to the same conversation, unless there is none or it is full.
func openTurn(ctx context.Context, tx *store.Tx, encoded []byte, digest string) (string, error) {
	// The digest is the same under another closing instruction, whose reply is no rival.
	lastID, err := tx.ReplyText.Query().Where(replytext.Digest(digest), replytext.Conversation(encoded)).Order(ent.Desc(replytext.FieldID)).FirstID(ctx)
	if err != nil {
		return "", ent.MaskNotFound(err)
	}
	last, err := tx.RecordedReply.Get(ctx, lastID)
	if err != nil {
		return "", err
	}
	replies, err := tx.RecordedReply.Query().Where(recordedreply.TurnID(last.TurnID)).Count(ctx)
	if err != nil || replies >= maxTurnReplies {
		return "", err
	}
	return last.TurnID, nil
}
