package pairs

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"entgo.io/ent/dialect/sql"

	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// pageSize bounds a reading's memory. It holds no connection while its consumer is slow.
const pageSize = 200

// A reading is one call of Read.
type reading struct {
	*Source
	filter       Filter
	submissionID string
	// grounds are those on which the viewer may read a recorded reply.
	grounds []feedback.Ground
	// slugs holds those of the submissions met so far, by id.
	slugs map[string]string
}

// A pager returns the pairs of the rows after an id, and the id of the last row that it read, which at the end is empty.
type pager func(ctx context.Context, afterID string) (pairs []Pair, lastID string, err error)

// A queue is the pairs of one pager that have been read and not yet yielded.
type queue struct {
	read   pager
	pairs  []Pair
	lastID string
	ended  bool
}

func (q *queue) fill(ctx context.Context) (err error) {
	for len(q.pairs) == 0 && !q.ended {
		q.pairs, q.lastID, err = q.read(ctx, q.lastID)
		if err != nil {
			return err
		}
		q.ended = q.lastID == ""
	}
	return nil
}

// all merges the pagers by time.
func (r *reading) all(ctx context.Context) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) {
		var queues []*queue
		if r.filter.wants(Retry, Like, Edit) {
			for _, ground := range r.grounds {
				queues = append(queues, &queue{read: (&chats{reading: r, ground: ground}).page})
			}
		}
		if r.filter.wants(Vote) {
			queues = append(queues, &queue{read: r.battlePage})
		}
		if r.filter.wants(Comparison) {
			queues = append(queues, &queue{read: r.matchPage})
		}
		for {
			var next *queue
			for _, q := range queues {
				if err := q.fill(ctx); err != nil {
					yield(Pair{}, err)
					return
				}
				if len(q.pairs) > 0 && (next == nil || q.pairs[0].Time.After(next.pairs[0].Time) == r.filter.NewestFirst) {
					next = q
				}
			}
			if next == nil || !yield(next.pairs[0], nil) {
				return
			}
			next.pairs = next.pairs[1:]
		}
	}
}

// beyond matches the rows that come after an id in the reading's order, and with no id all.
func (r *reading) beyond(id string) func(*sql.Selector) {
	if r.filter.NewestFirst && id != "" {
		return sql.FieldLT("id", id)
	}
	return sql.FieldGT("id", id)
}

func (r *reading) order() func(*sql.Selector) {
	if r.filter.NewestFirst {
		return sql.OrderByField("id", sql.OrderDesc()).ToFunc()
	}
	return sql.OrderByField("id").ToFunc()
}

// hasText matches the rows whose text is still in its table.
func hasText(table string) func(*sql.Selector) {
	return func(s *sql.Selector) {
		texts := sql.Table(table)
		s.Where(sql.Exists(sql.Select(texts.C("id")).From(texts).Where(sql.ColumnsEQ(texts.C("id"), s.C("id")))))
	}
}

// loadSlugs makes sure that slugs has these submissions.
func (r *reading) loadSlugs(ctx context.Context, ids []string) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return r.slugs[id] != "" })
	if len(ids) == 0 {
		return nil
	}
	subs, err := r.db.Read.Submission.Query().Where(entsub.IDIn(ids...)).Select(entsub.FieldSlug).All(viewer.System(ctx))
	for _, sub := range subs {
		r.slugs[sub.ID] = sub.Slug
	}
	return err
}

func decode(id string, encoded []byte) (prompt.Conversation, error) {
	var c prompt.Conversation
	if err := json.Unmarshal(encoded, &c); err != nil {
		return c, fmt.Errorf("decode the conversation of %s: %w", id, err)
	}
	return c, nil
}
