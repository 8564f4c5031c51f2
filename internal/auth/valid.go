package auth

import (
	"context"
	"errors"
	"sync"

	"github.com/tiltyard/tiltyard/ent/apikey"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// accountTopic is notified when an account's keys, role or teammates change, and when it is disabled.
func accountTopic(developerID string) string { return "account:" + developerID }

// WhileValid returns a context that ends, with a fault as its cause, when the viewer's key is revoked, their
// account is disabled, their rights change or their token expires. It is for connections that outlast the check at their start.
func (s *Service) WhileValid(parent context.Context) (context.Context, context.CancelCauseFunc) {
	v := viewer.From(parent)
	ctx, cancel := context.WithCancelCause(parent)
	if !v.ExpiresAt.IsZero() {
		var stop context.CancelFunc
		ctx, stop = context.WithDeadlineCause(ctx, v.ExpiresAt, errTokenExpired)
		context.AfterFunc(ctx, stop)
	}
	if v.KeyID != "" {
		key, leave := s.watches.join(s, grant{v.DeveloperID, v.KeyID, v.IsToken(), v.Role, v.Teammates})
		stop := context.AfterFunc(key, func() { cancel(context.Cause(key)) })
		context.AfterFunc(ctx, func() {
			stop()
			leave()
		})
	}
	return ctx, cancel
}

// A grant is what a connection was let in with. It is the same for all the tokens of one key.
type grant struct {
	developerID, keyID string
	token              bool
	role               viewer.Role
	teammates          viewer.Teammates
}

// check returns nil while the grant stands.
func (s *Service) check(ctx context.Context, g grant) error {
	if g.token {
		_, err := s.tokenMaker(ctx, g.keyID)
		return err
	}
	now, err := s.holder(ctx, apikey.ID(g.keyID), fault.New(fault.Unauthenticated, "The API key has been revoked."))
	if err != nil {
		return err
	}
	if now.Role != g.role || now.Teammates != g.teammates {
		return errRightsChanged
	}
	return nil
}

var errRightsChanged = fault.New(fault.Unavailable, "The account's role or team has changed.").WithHint("Connect again.")

// watches lets all the connections with one grant share one look at its rows.
type watches struct {
	mu      sync.Mutex
	byGrant map[grant]*watch
}

type watch struct {
	valid       context.Context
	end         context.CancelCauseFunc
	connections int
}

func (ws *watches) join(s *Service, g grant) (valid context.Context, leave func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byGrant == nil {
		ws.byGrant = map[grant]*watch{}
	}
	w := ws.byGrant[g]
	if w == nil {
		w = &watch{}
		w.valid, w.end = context.WithCancelCause(viewer.System(context.Background()))
		ws.byGrant[g] = w
		go recovery.Loop(w.valid, "watch an API key", func() { w.run(s, g) })
	}
	w.connections++

	return w.valid, func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if w.connections--; w.connections == 0 {
			w.end(nil)
			delete(ws.byGrant, g)
		}
	}
}

func (w *watch) run(s *Service, g grant) {
	cause, ended := <-store.Watch(w.valid, s.db, accountTopic(g.developerID), func(ctx context.Context) ([]error, error) {
		err := s.check(ctx, g)
		if fault.Is(err, fault.Unauthenticated) || errors.Is(err, errRightsChanged) {
			return []error{err}, nil
		}
		return nil, err
	})
	if !ended {
		cause = fault.New(fault.Unavailable, "The API key can no longer be checked.").WithHint("Connect again.")
	}
	w.end(cause)
}
