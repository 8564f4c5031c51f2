package harness

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Receiver is the far end of a webhook. It accepts every delivery.
type Receiver struct {
	// ID and Secret are the webhook's.
	URL, ID, Secret string

	t        testing.TB
	mu       sync.Mutex
	received []delivery
}

type delivery struct {
	header http.Header
	body   []byte
}

// Receiver starts one, and registers it for those events, or without any for all.
func (s *Server) Receiver(events ...string) *Receiver {
	s.t.Helper()
	r := &Receiver{t: s.t}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // The server was killed.
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.received = append(r.received, delivery{request.Header, body})
	}))
	s.t.Cleanup(server.Close)
	input := M{"url": server.URL}
	if len(events) > 0 {
		input["events"] = events
	}
	created := s.Admin.Mutate("webhookCreate", input, "webhook { id } secret")
	r.URL, r.ID, r.Secret = server.URL, created.Get("webhook.id").String(), created.Get("secret").String()
	return r
}

// Await returns the data of the first event of that type whose field has the value. The library of
// Standard Webhooks must accept its signature.
func (r *Receiver) Await(eventType, field, value string) gjson.Result {
	r.t.Helper()
	var found delivery
	Until(r.t, "a "+eventType+" has come with "+field+" "+value, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.IndexFunc(r.received, func(d delivery) bool {
			return gjson.GetBytes(d.body, "type").String() == eventType && gjson.GetBytes(d.body, "data."+field).String() == value
		})
		if i >= 0 {
			found = r.received[i]
		}
		return i >= 0
	})
	verifier, err := standardwebhooks.NewWebhook(r.Secret)
	require.NoError(r.t, err)
	require.NoError(r.t, verifier.Verify(found.body, found.header))
	return gjson.GetBytes(found.body, "data")
}
