// Package resend repeats a request that met a kept connection just as the server closed it.
// llama-server closes some without notice. net/http repeats no POST by itself, and even an idempotent
// request only if its body went out in the first write.
package resend

import (
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// attempts is bounded because an HTTP/2 connection outlives a request that fails on it.
const attempts = 3

// Transport is for requests that do no harm when repeated.
type Transport struct{ *http.Transport }

// RoundTrip sends the request again if it failed on a connection that had been used before.
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var reused atomic.Bool
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { reused.Store(false) },
		GotConn: func(conn httptrace.GotConnInfo) { reused.Store(conn.Reused) },
	})
	body := req.Body
	for attempt := 1; ; attempt++ {
		next := req.WithContext(ctx)
		next.Body = body
		resp, err := t.Transport.RoundTrip(next)
		if err == nil || !reused.Load() || attempt == attempts || ctx.Err() != nil || req.GetBody == nil {
			return resp, err
		}
		if body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
}
