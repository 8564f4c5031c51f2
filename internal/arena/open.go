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
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/segment"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// BattleInput asks for a battle.
type BattleInput struct {
	Voter          *string
	Conversation   prompt.Conversation
	Shareable      bool
	IdempotencyKey *string
	Anchor         *string
	Tags           []string
}

// A battleRequest is a checked BattleInput.
type battleRequest struct {
	BattleInput
	who          identity
	conversation []byte
	anchorID     string
	// tags are those to store, with the depth.
	tags []string
	// hash tells a repeat from another request under the same key.
	key, hash string
}

// Open draws two submissions, has both answer, and stores the battle. It locks the voter's row and nothing else.
func (s *Service) Open(ctx context.Context, in BattleInput) (*Battle, error) {
	req, err := s.checkRequest(ctx, in)
	if err != nil {
		return nil, err
	}
	row, err := s.openBattle(viewer.System(ctx), req)
	if err != nil {
		return nil, fmt.Errorf("open a battle: %w", err)
	}
	return s.show(row)[0], nil
}

func (s *Service) checkRequest(ctx context.Context, in BattleInput) (*battleRequest, error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	who, err := identify(ctx, in.Voter)
	anchorID, anchorErr := s.findAnchor(ctx, orEmpty(in.Anchor))
	tags, tagsErr := tag.For(in.Tags, in.Conversation)
	req := &battleRequest{BattleInput: in, who: who, anchorID: anchorID, tags: tags, key: orEmpty(in.IdempotencyKey)}
	if err := errors.Join(err, anchorErr, tagsErr, s.chat.Validate(in.Conversation), CheckName("idempotencyKey", req.key)); err != nil {
		return nil, err
	}
	req.conversation, err = json.Marshal(in.Conversation)
	if err != nil {
		return nil, fmt.Errorf("encode a conversation: %w", err)
	}
	if req.key != "" {
		req.hash = req.digest()
	}
	return req, nil
}

// digest takes the anchor by its name, so that a repeat finds its battle after the alias has moved.
func (req *battleRequest) digest() string {
	input := fmt.Append(nil, req.Shareable, string(req.conversation))
	// Stored hashes were made without these.
	if req.anchorID != "" || len(req.Tags) > 0 {
		input = fmt.Appendf(input, "%q%q", orEmpty(req.Anchor), req.tags)
	}
	return fmt.Sprintf("%x", sha256.Sum256(input))
}

func (s *Service) openBattle(ctx context.Context, req *battleRequest) (*ent.Battle, error) {
	beingMade, done, err := s.opening.begin(ctx, req.who, req.key)
	if err != nil {
		return nil, err
	}
	defer done()

	// Asking first spares the engines. Only the answer under the voter's lock counts.
	earlier, err := s.admit(ctx, s.db.Read, req, req.who.battles(), beingMade)
	if err != nil || earlier != nil {
		return earlier, err
	}
	replies, timeouts, err := s.play(ctx, req.who, req.Conversation, req.anchorID)
	if err != nil {
		return nil, err
	}
	var row *ent.Battle
	err = s.db.WriteRows(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		row, err = s.storeBattle(ctx, tx, req, replies, timeouts)
		return err
	})
	return row, err
}

// admit returns the battle that the same request has made before, if any. It fails if the voter may open no
// more beside those that are being made.
func (s *Service) admit(ctx context.Context, client *ent.Client, req *battleRequest, ofVoter predicate.Battle, beingMade int) (*ent.Battle, error) {
	if req.key != "" {
		earlier, err := client.Battle.Query().Where(ofVoter, battle.IdempotencyKey(req.key)).Only(ctx)
		if err == nil && earlier.IdempotencyHash != req.hash {
			return nil, fault.New(fault.Conflict, "This idempotencyKey has opened a battle from another input.").
				WithHint("Use a new key for a new battle.").At("idempotencyKey")
		}
		if !ent.IsNotFound(err) {
			return earlier, err
		}
	}
	if s.config.MaxOpen == 0 {
		return nil, nil
	}
	open, err := client.Battle.Query().Where(ofVoter, takesVote()).Count(ctx)
	if err != nil {
		return nil, err
	}
	if open+beingMade >= s.config.MaxOpen {
		return nil, fault.New(fault.LimitExceeded, "This voter has reached the limit of %d open battles (--max-open-battles).", s.config.MaxOpen).
			WithHint("Vote on one or skip it with battleSkip. Each also expires after %s.", s.config.VoteWithin).At("voter")
	}
	return nil, nil
}

func (s *Service) storeBattle(ctx context.Context, tx *store.Tx, req *battleRequest, replies [2]*chat.Reply, timeouts []record.Cost) (*ent.Battle, error) {
	// An update that changes nothing locks the row of a known voter, and returns its id.
	voterID, err := tx.Voter.Create().SetDeveloperID(req.who.developerID).SetName(req.who.name).
		OnConflictColumns(voter.FieldDeveloperID, voter.FieldName).Update(func(u *ent.VoterUpsert) { u.SetIgnore(voter.FieldDay) }).ID(ctx)
	if err != nil {
		return nil, err
	}
	earlier, err := s.admit(ctx, tx.Client, req, battle.VoterID(voterID), 0)
	if err != nil || earlier != nil {
		return earlier, err
	}

	a, b := replies[0], replies[1]
	create := tx.Battle.Create().SetVoterID(voterID).SetAID(a.Submission.ID).SetBID(b.Submission.ID).
		SetMemberAID(memberOf(a)).SetMemberBID(memberOf(b)).SetCosts(append([]record.Cost{a.Cost(), b.Cost()}, timeouts...)).
		SetLengthA(utf8.RuneCountInString(a.Text)).SetLengthB(utf8.RuneCountInString(b.Text)).
		SetTruncatedA(a.Truncated).SetTruncatedB(b.Truncated).SetTags(tag.Join(req.tags)).
		SetShareable(req.Shareable).SetExpiresAt(time.Now().Add(s.config.VoteWithin).Truncate(time.Microsecond)).
		SetUnratedReason(unratedFromStart(viewer.From(ctx), req.Conversation, replies))
	if req.key != "" {
		create.SetIdempotencyKey(req.key).SetIdempotencyHash(req.hash)
	}
	row, err := create.Save(ctx)
	if err != nil {
		return nil, err
	}
	if err := segment.Index(ctx, tx, row); err != nil {
		return nil, err
	}
	return row, tx.BattleText.Create().SetID(row.ID).SetConversation(req.conversation).SetReplyA([]byte(a.Text)).SetReplyB([]byte(b.Text)).Exec(ctx)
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
		if reason == "" && r.Submission.Unlisted {
			reason = record.Unlisted
		}
	}
	return reason
}
