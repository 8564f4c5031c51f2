package limit

import (
	"context"
	"net/http"
	"net/netip"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func from(address string, v viewer.Viewer) context.Context {
	return viewer.With(WithAddress(context.Background(), netip.MustParseAddr(address)), v)
}

func TestWaitingAsLongAsToldIsEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, ctx := New(Rates{Requests: map[Scope]int{Address: 6}}), from("192.0.2.1", viewer.Viewer{})
		require.NoError(t, l.Requests(ctx, 6))
		refusal := fault.As(l.Requests(ctx, 1))
		require.ErrorContains(t, refusal, "This address may make 6 requests a minute (--requests-per-address). Try again in 10 s.")
		time.Sleep(refusal.RetryAfter)
		require.NoError(t, l.Requests(ctx, 1))
		assert.Error(t, l.Requests(ctx, 1))
	})
}

func TestWhoSharesALimit(t *testing.T) {
	token := func(account, key, voter string) viewer.Viewer {
		return viewer.Viewer{Role: viewer.Frontend, DeveloperID: account, KeyID: key, Voter: voter, Visitor: key == ""}
	}
	const here, there = "192.0.2.1", "192.0.2.2"
	for name, c := range map[string]struct {
		a, b  context.Context
		share bool
	}{
		"one key from two places":    {from(here, token("app", "k", "")), from(there, token("app", "k", "")), true},
		"a key and its token":        {from(here, token("app", "k", "")), from(here, token("app", "k", "ann")), false},
		"two voters":                 {from(here, token("app", "k", "ann")), from(here, token("app", "k", "bob")), false},
		"one voter under two keys":   {from(here, token("app", "k", "ann")), from(there, token("app", "l", "ann")), true},
		"namesakes in two apps":      {from(here, token("app", "k", "ann")), from(here, token("other", "l", "ann")), false},
		"two visitors in one place":  {from(here, token("v", "", "ann")), from(here, token("v", "", "bob")), true},
		"two addresses":              {from(here, viewer.Viewer{}), from(there, viewer.Viewer{}), false},
		"two addresses of one /64":   {from("2001:db8::1", viewer.Viewer{}), from("2001:db8::2", viewer.Viewer{}), true},
		"addresses of different /64": {from("2001:db8::1", viewer.Viewer{}), from("2001:db8:1::1", viewer.Viewer{}), false},
	} {
		one := map[Scope]int{Key: 1, Voter: 1, Address: 1}
		l := New(Rates{Requests: one, Subscriptions: one})
		require.NoError(t, l.Requests(c.a, 1))
		assert.Equal(t, c.share, l.Requests(c.b, 1) != nil, name)

		release, err := l.Subscription(c.a)
		require.NoError(t, err)
		_, err = l.Subscription(c.b)
		assert.Equal(t, c.share, err != nil, name)
		release()
		_, err = l.Subscription(c.a)
		assert.NoError(t, err, name)
	}
}

func TestAFloodOfCallersTakesBoundedMemoryAndFreesNobody(t *testing.T) {
	var b buckets
	greedy := caller{Address, "greedy"}
	require.Zero(t, b.take(greedy, 1, 1, time.Hour))
	for i := range 3 * generation {
		b.take(caller{Address, strconv.Itoa(i)}, 1, 1, time.Hour)
		if i%1000 == 0 {
			require.NotZero(t, b.take(greedy, 1, 1, time.Hour))
		}
	}
	assert.LessOrEqual(t, len(b.young)+len(b.old), 2*generation)
}

func TestTheClientBehindProxies(t *testing.T) {
	proxies, err := ParseProxies([]string{"10.0.0.0/8", " ::1"})
	require.NoError(t, err)
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:5", "198.51.100.1", "192.0.2.1"},
		{"10.0.0.1:5", "", "10.0.0.1"},
		{"10.0.0.1:5", "198.51.100.1, 192.0.2.1, 10.0.0.2", "192.0.2.1"},
		{"[::1]:5", "192.0.2.1:4711", "192.0.2.1"},
		{"[::ffff:10.0.0.1]:5", "192.0.2.1, unknown", "10.0.0.1"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": {c.forwarded}}}
		assert.Equal(t, c.want, proxies.Client(r).String(), c)
	}
	_, err = ParseProxies([]string{"proxy.example"})
	assert.ErrorContains(t, err, "neither an address nor a network")
}

func TestPagesCountApartFromRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, ctx := New(Rates{Requests: map[Scope]int{Address: 1}}), from("192.0.2.1", viewer.Viewer{})
		assert.Zero(t, l.Page(ctx))
		assert.Equal(t, time.Minute, l.Page(ctx))
		assert.NoError(t, l.Requests(ctx, 1), "watching must not keep anyone from voting")
	})
}
