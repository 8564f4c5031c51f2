// Package remote is a client for the chat completions route of an OpenAI-compatible server.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/resend"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxBodyBytes leaves room for a stream, which wraps each token in a few hundred bytes.
	maxBodyBytes = 4 << 20
	maxRedirects = 5
)

// Config says which server and model to ask.
type Config struct {
	// BaseURL ends in the version, as http://localhost:8000/v1 does.
	BaseURL string
	// Model is the server's name for the model.
	Model string
	// Key is sent as a bearer token, unless it is empty.
	Key string
	// Name is what faults call the server, such as "judge". The default is "endpoint".
	Name string
	// Timeout bounds one call of Complete. The default is two minutes.
	Timeout time.Duration
}

// Client asks one model on one server. It is safe for concurrent use, and worth keeping: it
// remembers which fields the server refused.
type Client struct {
	config Config
	route  *url.URL
	http   *http.Client
	quirks atomic.Uint32
}

// New checks the settings and makes no request. Its faults name the fields "baseUrl", "model" and "key".
func New(config Config) (*Client, error) {
	config.Name, config.Timeout = cmp.Or(config.Name, "endpoint"), cmp.Or(config.Timeout, defaultTimeout)
	config.Model, config.Key = strings.TrimSpace(config.Model), strings.TrimSpace(config.Key)
	var faults []error
	base, f := parseBaseURL(config.BaseURL)
	if f != nil {
		faults = append(faults, f.At("baseUrl"))
	}
	if config.Model == "" {
		faults = append(faults, fault.New(fault.InvalidInput, "The %s has no model name.", config.Name).
			WithHint("Give one of the names that the server lists under /v1/models.").At("model"))
	}
	if strings.ContainsFunc(config.Key, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		faults = append(faults, fault.New(fault.InvalidInput, "The %s's key holds a space or a control character.", config.Name).
			WithHint("Give the key alone, without \"Bearer\".").At("key"))
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	client := &http.Client{Transport: resend.Transport{Transport: http.DefaultTransport.(*http.Transport)}, CheckRedirect: checkRedirect}
	return &Client{config: config, route: base.JoinPath("chat", "completions"), http: client}, nil
}

// Model returns the server's name for the model.
func (c *Client) Model() string { return c.config.Model }

// Complete asks for one reply. It returns ctx's error when ctx ends, and otherwise a fault that
// holds neither the server's address nor the key. Retrying a passing fault is left to the caller.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	timed, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	for {
		known := quirk(c.quirks.Load())
		reply, err := c.attempt(timed, req, known)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		if refused, ok := errors.AsType[*refusal](err); ok {
			// Each turn adds a quirk, so the loop ends.
			if found := refused.quirk(req, known); found != 0 {
				c.quirks.Or(uint32(found))
				continue
			}
		}
		return Reply{}, c.explain(err, timed.Err() != nil)
	}
}

func (c *Client) attempt(ctx context.Context, req Request, known quirk) (Reply, error) {
	body, err := json.Marshal(req.wire(c.config.Model, known))
	if err != nil {
		return Reply{}, fault.New(fault.InvalidInput, "A sampling setting is not a finite number.")
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.route.String(), bytes.NewReader(body))
	if err != nil {
		return Reply{}, fmt.Errorf("build request: %w", err)
	}
	post.Header.Set("Content-Type", "application/json")
	if c.config.Key != "" {
		post.Header.Set("Authorization", "Bearer "+c.config.Key)
	}
	resp, err := c.http.Do(post)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return Reply{}, readRefusal(resp)
	}
	bounded := http.MaxBytesReader(nil, resp.Body, maxBodyBytes)
	text := newCutter(req.Stop, req.OnText)
	// Some servers ignore "stream", so the answer's type decides.
	if kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); kind == "text/event-stream" {
		return readStream(bounded, text)
	}
	return readWhole(bounded, text)
}

// checkRedirect keeps the key and the conversation at the configured origin. Go's own rule would
// send both on to another port or a subdomain.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if len(via) > maxRedirects || next.Method != http.MethodPost ||
		next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
		return http.ErrUseLastResponse
	}
	return nil
}
