package limit

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConnectionsCountByAddressAndInAll(t *testing.T) {
	proxies, err := ParseProxies([]string{"10.0.0.0/8"})
	require.NoError(t, err)
	c := &Connections{Most: 4, PerAddress: 1, Proxies: proxies}
	open := func(address string) func() {
		t.Helper()
		release, err := c.Open(netip.MustParseAddr(address))
		require.NoError(t, err)
		return release
	}
	refusal := func(address string) error {
		_, err := c.Open(netip.MustParseAddr(address))
		return err
	}

	release := open("2001:db8::1")
	for range 10 {
		require.ErrorContains(t, refusal("2001:db8::2"), "This address may have 1 connections open (--connections-per-address).")
	}
	open("10.0.0.7")
	open("10.0.0.7")
	open("192.0.2.1")
	require.ErrorContains(t, refusal("10.0.0.7"), "The server has 4 connections open (--max-connections).")

	release()
	release()
	open("2001:db8::2")
	assert.ErrorContains(t, refusal("192.0.2.2"), "--max-connections")
}
