package limit

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the networks whose X-Forwarded-For header is believed.
type Proxies []netip.Prefix

// ParseProxies reads addresses and networks, such as 10.0.0.7 and 10.0.0.0/8.
func ParseProxies(texts []string) (Proxies, error) {
	var proxies Proxies
	for _, text := range texts {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if address, ok := parseAddress(text); ok {
			network = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			return nil, fmt.Errorf("%q is neither an address nor a network, such as 10.0.0.7 or 10.0.0.0/8", text)
		}
		proxies = append(proxies, network)
	}
	return proxies, nil
}

// Client returns the address that a request came from: the last hop that is no trusted proxy. What
// stands before it in X-Forwarded-For is the client's own claim.
func (p Proxies) Client(r *http.Request) netip.Addr {
	client := Peer(r.RemoteAddr)
	hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	for p.trust(client) {
		comma := strings.LastIndexByte(hops, ',')
		hop, ok := parseAddress(hops[comma+1:])
		if !ok {
			break
		}
		client, hops = hop, hops[:max(comma, 0)]
	}
	return client
}

func (p Proxies) trust(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// Peer returns the address in the HOST:PORT of a connection's other end.
func Peer(remote string) netip.Addr {
	address, _ := parseAddress(remote)
	return address
}

func parseAddress(text string) (netip.Addr, bool) {
	text = strings.TrimSpace(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap().WithZone(""), true
	}
	address, err := netip.ParseAddr(text)
	return address.Unmap().WithZone(""), err == nil
}

type addressKey struct{}

// WithAddress returns a context whose caller is at that address.
func WithAddress(ctx context.Context, address netip.Addr) context.Context {
	return context.WithValue(ctx, addressKey{}, address)
}

func addressOf(ctx context.Context) string {
	address, _ := ctx.Value(addressKey{}).(netip.Addr)
	return nameOf(address)
}

// nameOf counts an IPv6 caller by their /64, since one subscriber has all of it.
func nameOf(address netip.Addr) string {
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}
