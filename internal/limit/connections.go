package limit

import (
	"net/netip"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Connections bounds the open connections, each of which takes a file and some memory. It is safe for concurrent use.
type Connections struct {
	// Most bounds all, and PerAddress, unless zero, those of one address that is none of the Proxies.
	Most, PerAddress int
	Proxies          Proxies
	open             pool
}

// Open takes a place for a connection from the peer, until release is called.
func (c *Connections) Open(peer netip.Addr) (release func(), err error) {
	from, share := caller{Address, nameOf(peer)}, c.PerAddress
	if share == 0 || c.Proxies.trust(peer) {
		share = c.Most
	}
	switch c.open.take(from, 1, share, c.Most) {
	case totalBound:
		return nil, fault.New(fault.Overloaded, "The server has %d connections open (--max-connections).", c.Most).
			WithHint("Try again shortly.").Retry(time.Second)
	case shareBound:
		return nil, fault.New(fault.RateLimited, "This address may have %d connections open (--connections-per-address).", share).
			WithHint("Try again when one has closed.").Retry(time.Second)
	default:
		return sync.OnceFunc(func() { c.open.giveBack(from, 1) }), nil
	}
}
