package hub

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxRedirects = 10

var (
	errStalled  = errors.New("no data arrived in time")
	errRedirect = errors.New("redirected too often, or from HTTPS to HTTP")
)

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 20 * time.Second,
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: 8,
		// HTTP/2 stays off: a stalled stream would be resumed on the same dead connection.
	}
}

// answer is the last response of a chain of redirects. Reading it fails when the body stalls.
type answer struct {
	status int
	header http.Header
	length int64 // -1 when unknown
	// hub has the headers that the Hub itself sent along the way. A CDN's mean something else.
	hub http.Header
	// foreign is set when another origin than the Hub answered.
	foreign bool

	body   io.Reader
	ctx    context.Context
	cancel context.CancelCauseFunc
	watch  *time.Timer
	stall  time.Duration
}

// get requests a route of the Hub. The caller closes the answer, whatever its status.
func (c *Client) get(ctx context.Context, route, token, byteRange string, timeout time.Duration) (*answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	a := &answer{hub: http.Header{}, ctx: ctx, cancel: cancel, stall: c.cfg.StallTimeout}
	a.watch = time.AfterFunc(timeout, func() { cancel(errStalled) })
	defer a.watch.Stop()

	target, err := url.Parse(c.cfg.Endpoint + route)
	for hops := 0; err == nil && target != nil; hops++ {
		if hops > maxRedirects || (c.endpoint.Scheme == "https" && target.Scheme != "https") {
			err = errRedirect
			break
		}
		target, err = c.hop(a, target, token, byteRange)
	}
	if err != nil {
		err = a.explain(err)
		a.close()
		return nil, err
	}
	return a, nil
}

// hop makes one request and returns where it redirects to, if anywhere. Redirects are followed here
// because net/http would hand the token to other ports and subdomains, and hide the Hub's headers.
func (c *Client) hop(a *answer, target *url.URL, token, byteRange string) (*url.URL, error) {
	req, err := http.NewRequestWithContext(a.ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	a.foreign = a.foreign || target.Scheme != c.endpoint.Scheme || !strings.EqualFold(target.Host, c.endpoint.Host)
	req.Header.Set("User-Agent", "tiltyard")
	req.Header.Set("Accept-Encoding", "identity")
	if byteRange != "" {
		req.Header.Set("Range", byteRange)
	}
	if token != "" && !a.foreign {
		req.Header.Set("Authorization", "Bearer "+token)
	} else if user := c.endpoint.User; user != nil && !a.foreign {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if !a.foreign {
		for name, values := range resp.Header {
			a.hub[name] = values
		}
	}
	if resp.StatusCode/100 == 3 && resp.Header.Get("Location") != "" {
		defer resp.Body.Close()
		_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // A drained connection is used again.
		return resp.Location()
	}
	context.AfterFunc(a.ctx, func() { _ = resp.Body.Close() })
	a.status, a.header, a.length, a.body = resp.StatusCode, resp.Header, resp.ContentLength, resp.Body
	return nil, nil
}

// Read runs the stall timer only while it waits, so a slow consumer is not taken for a slow Hub.
func (a *answer) Read(p []byte) (int, error) {
	a.watch.Reset(a.stall)
	defer a.watch.Stop()
	n, err := a.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.explain(err)
	}
	return n, err
}

func (a *answer) close() { a.cancel(nil) }

func (a *answer) explain(err error) error {
	return unreachable(err, errors.Is(context.Cause(a.ctx), errStalled))
}
