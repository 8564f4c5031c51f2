package kserve

import (
	"context"
	"maps"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

const (
	// routeFor is how long an engine's address is used without asking the API server again.
	routeFor = 5 * time.Second
	// lookTimeout is the most that such a question, or an engine's first request, may take.
	lookTimeout = 3 * time.Second
)

// route is the way to an engine that has answered.
type route struct {
	client  *serving.Client
	address string
	// template is that of the pods to which the client has spoken.
	template string
	checked  time.Time
	// lost is set until the engine has answered again. The client stays, since it counts the requests in flight.
	lost bool
}

// Acquire implements serving.Runtime. It creates a missing service and never changes one. An engine
// that has answered before stays in use while the API server is away.
func (r *Runtime) Acquire(ctx context.Context, spec serving.Spec) (serving.Engine, func(), error) {
	client, err := r.find(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	return client, func() {}, nil
}

func (r *Runtime) find(ctx context.Context, spec serving.Spec) (*serving.Client, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if known, due := r.route(spec.Name); known != nil {
		if !due || r.stillLeads(ctx, spec, known) {
			return known.client, nil
		}
		r.lose(known)
	}

	s, err := r.get(ctx, spec.Name)
	if err == nil && s == nil {
		s, err = r.apply(ctx, spec)
	}
	switch {
	case err != nil:
		return nil, err
	case s.deleting():
		return nil, undeployed()
	case !s.ready() && s.Status.Address.URL != "":
		// During an update the old pods answer while the service is not ready.
		if client, err := r.connect(ctx, spec, s); err == nil {
			return client, nil
		}
	}
	return r.awaitReady(ctx, spec, s, time.Time{}, func(string) {})
}

// route returns the known route, and to one caller in a while that it is due to be checked.
func (r *Runtime) route(name string) (known *route, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known = r.routes[name]
	if known == nil || known.lost {
		return nil, false
	}
	if time.Since(known.checked) > routeFor {
		known.checked, due = time.Now(), true
	}
	return known, due
}

func (r *Runtime) lose(known *route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known.lost = true
}

func (r *Runtime) stillLeads(ctx context.Context, spec serving.Spec, known *route) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	s, err := r.get(ctx, spec.Name)
	if err != nil {
		return !fault.Is(err, fault.Conflict)
	}
	if s == nil || s.deleting() || !s.ready() || !known.leadsTo(s) {
		return false
	}
	known.client.SetCache(spec.ContextTokens, s.Status.ModelStatus.Copies.Total)
	return true
}

func (known *route) leadsTo(s *service) bool {
	return known.address == s.Status.Address.URL && known.template == s.template()
}

// connect proves the address and the key with a request, and remembers the route. All callers get the same client.
func (r *Runtime) connect(ctx context.Context, spec serving.Spec, s *service) (*serving.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	client := serving.NewClient(s.Status.Address.URL, r.key(spec.Name))
	defer client.Close()
	if _, err := client.Tokenize(ctx, "ready"); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Another replica may have undeployed what this one has stopped using.
	maps.DeleteFunc(r.routes, func(_ string, known *route) bool { return time.Since(known.checked) > 24*time.Hour })
	known := r.routes[spec.Name]
	if known == nil || !known.leadsTo(s) {
		known = &route{client: client, address: s.Status.Address.URL, template: s.template()}
		r.routes[spec.Name] = known
	}
	known.checked, known.lost = time.Now(), false
	known.client.SetCache(spec.ContextTokens, s.Status.ModelStatus.Copies.Total)
	return known.client, nil
}

func (r *Runtime) forget(which func(name string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, known := range r.routes {
		if which(name) {
			known.client.Close()
			delete(r.routes, name)
		}
	}
}
