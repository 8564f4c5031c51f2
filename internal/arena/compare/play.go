package compare

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonprompt"
	"github.com/tiltyard/tiltyard/ent/comparisonreply"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
)

// atOnce is how many replies or verdicts are asked for together, and stored by one write.
const atOnce = 4

// Work is a worker's turn at a comparison. All that it has stored survives a crash and a retry.
type Work struct {
	ComparisonID, RunID string
	// Write runs a transaction, unless the run has ended or changed hands.
	Write    func(context.Context, func(context.Context, *store.Tx) error) error
	Progress func(done, total int)
	Log      func(ctx context.Context, format string, args ...any)
}

// begin returns the comparison, which names this run from now on.
func (s *Service) begin(ctx context.Context, w Work) (*ent.Comparison, error) {
	c, err := s.Get(ctx, w.ComparisonID)
	if err != nil || c.RunID == w.RunID {
		return c, err
	}
	return c, w.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.Comparison.Update().Where(comparison.ID(c.ID)).SetRunID(w.RunID).Exec(ctx)
	})
}

// Play has each submission in turn answer every conversation, so that they need not fit in memory
// together, and then pairs the replies. The context must see every row.
func (s *Service) Play(ctx context.Context, w Work) (summary string, err error) {
	c, err := s.begin(ctx, w)
	if err != nil {
		return "", err
	}
	e, err := experiment.OfComparison(ctx, s.db.Read, c.ID)
	if err != nil {
		return "", err
	}
	if e != nil {
		return s.playExperiment(ctx, w, c)
	}
	subs := c.Edges.Submissions
	total := len(subs) * c.NumConversations
	for i, sub := range subs {
		w.Log(ctx, "%s is answering.", sub.Slug)
		err := s.answerUpTo(ctx, w, sub, c.NumConversations, atOnce, func(done int) { w.Progress(i*c.NumConversations+done, total) })
		if err != nil {
			return "", err
		}
	}
	if c.NumMatches == 0 {
		if err := w.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return pair(ctx, tx, c) }); err != nil {
			return "", fmt.Errorf("pair the replies: %w", err)
		}
	}
	return fmt.Sprintf("%d submissions gave %d replies.", len(subs), total), nil
}

// answerUpTo has a submission answer what it has not of the first total conversations, so many together.
func (s *Service) answerUpTo(ctx context.Context, w Work, sub *ent.Submission, total, together int, progress func(done int)) error {
	done, err := s.db.Read.ComparisonReply.Query().Where(comparisonreply.ComparisonID(w.ComparisonID), comparisonreply.SubmissionID(sub.ID)).Count(ctx)
	if err != nil {
		return fmt.Errorf("count the replies of %s: %w", sub.Slug, err)
	}
	progress(done)
	if done >= total {
		return nil
	}
	if err := s.requireAnswer(ctx, sub); err != nil {
		return err
	}
	share := s.chat.Share(sub, chat.Comparison, w.Log)
	for done < total {
		prompts, err := s.db.Read.ComparisonPrompt.Query().Where(comparisonprompt.ComparisonID(w.ComparisonID), comparisonprompt.NumberGTE(done)).
			Order(comparisonprompt.ByNumber()).Limit(min(together, total-done)).All(ctx)
		if err != nil {
			return fmt.Errorf("read conversations: %w", err)
		}
		if len(prompts) == 0 {
			return fault.New(fault.NotFound, "The comparison has been deleted.")
		}
		replies, err := parallel.Map(ctx, len(prompts), func(ctx context.Context, i int) (*chat.Reply, error) { return s.answer(ctx, share, sub, prompts[i]) })
		if err != nil {
			return err
		}
		err = w.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			costs := make([]record.Cost, len(replies))
			err := tx.ComparisonReply.MapCreateBulk(prompts, func(create *ent.ComparisonReplyCreate, i int) {
				create.SetComparisonID(w.ComparisonID).SetNumber(prompts[i].Number).SetSubmissionID(sub.ID).SetText([]byte(replies[i].Text))
				costs[i] = replies[i].Cost()
			}).Exec(ctx)
			if err != nil {
				return err
			}
			return experiment.CountReplies(ctx, tx, w.ComparisonID, sub.ID, costs)
		})
		if err != nil {
			return fmt.Errorf("store the replies of %s: %w", sub.Slug, err)
		}
		done += len(prompts)
		progress(done)
	}
	return nil
}

func (s *Service) answer(ctx context.Context, share *chat.Share, sub *ent.Submission, p *ent.ComparisonPrompt) (*chat.Reply, error) {
	var conversation prompt.Conversation
	if err := json.Unmarshal(p.Conversation, &conversation); err != nil {
		return nil, fmt.Errorf("decode conversation %d: %w", p.Number+1, err)
	}
	var reply *chat.Reply
	err := share.Do(ctx, func(ctx context.Context) (err error) {
		reply, err = s.chat.Background(ctx, sub, conversation)
		return err
	})
	if err != nil {
		return nil, fault.Map(err, func(f *fault.Error) *fault.Error {
			f = f.At("")
			f.Message = fmt.Sprintf("%s did not answer conversation %d. %s", sub.Slug, p.Number+1, f.Message)
			return f
		})
	}
	return reply, nil
}

// pair makes a match of every two replies to a conversation. Order and seats are random, so that
// an owner who judges can tell nothing from them, and may stop at any point with a fair sample.
func pair(ctx context.Context, tx *store.Tx, c *ent.Comparison) error {
	var matches []ent.ComparisonMatch
	for number := range c.NumConversations {
		subs := slices.Clone(c.Edges.Submissions)
		rand.Shuffle(len(subs), func(i, j int) { subs[i], subs[j] = subs[j], subs[i] })
		for i, a := range subs {
			for _, b := range subs[:i] {
				matches = append(matches, ent.ComparisonMatch{Number: number, AID: a.ID, BID: b.ID})
			}
		}
	}
	rand.Shuffle(len(matches), func(i, j int) { matches[i], matches[j] = matches[j], matches[i] })
	for some := range slices.Chunk(matches, rowsPerStatement) {
		err := tx.ComparisonMatch.MapCreateBulk(some, func(create *ent.ComparisonMatchCreate, i int) {
			create.SetComparisonID(c.ID).SetNumber(some[i].Number).SetAID(some[i].AID).SetBID(some[i].BID)
		}).Exec(ctx)
		if err != nil {
			return err
		}
	}
	return tx.Comparison.Update().Where(comparison.ID(c.ID)).SetNumMatches(len(matches)).Exec(ctx)
}
