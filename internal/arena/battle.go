package arena

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/lazy"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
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
			TruncatedA: row.TruncatedA, TruncatedB: row.TruncatedB, texts: texts,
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

// Shared returns the shareable battles with a vote that are older than the id given, if any, newest
// first. They are those of one submission of the viewer's, or with no slug of all.
func (s *Service) Shared(ctx context.Context, slug, beforeID string, limit int) ([]*Battle, error) {
	seats, err := s.ownSeats(ctx, slug)
	if err != nil {
		return nil, err
	}
	var where []predicate.Battle
	if beforeID != "" {
		where = append(where, battle.IDLT(beforeID))
	}
	rows, err := s.sharedPage(ctx, seats, true, limit, where...)
	return s.show(rows...), err
}

// ownSeats returns a condition for each index that the viewer's battles are found by.
func (s *Service) ownSeats(ctx context.Context, slug string) ([]predicate.Battle, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	var ids []string
	switch v := viewer.From(ctx); {
	case slug != "":
		sub, err := s.submissions.Own(ctx, slug)
		if err != nil {
			return nil, err
		}
		ids = []string{sub.ID}
	case v.IsAdmin():
		return []predicate.Battle{battle.IDGT("")}, nil
	default:
		var err error
		ids, err = s.db.Read.Submission.Query().Where(entsub.DeveloperID(v.DeveloperID), entsub.Private(false)).IDs(ctx)
		if err != nil {
			return nil, fmt.Errorf("list a developer's submissions: %w", err)
		}
	}
	return []predicate.Battle{battle.AIDIn(ids...), battle.BIDIn(ids...)}, nil
}

// sharedPage asks for each seat by itself and merges, since with OR the database would sort all matches for every page.
func (s *Service) sharedPage(ctx context.Context, seats []predicate.Battle, newestFirst bool, limit int, where ...predicate.Battle) ([]*ent.Battle, error) {
	order, direction := ent.Asc(battle.FieldID), 1
	if newestFirst {
		order, direction = ent.Desc(battle.FieldID), -1
	}
	var page []*ent.Battle
	for _, seat := range seats {
		rows, err := s.db.Read.Battle.Query().Where(seat, battle.Shareable(true), battle.StatusEQ(battle.StatusVOTED)).Where(where...).
			Order(order).Limit(limit).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("list shared battles: %w", err)
		}
		page = append(page, rows...)
	}
	slices.SortFunc(page, func(x, y *ent.Battle) int { return direction * cmp.Compare(x.ID, y.ID) })
	page = slices.CompactFunc(page, func(x, y *ent.Battle) bool { return x.ID == y.ID })
	return page[:min(limit, len(page))], nil
}
