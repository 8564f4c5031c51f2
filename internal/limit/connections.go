package limit

import (
	"net/netip"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Connections bounds the open connections, each of which takes a file and some memory.
type Connections struct {
	// Most bounds all, and PerAddress, unless zero, those of one address that is none of the Proxies.
	Most, PerAddress int
	Proxies          Proxies
	open             slots
}

// Open takes a place for a connection from the peer, until release is called.
func (c *Connections) Open(peer netip.Addr) (release func(), err error) {
	from, all, share := caller{Address, nameOf(peer)}, caller{}, c.PerAddress
	if share == 0 || c.Proxies.trust(peer) {
		share = c.Most
	}
	if !c.open.change(all, +1, c.Most) {
		return nil, fault.New(fault.Overloaded, "The server has %d connections open (--max-connections).", c.Most).
			WithHint("Try again shortly.").Retry(time.Second)
	}
	if !c.open.change(from, +1, share) {
		c.open.change(all, -1, c.Most)
		return nil, fault.New(fault.RateLimited, "This address may have %d connections open (--connections-per-address).", share).
			WithHint("Try again when one has closed.").Retry(time.Second)
	}
	return sync.OnceFunc(func() {
		c.open.change(from, -1, share)
		c.open.change(all, -1, c.Most)
	}), nil
}
