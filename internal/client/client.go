// Package client talks to a server through its public API. The typed operations are generated from operations/*.graphql.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/Khan/genqlient/graphql"

	"github.com/tiltyard/tiltyard/internal/textfile"
	"github.com/tiltyard/tiltyard/internal/version"
)

// Client is one server with one key. The generated operations take it.
type Client struct {
	// URL is the server's address, without a slash at the end.
	URL  string
	key  string
	http *http.Client
}

// New takes the server's address as people paste it. The key may be empty.
func New(address, key string) (*Client, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the server's address (--url or TILTYARD_URL) must look like http://HOST:PORT")
	}
	path := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/graphql"), "/graphiql")
	key = strings.TrimPrefix(strings.TrimSpace(string(textfile.Bytes([]byte(key)))), "Bearer ")
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the key (--api-key or TILTYARD_API_KEY) holds a space or a character that no key has")
	}
	// Following a redirect would turn a POST into a GET.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{URL: u.Scheme + "://" + u.Host + path, key: key, http: &http.Client{CheckRedirect: stay}}, nil
}

// MakeRequest implements graphql.Client. Top-level errors and a payload's userErrors come back as a Refusal.
func (c *Client) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	answer, err := c.post(ctx, request, "application/json")
	if err != nil {
		return err
	}
	defer answer.Close()
	body, err := io.ReadAll(answer)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	return c.decode(body, response.Data)
}

func (c *Client) post(ctx context.Context, operation *graphql.Request, accept string) (io.ReadCloser, error) {
	body, err := json.Marshal(operation)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/graphql", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", accept)
	return c.send(request)
}

// send returns the body of an answer whose status is a success.
func (c *Client) send(request *http.Request) (io.ReadCloser, error) {
	response, err := c.do(request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// do is send for a caller that needs the headers too.
func (c *Client) do(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", "tiltyard/"+version.String())
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(request.Context(), err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if refusal, ok := errors.AsType[Refusal](c.decode(body, nil)); ok {
		return nil, refusal
	}
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return nil, c.unreachable(request.Context(), errors.New(response.Status))
	case status < http.StatusBadRequest:
		return nil, fmt.Errorf("%s redirects to %.200s: put that server's address in TILTYARD_URL", c.URL, response.Header.Get("Location"))
	}
	return nil, fmt.Errorf("%s answers %s (%.100q): check that TILTYARD_URL is the address of a Tiltyard server", c.URL, response.Status, bytes.TrimSpace(body))
}

// decode reads a GraphQL response into data.
func (c *Client) decode(body []byte, data any) error {
	var response struct {
		Data   json.RawMessage
		Errors []struct {
			Message    string
			Extensions UserError
		}
	}
	if err := json.Unmarshal(body, &response); err != nil || (response.Data == nil && response.Errors == nil) {
		return fmt.Errorf("%s does not answer in GraphQL: check that TILTYARD_URL is the address of a Tiltyard server", c.URL)
	}
	var refusal Refusal
	for _, e := range response.Errors {
		e.Extensions.Message = e.Message
		refusal = append(refusal, e.Extensions)
	}
	var payloads map[string]struct{ UserErrors Refusal }
	_ = json.Unmarshal(response.Data, &payloads) // A field that is no object has no userErrors.
	for _, payload := range payloads {
		refusal = append(refusal, payload.UserErrors...)
	}
	if refusal != nil {
		return refusal
	}
	return json.Unmarshal(response.Data, data)
}
