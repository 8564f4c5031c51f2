// Package remote is a client for the chat completions route of an OpenAI-compatible server.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/resend"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxBodyBytes leaves room for a stream, which wraps each token of the thinking in a few hundred bytes.
	maxBodyBytes  = 16 << 20
	maxEventBytes = 1 << 20
	maxRedirects  = 5
	// settingsKept is how many sets of sampling settings a client remembers the refusals of.
	settingsKept = 64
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
	// Thinking is what an earlier client has found out about the model.
	Thinking Thinking
}

// Client asks one model on one server. It knows no provider by name: it learns from a server's answers
// what that refuses and whether the model thinks, so it is worth keeping.
//
// It is safe for concurrent use. Calls never wait for each other, and share only what has been learned.
// Two that meet the same refusal at once each pay for one more request.
type Client struct {
	config Config
	route  *url.URL
	http   *http.Client
	// refused has, by settingsKey, the parts without which a request has succeeded.
	refused  *lru.Cache[string, []string]
	thinking thinkingMemory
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
	refused, err := lru.New[string, []string](settingsKept)
	if err != nil {
		return nil, fmt.Errorf("make the cache of refusals: %w", err)
	}
	return &Client{
		config: config, route: base.JoinPath("chat", "completions"), refused: refused, thinking: thinkingMemory{last: config.Thinking},
		http: &http.Client{Transport: resend.Transport{Transport: http.DefaultTransport.(*http.Transport)}, CheckRedirect: checkRedirect},
	}, nil
}

// Model returns the server's name for the model.
func (c *Client) Model() string { return c.config.Model }

// Thinking returns how the model has thought of late.
func (c *Client) Thinking() Thinking { return c.thinking.expected() }

// Refused returns the parts of a request that the client has learned to do without.
func (c *Client) Refused() []string {
	parts := slices.Concat(c.refused.Values()...)
	slices.Sort(parts)
	// That one is only sent under another name.
	return slices.DeleteFunc(slices.Compact(parts), func(part string) bool { return part == maxTokensField })
}

// Complete asks for one reply. It returns ctx's error when ctx ends, and otherwise a fault that
// holds neither the server's address nor the key. Retrying a passing fault is left to the caller.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	a, err := c.ask(ctx, req, c.thinking.expected())
	if err != nil {
		return Reply{}, err
	}
	return a.reply(c.config.Name)
}

// Probe asks a short question with room to think. That shows whether the server answers at all, and finds
// unopened thinking, which looks like any other text for as long as a token limit cuts it short.
func (c *Client) Probe(ctx context.Context) error {
	req := Request{Messages: []Message{{Role: User, Content: "Answer with one word: hello."}}, MaxTokens: minTokensForText}
	_, err := c.ask(ctx, req, MarkedThinking)
	return err
}

// ask makes a request, and makes it again if the model turns out to need room to think.
func (c *Client) ask(ctx context.Context, req Request, expected Thinking) (*answer, error) {
	timed, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	a, err := c.negotiate(timed, req, expected)
	if err == nil && a.lacksRoomToThink() {
		c.thinking.observe(a.thinking)
		a, err = c.negotiate(timed, req, a.thinking)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), error(c.explain(err, timed.Err() != nil)))
	}
	// Some servers show thinking only in the counts at a stream's end.
	if !a.left || a.thinking != NoThinking {
		c.thinking.observe(a.thinking)
	}
	return a, nil
}

// negotiate sends a request, with less in it each time that the server refuses a part.
func (c *Client) negotiate(ctx context.Context, req Request, expected Thinking) (*answer, error) {
	known, _ := c.refused.Get(req.settingsKey())
	next := attempt{Request: req, refused: known, thinking: expected}
	if expected != NoThinking && req.MaxTokens > 0 {
		next.thinkingTokens = thinkingTokens
	}
	for {
		a := newAnswer(next)
		err := c.send(ctx, a)
		if err == nil {
			a.end()
			if len(next.refused) > len(known) {
				c.refused.Add(req.settingsKey(), next.refused)
			}
			return a, nil
		}
		refused, ok := errors.AsType[*refusal](err)
		if !ok || a.passed.Len() > 0 {
			return nil, err
		}
		next, ok = next.after(refused)
		if !ok {
			return nil, err
		}
	}
}

// send makes the answer's attempt, and reads the response into it.
func (c *Client) send(ctx context.Context, a *answer) error {
	fields := a.attempt.body()
	fields["model"] = c.config.Model
	body, err := json.Marshal(fields)
	if err != nil {
		return fault.New(fault.InvalidInput, "A sampling setting is not a finite number.")
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.route.String(), bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("build request: %w", err)
	}
	post.Header.Set("Content-Type", "application/json")
	if c.config.Key != "" {
		post.Header.Set("Authorization", "Bearer "+c.config.Key)
	}
	resp, err := c.http.Do(post)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return a.read(resp)
}

// checkRedirect keeps the key and the conversation at the configured origin. Go's own rule would
// send both on to another port or a subdomain.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || next.Method != http.MethodPost || !sameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}
