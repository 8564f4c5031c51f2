package arena

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/lazy"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Battle is a battle as it may be shown. Until the vote it holds nothing of who answered, so no
// resolver can give that away.
type Battle struct {
	ID                   string
	CreatedAt, ExpiresAt time.Time
	Status               battle.Status
	Shareable            bool
	Outcome              *record.Outcome
	UnratedReason        *record.UnratedReason
	// TruncatedA and TruncatedB are nil for a battle of format 1.
	TruncatedA, TruncatedB *bool

	a, b, memberA, memberB lazy.Submission
	texts                  *texts
	tags                   string
}

// texts loads the text of all the battles of one result when the first is asked for.
type texts struct {
	client *ent.Client
	ids    store.Batch[string]
}

func (t *texts) of(ctx context.Context, id string) (*ent.BattleText, error) {
	return store.Load(&t.ids, battletext.Table, id, func(ids []string) ([]*ent.BattleText, error) {
		rows, err := t.client.BattleText.Query().Where(battletext.IDIn(ids...)).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("load the text of battles: %w", err)
		}
		return store.InOrder(ids, rows, func(row *ent.BattleText) string { return row.ID }), nil
	})
}

// show takes rows that the viewer may see.
func (s *Service) show(rows ...*ent.Battle) []*Battle {
	subs, texts := lazy.New(s.db.Read), &texts{client: s.db.Read}
	battles := make([]*Battle, len(rows))
	for i, row := range rows {
		b := &Battle{
			ID: row.ID, CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, Status: statusOf(row), Shareable: row.Shareable,
			TruncatedA: row.TruncatedA, TruncatedB: row.TruncatedB, texts: texts, tags: row.Tags,
		}
		battles[i] = b
		texts.ids.Add(row.ID)
		if b.Status != battle.StatusVOTED {
			continue
		}
		b.a, b.b, b.memberA, b.memberB = subs.Add(row.AID), subs.Add(row.BID), subs.Add(row.MemberAID), subs.Add(row.MemberBID)
		b.Outcome = &row.Outcome
		if row.UnratedReason != "" {
			b.UnratedReason = &row.UnratedReason
		}
	}
	return battles
}

// statusOf does not wait for the sweep to see that a battle has expired.
func statusOf(b *ent.Battle) battle.Status {
	if b.Status == battle.StatusOPEN && time.Now().After(b.ExpiresAt) {
		return battle.StatusEXPIRED
	}
	return b.Status
}

// IsNode makes it an ent.Noder.
func (*Battle) IsNode() {}

// Tags returns the battle's tags. They are the app's own, and not its user's to read.
func (b *Battle) Tags(ctx context.Context) []string {
	return tag.Visible(viewer.From(ctx), b.tags)
}

// SubmissionA returns who sat in the first seat, once there is a vote.
func (b *Battle) SubmissionA(ctx context.Context) (*ent.Submission, error) { return b.a.Load(ctx) }

// SubmissionB returns who sat in the second seat, once there is a vote.
func (b *Battle) SubmissionB(ctx context.Context) (*ent.Submission, error) { return b.b.Load(ctx) }

// MemberA returns who answered for a blend in the first seat, once there is a vote.
func (b *Battle) MemberA(ctx context.Context) (*ent.Submission, error) { return b.memberA.Load(ctx) }

// MemberB returns who answered for a blend in the second seat, once there is a vote.
func (b *Battle) MemberB(ctx context.Context) (*ent.Submission, error) { return b.memberB.Load(ctx) }

// Conversation returns what was answered, or nil once the text is gone.
func (b *Battle) Conversation(ctx context.Context) (*prompt.Conversation, error) {
	t, err := b.texts.of(ctx, b.ID)
	if t == nil {
		return nil, err
	}
	var c prompt.Conversation
	if err := json.Unmarshal(t.Conversation, &c); err != nil {
		return nil, fmt.Errorf("decode the conversation of %s: %w", b.ID, err)
	}
	return &c, nil
}

// ReplyA returns the reply in the first seat, or nil once the text is gone.
func (b *Battle) ReplyA(ctx context.Context) (*string, error) {
	t, err := b.texts.of(ctx, b.ID)
	if t == nil {
		return nil, err
	}
	return new(string(t.ReplyA)), nil
}

// ReplyB returns the reply in the second seat, or nil once the text is gone.
func (b *Battle) ReplyB(ctx context.Context) (*string, error) {
	t, err := b.texts.of(ctx, b.ID)
	if t == nil {
		return nil, err
	}
	return new(string(t.ReplyB)), nil
}

// Battle returns a battle, or ent's NotFoundError if there is none that the viewer may see.
func (s *Service) Battle(ctx context.Context, id string) (*Battle, error) {
	row, err := s.db.Read.Battle.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read a battle: %w", err)
	}
	return s.show(row)[0], nil
}

// Unvoted returns the oldest of a voter's battles that still take a vote.
func (s *Service) Unvoted(ctx context.Context, voter *string, limit int) ([]*Battle, error) {
	who, err := identify(ctx, voter)
	if err != nil {
		return nil, err
	}
	rows, err := s.db.Read.Battle.Query().Where(who.battles(), takesVote()).Order(battle.ByExpiresAt()).Limit(limit).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("list open battles: %w", err)
	}
	return s.show(rows...), nil
}

func takesVote() predicate.Battle {
	return battle.And(battle.ClosedAtIsNil(), battle.ExpiresAtGT(time.Now()))
}
