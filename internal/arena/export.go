package arena

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// exportPage bounds an export's memory. It holds no connection while its reader is slow.
const exportPage = 200

// ExportFilter says which of the viewer's shareable battles to export.
type ExportFilter struct {
	// Submission is a slug. Empty means all of the viewer's, or for an admin everyone's.
	Submission string
	Since      time.Time
	// Unrated includes the votes that do not count toward ratings.
	Unrated bool
}

// Export streams battles, oldest first. An error is the last thing that it yields.
func (s *Service) Export(ctx context.Context, filter ExportFilter) (iter.Seq2[battlelog.Export, error], error) {
	seats, err := s.ownSeats(ctx, filter.Submission)
	if err != nil {
		return nil, err
	}
	wanted := battle.CreatedAtGTE(filter.Since)
	if !filter.Unrated {
		wanted = battle.And(wanted, battle.UnratedReason(""))
	}
	return func(yield func(battlelog.Export, error) bool) {
		for after := ""; ; {
			rows, err := s.sharedPage(ctx, seats, false, exportPage, wanted, battle.IDGT(after))
			var page []battlelog.Export
			if err == nil {
				page, err = s.exports(ctx, rows)
			}
			if err != nil {
				yield(battlelog.Export{}, err)
				return
			}
			for _, e := range page {
				if after = e.ID; !yield(e, nil) {
					return
				}
			}
			if len(rows) < exportPage {
				return
			}
		}
	}, nil
}

func (s *Service) exports(ctx context.Context, rows []*ent.Battle) ([]battlelog.Export, error) {
	texts, seated := &texts{client: s.db.Read}, []string{}
	for _, b := range rows {
		texts.ids.Add(b.ID)
		seated = append(seated, b.AID, b.BID)
	}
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
		page[i] = battlelog.Export{ID: b.ID, Time: b.CreatedAt, A: slugs[b.AID], B: slugs[b.BID], Outcome: LogOutcome(b.Outcome)}
		t, err := texts.of(ctx, b.ID)
		if t != nil {
			err = AddText(&page[i], t.Conversation, t.ReplyA, t.ReplyB)
		}
		if err != nil {
			return nil, err
		}
	}
	return page, nil
}

// LogOutcome returns an outcome as battle logs spell it.
func LogOutcome(o record.Outcome) battlelog.Outcome {
	switch o {
	case record.OutcomeA:
		return battlelog.AWins
	case record.OutcomeB:
		return battlelog.BWins
	case record.OutcomeBothBad:
		return battlelog.BothBad
	}
	return battlelog.Tie
}

// AddText puts a stored conversation and its replies in an export. The prompt is in the PYGMALION format, without its empty parts.
func AddText(e *battlelog.Export, conversation, replyA, replyB []byte) error {
	var c prompt.Conversation
	if err := json.Unmarshal(conversation, &c); err != nil {
		return err
	}
	bot, user := c.Names()
	var text []byte
	if c.Memory != "" {
		text = fmt.Appendf(text, "%s's Persona: %s\n####\n", bot, c.Memory)
	}
	if c.Prompt != "" {
		text = fmt.Appendf(text, "%s\n<START>\n", c.Prompt)
	}
	for _, m := range c.Messages {
		name := user
		if m.Sender == prompt.Bot {
			name = bot
		}
		text = fmt.Appendf(text, "%s: %s\n", name, m.Text)
	}
	e.Conversation, e.Prompt, e.ReplyA, e.ReplyB = json.RawMessage(conversation), string(text)+bot+":", string(replyA), string(replyB)
	return nil
}
