package gql

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A boardTopic holds all that decides what the pages of a leaderboard subscription say.
type boardTopic struct {
	document, operation string
	variables           [sha256.Size]byte
	reader              viewer.Viewer
}

func (o *operation) watchesBoard() bool {
	return o.kind == ast.Subscription && slices.Equal(o.fields, []string{"leaderboard"})
}

// watchBoard shares each page among all who watch the same. A page takes milliseconds to make, so a
// few hundred open tabs with one each would leave no time for votes.
func (h *Handler) watchBoard(ctx context.Context, op *operation, send func([]byte) error) error {
	variables, _ := json.Marshal(op.Variables) // They came from JSON.
	topic := boardTopic{op.hash, op.Operation.Name, sha256.Sum256(variables), viewer.From(ctx).Reader()}
	pages := func(ctx context.Context, send func([]byte) error) {
		_ = h.execute(viewer.With(ctx, topic.reader), op, send) // send fails once nobody watches.
	}
	return h.boards.follow(ctx, topic, pages, func() time.Duration { return h.Gate.Limiter.Page(ctx) }, send)
}
