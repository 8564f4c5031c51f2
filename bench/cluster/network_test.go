//go:build bench && cluster

package cluster_test

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

var released = flag.String("released", "", "the binary of the release to compare with")

const roundTrip = 2 * time.Millisecond

func TestBattlesASecondOverANetwork(t *testing.T) {
	require.NotEmpty(t, *released, "run make bench-cluster, or name a binary with -released")
	postgres, err := clustertest.For(t).Postgres()
	require.NoError(t, err)
	install := func() *installation.Installation {
		return installation.New(t, delayed(t, storetest.NewBlankPostgres(t, postgres.URL)), nil, "--runtime=none")
	}
	alone, pair := install(), install()
	one := &setup{name: "1 replica", servers: []*harness.Server{alone.Replica("all")}}
	two := &setup{name: "2 replicas", servers: []*harness.Server{pair.Replica("all"), pair.Replica("all")}}
	t.Setenv("TILTYARD_BIN", *released)
	before := &setup{name: "released, 1 replica", servers: []*harness.Server{install().Replica("all")}}

	// The release takes too long over a full round.
	compare(t, []*setup{before, one, two}, *battles/4, alone, pair)
	gain, scaling := median(one.opened)/median(before.opened), median(two.opened)/median(one.opened)
	fmt.Printf("With %s added to each round trip, one replica opens %.1f times the release's battles (at least 3), and two %.2f times one's (at least 1).\n",
		roundTrip, gain, scaling)
	assert.GreaterOrEqual(t, gain, 3.0)
	assert.GreaterOrEqual(t, scaling, 1.0)
}

// delayed returns the URL of the same database behind a relay that delivers each request roundTrip late.
func delayed(t *testing.T, database string) string {
	address, err := url.Parse(database)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	go func(server string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(t, client, server)
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	return address.String()
}

func relay(t *testing.T, client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	// A driver sends a request whole and waits for the answer, so one read is one round trip.
	request := make([]byte, 1<<20)
	for {
		n, err := client.Read(request)
		if err != nil {
			return
		}
		time.Sleep(roundTrip)
		if _, err := server.Write(request[:n]); err != nil {
			return
		}
	}
}
