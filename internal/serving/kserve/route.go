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
	checked time.Time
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
		if !due || r.stillLeads(ctx, spec.Name, known) {
			return known.client, nil
		}
		r.forget(func(name string) bool { return name == spec.Name })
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
		if client, err := r.connect(ctx, s); err == nil {
			return client, nil
		}
	}
	return r.awaitReady(ctx, s, time.Time{}, func(string) {})
}

// route returns the known route, and to one caller in a while that it is due to be checked.
func (r *Runtime) route(name string) (known *route, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known = r.routes[name]; known != nil && time.Since(known.checked) > routeFor {
		known.checked, due = time.Now(), true
	}
	return known, due
}

func (r *Runtime) stillLeads(ctx context.Context, name string, known *route) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	s, err := r.get(ctx, name)
	if err != nil {
		return !fault.Is(err, fault.Conflict)
	}
	return s != nil && !s.deleting() && s.ready() && s.Status.Address.URL == known.address
}

// connect proves the address and the key with a request, and remembers the route.
func (r *Runtime) connect(ctx context.Context, s *service) (*serving.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	client := serving.NewClient(s.Status.Address.URL, r.key(s.Metadata.Name))
	if _, err := client.Tokenize(ctx, "ready"); err != nil {
		client.Close()
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Another replica may have undeployed what this one has stopped using.
	maps.DeleteFunc(r.routes, func(_ string, known *route) bool { return time.Since(known.checked) > 24*time.Hour })
	r.routes[s.Metadata.Name] = &route{client: client, address: s.Status.Address.URL, checked: time.Now()}
	return client, nil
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
