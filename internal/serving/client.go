package serving

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
	"github.com/tiltyard/tiltyard/internal/serving/resend"
)

const maxResponseBytes = 256 << 20

// Client is an Engine behind HTTP: the built-in engine or llama-server. It is safe for concurrent
// use. Its errors are faults that name no address, or the context's own error once that has ended.
type Client struct {
	baseURL string
	key     string
	http    *http.Client

	// known is set once the engine has said which program it is.
	known     atomic.Pointer[dialect]
	admission admission
}

var _ Engine = (*Client)(nil)

// NewClient returns a client for the engine at baseURL, such as "http://127.0.0.1:8081".
func NewClient(baseURL, key string) *Client {
	// No proxy, since the key must not leave the machine or cluster. Idle connections go before
	// llama-server closes them, which it does after 5 seconds.
	transport := &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 2 * time.Second}
	return &Client{
		baseURL: strings.TrimRight(baseURL, "/"),
		key:     key,
		http: &http.Client{
			Transport:     resend.Transport{Transport: transport},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// SetCache says how many tokens the engine's cache holds, and how many copies of the engine answer at the
// address. Without it the client goes by llama-server's own word, which is never more than one sequence's length.
func (c *Client) SetCache(tokens, copies int) { c.admission.resize(tokens, copies) }

// Close drops the idle connections at once. The client stays usable.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Health fails while the engine is loading, unreachable or, for the built-in one, hung.
func (c *Client) Health(ctx context.Context) error {
	return c.call(ctx, "/health", nil, &struct{}{})
}

// SetThreads tells the built-in engine how many threads to use from its next step on.
func (c *Client) SetThreads(ctx context.Context, threads int) error {
	return c.call(ctx, "/threads", wire.Threads{Threads: threads}, &struct{}{})
}

// Tokenize returns the ids of plain text. It adds no token and reads no control token.
func (c *Client) Tokenize(ctx context.Context, text string) ([]int32, error) {
	var answer wire.Tokens
	err := c.call(ctx, "/tokenize", wire.TokenizeRequest{Content: text}, &answer)
	return answer.Tokens, err
}

func (c *Client) call(ctx context.Context, path string, body, answer any) error {
	return c.send(ctx, path, body, func(r io.Reader) error {
		encoded, err := io.ReadAll(r)
		if err != nil {
			return broken(ctx, err)
		}
		if err := json.Unmarshal(encoded, answer); err != nil {
			return garbled(err)
		}
		return nil
	})
}

// send posts body, or gets the path when that is nil, and hands a successful response to read.
func (c *Client) send(ctx context.Context, path string, body any, read func(io.Reader) error) error {
	method, encoded := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return unencodable(err)
		}
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, bytes.NewReader(encoded))
	if err != nil {
		return broken(ctx, err)
	}
	req.Header.Set("Authorization", "Bearer "+c.key)
	req.Header.Set("Content-Type", "application/json")

	resp, err := c.http.Do(req)
	if err != nil {
		return broken(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return refused(resp)
	}
	return read(io.LimitReader(resp.Body, maxResponseBytes))
}
