package gql

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A sharedTopic holds all that decides what the pages of a @shared subscription say.
type sharedTopic struct {
	document, operation string
	variables           [sha256.Size]byte
	reader              viewer.Viewer
}

// share makes each page once for all who watch the same. A page of the leaderboard takes milliseconds,
// so a few hundred open tabs with one each would leave no time for votes.
func (h *Handler) share(ctx context.Context, op *operation, send func([]byte) error) error {
	variables, _ := json.Marshal(op.Variables) // They came from JSON.
	topic := sharedTopic{op.hash, op.Operation.Name, sha256.Sum256(variables), viewer.From(ctx).Reader()}
	pages := func(ctx context.Context, send func([]byte) error) {
		_ = h.execute(viewer.With(ctx, topic.reader), op, send) // send fails once nobody watches.
	}
	return h.shared.follow(ctx, topic, pages, func() time.Duration { return h.Gate.Limiter.Page(ctx) }, send)
}
