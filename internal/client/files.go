package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
)

// Import is a battle log that has become part of the history.
type Import struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	SHA256   string   `json:"sha256"`
	Source   string   `json:"source"`
	Battles  int      `json:"battles"`
	Models   int      `json:"models"`
	Skipped  int      `json:"skipped"`
	Warnings []string `json:"warnings"`
	// Repeat is set if the server knew the file, and added nothing.
	Repeat bool `json:"repeat"`
}

// Import sends a battle log.
func (c *Client) Import(ctx context.Context, name string, log io.Reader) (*Import, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/battles/import?name="+url.QueryEscape(name), log)
	if err != nil {
		return nil, err
	}
	// A server that refuses the key says so before gigabytes have moved.
	request.Header.Set("Expect", "100-continue")
	body, err := c.send(request)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	result := &Import{}
	if err := json.NewDecoder(body).Decode(result); err != nil {
		return nil, c.unreachable(ctx, err)
	}
	return result, nil
}

// Export returns the battles that the query asks for, or the matches of a comparison if one is named.
func (c *Client) Export(ctx context.Context, comparison string, query url.Values) (io.ReadCloser, error) {
	path := "/battles"
	if comparison != "" {
		path = "/comparisons/" + url.PathEscape(comparison)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+path+"/export?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	return c.send(request)
}
