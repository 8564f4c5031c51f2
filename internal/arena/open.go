package arena

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// BattleInput asks for a battle.
type BattleInput struct {
	Voter          *string
	Conversation   prompt.Conversation
	Shareable      bool
	IdempotencyKey *string
}

// An order is a checked BattleInput.
type order struct {
	BattleInput
	who          identity
	conversation []byte
	// hash tells a repeat from another request under the same key.
	key, hash string
}

// Open draws two submissions, has both answer, and stores the battle.
func (s *Service) Open(ctx context.Context, in BattleInput) (*Battle, error) {
	o, err := s.checkOrder(ctx, in)
	if err != nil {
		return nil, err
	}
	ctx = viewer.System(ctx)
	others, done, err := s.opening.begin(ctx, o.who, o.key)
	if err != nil {
		return nil, err
	}
	defer done()
	// Asking first spares the engines. Only the answer inside the transaction counts.
	_, row, err := s.admit(ctx, s.db.Read, o, others)
	if row == nil && err == nil {
		var replies [2]*chat.Reply
		if replies, err = s.play(ctx, in.Conversation); err == nil {
			row, err = store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*ent.Battle, error) {
				return s.storeBattle(ctx, tx, o, replies)
			})
		}
	}
	if err != nil {
		return nil, err
	}
	return s.show(row)[0], nil
}

func (s *Service) checkOrder(ctx context.Context, in BattleInput) (o order, err error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return o, err
	}
	o.BattleInput, o.key = in, text(in.IdempotencyKey)
	o.who, err = identify(ctx, in.Voter)
	if err := errors.Join(err, s.chat.Validate(in.Conversation), checkName("idempotencyKey", o.key)); err != nil {
		return o, err
	}
	if o.conversation, err = json.Marshal(in.Conversation); o.key != "" {
		o.hash = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, in.Shareable, string(o.conversation))))
	}
	return o, err
}

// admit returns the voter's row, if any, and the battle that the same order has made before, if any.
// It fails if the voter may open no more beside those that are being made.
func (s *Service) admit(ctx context.Context, client *ent.Client, o order, beingMade int) (voterID string, earlier *ent.Battle, err error) {
	voterID, err = client.Voter.Query().Where(o.who.row()).FirstID(ctx)
	if err = ent.MaskNotFound(err); err != nil {
		return "", nil, err
	}
	if o.key != "" && voterID != "" {
		earlier, err := client.Battle.Query().Where(battle.VoterID(voterID), battle.IdempotencyKey(o.key)).Only(ctx)
		if err == nil && earlier.IdempotencyHash != o.hash {
			return "", nil, fault.New(fault.Conflict, "This idempotencyKey has opened a battle from another input.").
				WithHint("Use a new key for a new battle.").At("idempotencyKey")
		}
		if !ent.IsNotFound(err) {
			return voterID, earlier, err
		}
	}
	if s.config.MaxOpen == 0 {
		return voterID, nil, nil
	}
	open, err := client.Battle.Query().Where(openFor(voterID)).Count(ctx)
	if open+beingMade >= s.config.MaxOpen {
		return "", nil, fault.New(fault.LimitExceeded, "This voter has reached the limit of %d open battles (--max-open-battles).", s.config.MaxOpen).
			WithHint("Vote on one or skip it with battleSkip. Each also expires after %s.", s.config.VoteWithin).At("voter")
	}
	return voterID, nil, err
}

func (s *Service) storeBattle(ctx context.Context, tx *store.Tx, o order, replies [2]*chat.Reply) (*ent.Battle, error) {
	voterID, earlier, err := s.admit(ctx, tx.Client, o, 0)
	if err != nil || earlier != nil {
		return earlier, err
	}
	if voterID == "" {
		v, err := tx.Voter.Create().SetDeveloperID(o.who.developerID).SetName(o.who.name).Save(ctx)
		if err != nil {
			return nil, err
		}
		voterID = v.ID
	}

	a, b := replies[0], replies[1]
	create := tx.Battle.Create().SetVoterID(voterID).SetAID(a.Submission.ID).SetBID(b.Submission.ID).
		SetMemberAID(memberOf(a)).SetMemberBID(memberOf(b)).
		SetLengthA(utf8.RuneCountInString(a.Text)).SetLengthB(utf8.RuneCountInString(b.Text)).
		SetShareable(o.Shareable).SetExpiresAt(time.Now().Add(s.config.VoteWithin).Truncate(time.Microsecond)).
		SetUnratedReason(unratedFromStart(viewer.From(ctx), o.Conversation, replies))
	if o.key != "" {
		create.SetIdempotencyKey(o.key).SetIdempotencyHash(o.hash)
	}
	row, err := create.Save(ctx)
	if err != nil {
		return nil, err
	}
	return row, tx.BattleText.Create().SetID(row.ID).SetConversation(o.conversation).SetReplyA([]byte(a.Text)).SetReplyB([]byte(b.Text)).Exec(ctx)
}

func memberOf(r *chat.Reply) string {
	if r.Speaker.ID == r.Submission.ID {
		return ""
	}
	return r.Speaker.ID
}

// unratedFromStart returns why no vote on these replies will be rated, if so.
func unratedFromStart(v viewer.Viewer, c prompt.Conversation, replies [2]*chat.Reply) (reason record.UnratedReason) {
	for _, r := range replies {
		if namesItself(r.Text, c, r.Submission, r.Speaker) {
			return record.NamedItself
		}
		// Admins run the arena, and often own every submission in it.
		if v.Role == viewer.Developer && (v.Owns(r.Submission.DeveloperID) || v.Owns(r.Speaker.DeveloperID)) {
			reason = record.OwnSubmission
		}
	}
	return reason
}
