package pairs

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxUnmatched bounds the likes, or the dislikes, of one voter that wait for their opposite.
const maxUnmatched = 16

// chats finds the pairs of recorded chats. Both replies of a pair are ones that the viewer may read.
type chats struct {
	*reading
	// unmatched holds by voter the last replies that have no rival, all liked or all disliked.
	unmatched map[string][]*ent.RecordedReply
}

func usableReply() predicate.RecordedReply {
	return recordedreply.And(recordedreply.HasVoterWith(voter.VoidedAtIsNil()), hasText(replytext.Table))
}

func (c *chats) page(ctx context.Context, afterID string) ([]Pair, string, error) {
	readable, err := feedback.NewReadable(ctx, c.db.Read)
	if err != nil {
		return nil, "", err
	}
	usable := usableReply()
	if c.submissionID != "" {
		usable = recordedreply.And(usable, recordedreply.SubmissionID(c.submissionID))
	}
	anchors, err := readable.Page(ctx, c.filter.NewestFirst, pageSize, c.beyond(afterID), recordedreply.CreatedAtGTE(c.filter.Since), signalled(), usable)
	if err != nil || len(anchors) == 0 {
		return nil, "", err
	}
	var turnIDs []string
	for _, anchor := range anchors {
		turnIDs = append(turnIDs, anchor.TurnID)
	}
	rows, err := readable.Among(ctx, recordedreply.TurnIDIn(turnIDs...), usable)
	if err != nil {
		return nil, "", err
	}
	turns := map[string][]*ent.RecordedReply{}
	for _, row := range rows {
		turns[row.TurnID] = append(turns[row.TurnID], row)
	}

	var choices []choice
	for _, anchor := range anchors {
		choices = append(choices, c.choicesAt(anchor, turns[anchor.TurnID])...)
	}
	choices = slices.DeleteFunc(choices, func(ch choice) bool { return !c.filter.wants(ch.signal) })
	pairs, err := c.withText(ctx, choices)
	return pairs, anchors[len(anchors)-1].ID, err
}

func (c *chats) choicesAt(anchor *ent.RecordedReply, turn []*ent.RecordedReply) (choices []choice) {
	hasRival := false
	for _, ch := range choicesIn(turn) {
		hasRival = hasRival || ch.chosen.ID == anchor.ID || ch.rejected.ID == anchor.ID
		if ch.anchor().ID == anchor.ID {
			choices = append(choices, ch)
		}
	}
	if c.filter.AcrossTurns && !hasRival && (anchor.Liked || anchor.Disliked) {
		choices = append(choices, c.matchAcrossTurns(anchor)...)
	}
	if anchor.Edited {
		choices = append(choices, choice{anchor, anchor, Edit})
	}
	return choices
}

// matchAcrossTurns uses each reply once, so that none weighs more than the others.
func (c *chats) matchAcrossTurns(reply *ent.RecordedReply) []choice {
	if c.unmatched == nil {
		c.unmatched = map[string][]*ent.RecordedReply{}
	}
	waiting := c.unmatched[reply.VoterID]
	last := len(waiting) - 1
	if last < 0 || waiting[last].Liked == reply.Liked {
		c.unmatched[reply.VoterID] = append(waiting[max(0, len(waiting)+1-maxUnmatched):], reply)
		return nil
	}
	c.unmatched[reply.VoterID] = waiting[:last]
	if reply.Liked {
		return []choice{{reply, waiting[last], Like}}
	}
	return []choice{{waiting[last], reply, Like}}
}

// withText leaves out the choices whose text was deleted meanwhile.
func (c *chats) withText(ctx context.Context, choices []choice) ([]Pair, error) {
	if len(choices) == 0 {
		return nil, nil
	}
	var ids, asked []string
	for _, ch := range choices {
		ids, asked = append(ids, ch.chosen.ID, ch.rejected.ID), append(asked, ch.chosen.SubmissionID, ch.rejected.SubmissionID)
	}
	if err := c.loadSlugs(ctx, asked); err != nil {
		return nil, err
	}
	rows, err := c.db.Read.ReplyText.Query().Where(replytext.IDIn(ids...)).All(viewer.System(ctx))
	if err != nil {
		return nil, err
	}
	texts := map[string]*ent.ReplyText{}
	for _, row := range rows {
		texts[row.ID] = row
	}

	var pairs []Pair
	for _, ch := range choices {
		chosen, rejected := texts[ch.chosen.ID], texts[ch.rejected.ID]
		if chosen == nil || rejected == nil || (ch.signal == Edit && len(chosen.Edit) == 0) {
			continue
		}
		p, err := c.pair(ch, chosen, rejected)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, p)
	}
	return pairs, nil
}

func (c *chats) pair(ch choice, chosen, rejected *ent.ReplyText) (p Pair, err error) {
	p = Pair{
		ID: chosen.ID + ":" + rejected.ID, Time: ch.anchor().CreatedAt, Signal: ch.signal, Voter: ch.chosen.VoterID, Chat: ch.chosen.ChatID,
		Chosen:   Side{string(chosen.Reply), c.slugs[ch.chosen.SubmissionID], chosen.ID},
		Rejected: Side{string(rejected.Reply), c.slugs[ch.rejected.SubmissionID], rejected.ID},
	}
	if ch.signal == Edit {
		p.ID, p.Chosen = "edit:"+chosen.ID, Side{Text: string(chosen.Edit), Source: chosen.ID}
	}
	p.Conversation, err = decode(chosen.ID, chosen.Conversation)
	if err != nil || chosen.Digest == rejected.Digest {
		return p, err
	}
	other, err := decode(rejected.ID, rejected.Conversation)
	p.RejectedConversation = &other
	return p, err
}
