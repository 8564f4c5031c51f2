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
	result := &Import{}
	return result, c.postFile(ctx, "/battles/import?name="+url.QueryEscape(name), log, result)
}

// PairFile is a file of pairs that waits for its training.
type PairFile struct {
	ID       string   `json:"id"`
	Pairs    int      `json:"pairs"`
	Warnings []string `json:"warnings"`
}

// UploadPairs sends a file of pairs.
func (c *Client) UploadPairs(ctx context.Context, pairs io.Reader) (*PairFile, error) {
	result := &PairFile{}
	return result, c.postFile(ctx, "/rewards/pairs", pairs, result)
}

// postFile decodes the answer into result.
func (c *Client) postFile(ctx context.Context, path string, file io.Reader, result any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+path, file)
	if err != nil {
		return err
	}
	// A server that refuses the key says so before gigabytes have moved.
	request.Header.Set("Expect", "100-continue")
	body, err := c.send(request)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(result); err != nil {
		return c.unreachable(ctx, err)
	}
	return nil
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
