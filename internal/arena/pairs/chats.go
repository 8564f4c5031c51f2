package pairs

import (
	"cmp"
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxUnmatched bounds the likes, or the dislikes, of one voter that wait for their opposite.
const maxUnmatched = 16

// chats finds the pairs of the recorded chats that the viewer may read on one ground.
type chats struct {
	*reading
	ground feedback.Ground
	// unmatched holds by voter the last replies that have no rival, all liked or all disliked.
	unmatched map[string][]*ent.RecordedReply
}

func (c *chats) anchors(ctx context.Context, afterID string) ([]*ent.RecordedReply, error) {
	query := c.db.Read.RecordedReply.Query().Where(
		c.ground.Where, c.beyond(afterID), recordedreply.CreatedAtGTE(c.filter.Since), signalled(),
		recordedreply.HasVoterWith(voter.VoidedAtIsNil()), hasText(replytext.Table),
	)
	if c.submissionID != "" {
		query.Where(recordedreply.SubmissionID(c.submissionID))
	}
	return query.Order(c.order()).Limit(pageSize).All(viewer.System(ctx))
}

// turnsOf returns by turn the replies that the viewer may read, oldest first.
func (c *chats) turnsOf(ctx context.Context, anchors []*ent.RecordedReply) (map[string][]*ent.RecordedReply, error) {
	var turnIDs []string
	for _, anchor := range anchors {
		turnIDs = append(turnIDs, anchor.TurnID)
	}
	// With the ground's condition or an order, the database might choose that one's index, and walk it for every page.
	rows, err := c.db.Read.RecordedReply.Query().Where(recordedreply.TurnIDIn(turnIDs...), hasText(replytext.Table)).All(viewer.System(ctx))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(x, y *ent.RecordedReply) int { return cmp.Compare(x.ID, y.ID) })
	turns := map[string][]*ent.RecordedReply{}
	for _, row := range rows {
		if c.ground.Covers(row) && (c.submissionID == "" || row.SubmissionID == c.submissionID) {
			turns[row.TurnID] = append(turns[row.TurnID], row)
		}
	}
	return turns, nil
}

func (c *chats) page(ctx context.Context, afterID string) ([]Pair, string, error) {
	anchors, err := c.anchors(ctx, afterID)
	if err != nil || len(anchors) == 0 {
		return nil, "", err
	}
	turns, err := c.turnsOf(ctx, anchors)
	if err != nil {
		return nil, "", err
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
	p.RejectedConversation, p.RejectedChat = &other, ch.rejected.ChatID
	return p, err
}
