package auth

import (
	"context"
	"sync"

	"github.com/tiltyard/tiltyard/ent/apikey"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func keyTopic(id string) string { return "key:" + id }

// WhileValid returns a context that ends, with a fault as its cause, when the viewer's key is revoked
// or their token expires. It is for connections that outlast the check at their start.
func (s *Service) WhileValid(parent context.Context) (context.Context, context.CancelCauseFunc) {
	v := viewer.From(parent)
	ctx, cancel := context.WithCancelCause(parent)
	if !v.ExpiresAt.IsZero() {
		var stop context.CancelFunc
		ctx, stop = context.WithDeadlineCause(ctx, v.ExpiresAt, errTokenExpired)
		context.AfterFunc(ctx, stop)
	}
	if v.KeyID != "" {
		key, leave := s.watches.join(s.db, v.KeyID)
		stop := context.AfterFunc(key, func() { cancel(context.Cause(key)) })
		context.AfterFunc(ctx, func() {
			stop()
			leave()
		})
	}
	return ctx, cancel
}

// watches lets all the connections under one key share one look at its row.
type watches struct {
	mu    sync.Mutex
	byKey map[string]*watch
}

type watch struct {
	valid       context.Context
	end         context.CancelCauseFunc
	connections int
}

func (ws *watches) join(db *store.DB, id string) (valid context.Context, leave func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byKey == nil {
		ws.byKey = map[string]*watch{}
	}
	w := ws.byKey[id]
	if w == nil {
		w = &watch{}
		w.valid, w.end = context.WithCancelCause(viewer.System(context.Background()))
		ws.byKey[id] = w
		go recovery.Loop(w.valid, "watch an API key", func() { w.run(db, id) })
	}
	w.connections++

	return w.valid, func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if w.connections--; w.connections == 0 {
			w.end(nil)
			delete(ws.byKey, id)
		}
	}
}

func (w *watch) run(db *store.DB, id string) {
	_, revoked := <-store.Watch(w.valid, db, keyTopic(id), func(ctx context.Context) ([]string, error) {
		return db.Read.APIKey.Query().Where(apikey.ID(id), apikey.RevokedAtNotNil()).IDs(ctx)
	})
	if revoked {
		w.end(fault.New(fault.Unauthenticated, "The API key has been revoked."))
	} else {
		w.end(fault.New(fault.Unavailable, "The API key can no longer be checked.").WithHint("Connect again."))
	}
}
