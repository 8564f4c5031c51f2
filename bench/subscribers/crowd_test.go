//go:build bench

package subscribers_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"
	"unique"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// A crowd is the subscribers, with what each has received.
type crowd struct {
	readers sync.WaitGroup
	cursors [][]string
	// delays run from the server's stamp on an event, before its commit, to its arrival.
	delays [][]time.Duration
	errs   []error
}

// join returns once every subscriber has had the run's first event.
func join(t *testing.T, url, run string) *crowd {
	n := *subscribers
	c := &crowd{cursors: make([][]string, n), delays: make([][]time.Duration, n), errs: make([]error, n)}
	dialEach(t, func(i int) error {
		conn, err := subscribe(t, url, "Bearer "+harness.AdminKey, harness.RunEvents, harness.M{"run": run})
		if err != nil {
			return err
		}
		for err == nil && len(c.cursors[i]) == 0 {
			_, err = c.read(i, conn)
		}
		c.readers.Go(func() {
			defer conn.CloseNow() //nolint:errcheck // The stream is over.
			for complete := false; !complete && c.errs[i] == nil; {
				complete, c.errs[i] = c.read(i, conn)
			}
		})
		return err
	})
	return c
}

// dialEach calls dial for every subscriber, a few at a time.
func dialEach(t *testing.T, dial func(i int) error) {
	var dialing errgroup.Group
	dialing.SetLimit(32)
	for i := range *subscribers {
		dialing.Go(func() error { return dial(i) })
	}
	require.NoError(t, dialing.Wait(), "is ulimit -n above the number of subscribers?")
}

// subscribe opens a websocket with one subscription, which lasts until the test ends.
func subscribe(t *testing.T, url, authorization, query string, variables harness.M) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(t.Context(), url+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // The library closes it.
	if err != nil {
		return nil, err
	}
	context.AfterFunc(t.Context(), func() { _ = conn.CloseNow() })
	return conn, errors.Join(
		wsjson.Write(t.Context(), conn, harness.M{"type": "connection_init", "payload": harness.M{"Authorization": authorization}}),
		wsjson.Write(t.Context(), conn, harness.M{"type": "subscribe", "id": "1", "payload": harness.M{"query": query, "variables": variables}}),
	)
}

func (c *crowd) read(i int, conn *websocket.Conn) (complete bool, err error) {
	_, data, err := conn.Read(context.Background())
	arrived, message := time.Now(), string(data)
	switch kind := gjson.Get(message, "type").Str; {
	case err != nil || kind == "complete":
		return true, err
	case kind == "error":
		return true, errors.New(message)
	case kind != "next":
		return false, nil
	}
	event := gjson.Get(message, "payload.data.runEvents")
	c.cursors[i] = append(c.cursors[i], unique.Make(event.Get("cursor").Str).Value())
	// What is replayed at the start has waited for the subscriber, and not for the server.
	if event.Get("progress.done").Int() > 0 {
		c.delays[i] = append(c.delays[i], arrived.Sub(event.Get("at").Time()))
	}
	return false, nil
}

// finish waits for the end of every stream, and returns all delays in order.
func (c *crowd) finish(t *testing.T) []time.Duration {
	done := make(chan bool)
	go func() {
		c.readers.Wait()
		close(done)
	}()
	harness.Receive(t, done)
	for _, err := range c.errs {
		require.NoError(t, err)
	}
	delays := slices.Concat(c.delays...)
	require.NotEmpty(t, delays)
	slices.Sort(delays)
	return delays
}
