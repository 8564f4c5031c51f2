package logs

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/predicate"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// exportPageSize bounds an export's memory. It holds no connection while its reader is slow.
const exportPageSize = 200

// ExportFilter says which of the viewer's shareable battles to export.
type ExportFilter struct {
	// Submission is a slug. Empty means all of the viewer's, or for an admin everyone's.
	Submission string
	Since      time.Time
	// Unrated includes the votes that do not count toward ratings.
	Unrated bool
	// Voters adds each voter's opaque id, never their name. It is for admins.
	Voters bool
}

// Export streams battles, oldest first. An error is the last thing that it yields.
func (s *Service) Export(ctx context.Context, filter ExportFilter) (iter.Seq2[battlelog.Export, error], error) {
	shared, err := arena.NewSharedBattles(ctx, s.db.Read, s.submissions, filter.Submission)
	if err != nil {
		return nil, err
	}
	if filter.Voters && !viewer.From(ctx).IsAdmin() {
		return nil, fault.New(fault.Forbidden, "Only an admin may export voters, since they tell which conversations are one person's.").At("voters")
	}
	wanted := battle.CreatedAtGTE(filter.Since)
	if !filter.Unrated {
		wanted = battle.And(wanted, battle.UnratedReason(""))
	}
	return func(yield func(battlelog.Export, error) bool) {
		for after := ""; ; {
			page, err := s.exportPage(ctx, shared, filter.Voters, wanted, battle.IDGT(after))
			if err != nil {
				yield(battlelog.Export{}, fmt.Errorf("export battles: %w", err))
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
			if len(page) < exportPageSize {
				return
			}
			after = page[len(page)-1].ID
		}
	}, nil
}

func (s *Service) exportPage(ctx context.Context, shared *arena.SharedBattles, withVoters bool, where ...predicate.Battle) ([]battlelog.Export, error) {
	rows, err := shared.Page(ctx, false, exportPageSize, where...)
	if err != nil {
		return nil, err
	}
	var ids, seated []string
	for _, b := range rows {
		ids, seated = append(ids, b.ID), append(seated, b.AID, b.BID)
	}
	texts, err := s.db.Read.BattleText.Query().Where(battletext.IDIn(ids...)).All(viewer.System(ctx))
	if err != nil {
		return nil, err
	}
	texts = store.InOrder(ids, texts, func(t *ent.BattleText) string { return t.ID })
	subs, err := s.db.Read.Submission.Query().Where(entsub.IDIn(seated...)).Select(entsub.FieldSlug).All(ctx)
	if err != nil {
		return nil, err
	}
	slugs := map[string]string{}
	for _, sub := range subs {
		slugs[sub.ID] = sub.Slug
	}

	page := make([]battlelog.Export, len(rows))
	for i, b := range rows {
		page[i] = battlelog.Export{ID: b.ID, Time: b.CreatedAt, A: slugs[b.AID], B: slugs[b.BID], Outcome: b.Outcome}
		if withVoters {
			page[i].Voter = b.VoterID
		}
		if t := texts[i]; t != nil {
			page[i].Conversation, page[i].ReplyA, page[i].ReplyB = json.RawMessage(t.Conversation), string(t.ReplyA), string(t.ReplyB)
		}
	}
	return page, nil
}
