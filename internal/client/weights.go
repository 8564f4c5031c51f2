package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/tiltyard/tiltyard/internal/retry"
)

// resuming sits out a restart of the server.
var resuming = retry.Policy{Attempts: 6, FirstDelay: 250 * time.Millisecond, MaxDelay: 4 * time.Second, MaxWait: time.Minute, Transient: passing}

// Weights is a submission's GGUF file on its way. It goes on from where it was when its connection breaks.
type Weights struct {
	// Name is the server's suggestion for the file.
	Name string
	Size int64

	client  *Client
	request *http.Request
	retrier *retry.Retrier
	body    io.ReadCloser
	read    int64
}

// Weights begins the download of a submission's weights. The caller closes it.
func (c *Client) Weights(ctx context.Context, slug string, query url.Values) (*Weights, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+"/submissions/"+url.PathEscape(slug)+"/weights?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := c.do(request)
	if err != nil {
		return nil, err
	}
	_, disposition, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
	if response.ContentLength < 0 || disposition["filename"] == "" {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s does not answer with a file of known size: check that TILTYARD_URL is the address of a Tiltyard server", c.URL)
	}
	request = request.Clone(ctx)
	request.Header.Set("If-Range", response.Header.Get("ETag"))
	return &Weights{Name: disposition["filename"], Size: response.ContentLength, client: c, request: request, retrier: resuming.Start(), body: response.Body}, nil
}

// Read implements io.Reader.
func (w *Weights) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.read += int64(n)
	if n > 0 {
		w.retrier.Reset()
	}
	switch {
	case w.read == w.Size:
		return n, io.EOF
	case err == nil:
		return n, nil
	}
	ctx := w.request.Context()
	for err = w.client.unreachable(ctx, err); err != nil; err = w.resume() {
		if err := w.retrier.Wait(ctx, err); err != nil {
			return n, fmt.Errorf("the download broke off at %d of %d bytes, and the server's log says so if the stored file is damaged: %w", w.read, w.Size, err)
		}
	}
	return n, nil
}

func (w *Weights) resume() error {
	_ = w.body.Close()
	request := w.request.Clone(w.request.Context())
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-", w.read))
	response, err := w.client.do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusPartialContent {
		_ = response.Body.Close()
		return errors.New("the weights have changed meanwhile, or a proxy serves no ranges")
	}
	w.body = response.Body
	return nil
}

// Close implements io.Closer.
func (w *Weights) Close() error { return w.body.Close() }
