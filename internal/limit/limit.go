// Package limit bounds what one caller may ask of the server: how often, how much at once, and how
// large an operation.
package limit

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Scope is what a limit counts by. It is also the end of the setting's name.
type Scope string

// The scopes.
const (
	Key     Scope = "key"
	Voter   Scope = "voter"
	Address Scope = "address"
)

// Rates holds the limits on callers. Zero, or a missing scope, means no limit.
type Rates struct {
	// Requests is a number a minute. It also bounds, apart from them, the pages made for a subscriber.
	Requests map[Scope]int
	// Subscriptions bounds the open subscriptions, and apart from them the open websockets and the queries.
	Subscriptions map[Scope]int
	// Visitors is the new visitors an hour from one address.
	Visitors int
	// VisitorBattles is the battles a minute that the visitors of one address open.
	VisitorBattles int
}

// ScopeOf says how a viewer is counted. Anyone can become a new visitor, so visitors count by address.
func ScopeOf(v viewer.Viewer) Scope {
	switch {
	case v.Role == "" || v.Visitor:
		return Address
	case v.IsToken():
		return Voter
	}
	return Key
}

type caller struct {
	scope Scope
	name  string
}

func callerOf(ctx context.Context) caller {
	v := viewer.From(ctx)
	switch scope := ScopeOf(v); scope {
	case Key:
		return caller{scope, v.KeyID}
	case Voter:
		return caller{scope, v.DeveloperID + ":" + v.Voter}
	}
	return caller{Address, addressOf(ctx)}
}

// Limiter enforces Rates within one process. It is safe for concurrent use, and no method waits: each
// admits or refuses at once. A refusal takes nothing, and a release may be called more than once.
type Limiter struct {
	rates                                     Rates
	requests, pages, visitors, visitorBattles buckets
	subscriptions, websockets, queries        slots
}

// New returns a Limiter.
func New(rates Rates) *Limiter { return &Limiter{rates: rates} }

// Requests counts n requests of the context's caller, or refuses them.
func (l *Limiter) Requests(ctx context.Context, n int) error {
	c := callerOf(ctx)
	most := l.rates.Requests[c.scope]
	return tooOften(l.requests.take(c, n, most, time.Minute),
		"This %s may make %d requests a minute (--requests-per-%[1]s).", c.scope, most)
}

// Page counts a page that is made for the context's caller, or returns how long they must wait for one.
func (l *Limiter) Page(ctx context.Context) time.Duration {
	c := callerOf(ctx)
	return l.pages.take(c, 1, l.rates.Requests[c.scope], time.Minute)
}

// Visitors counts n new visitors from the context's address, or refuses them.
func (l *Limiter) Visitors(ctx context.Context, n int) error {
	return tooOften(l.visitors.take(caller{Address, addressOf(ctx)}, n, l.rates.Visitors, time.Hour),
		"This address may bring %d new visitors an hour (--visitors-per-address).", l.rates.Visitors)
}

// VisitorBattles counts n battles of the visitors at the context's address, or refuses them.
func (l *Limiter) VisitorBattles(ctx context.Context, n int) error {
	return tooOften(l.visitorBattles.take(caller{Address, addressOf(ctx)}, n, l.rates.VisitorBattles, time.Minute),
		"The visitors of this address may open %d battles a minute (--visitor-battles-per-address).", l.rates.VisitorBattles)
}

func tooOften(wait time.Duration, format string, args ...any) error {
	if wait == 0 {
		return nil
	}
	return fault.New(fault.RateLimited, format, args...).WithHint("Try again in %.0f s.", math.Ceil(wait.Seconds())).Retry(wait)
}

// Subscription takes one of the caller's places for a subscription, until release is called.
func (l *Limiter) Subscription(ctx context.Context) (release func(), err error) {
	return l.hold(ctx, &l.subscriptions, "subscriptions")
}

// Query takes one of the caller's places for a query, whose answer holds memory until it has been read.
func (l *Limiter) Query(ctx context.Context) (release func(), err error) {
	return l.hold(ctx, &l.queries, "queries")
}

// Websocket takes one of the caller's places for a websocket, until release is called.
func (l *Limiter) Websocket(ctx context.Context) (release func(), err error) {
	return l.hold(ctx, &l.websockets, "websockets")
}

func (l *Limiter) hold(ctx context.Context, s *slots, what string) (func(), error) {
	c := callerOf(ctx)
	most := l.rates.Subscriptions[c.scope]
	if most == 0 {
		return func() {}, nil
	}
	if !s.change(c, +1, most) {
		return nil, fault.New(fault.RateLimited, "This %s may have %d %s open (--subscriptions-per-%[1]s).", c.scope, most, what).
			WithHint("Try again when one has ended.").Retry(time.Second)
	}
	return sync.OnceFunc(func() { s.change(c, -1, most) }), nil
}
