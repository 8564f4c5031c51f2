package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/model/localfiles"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/retry"
)

const parallelParts = 4

// Transfer is an upload on its way to the server. It serves one goroutine.
type Transfer struct {
	Upload
	// Created is set if the server did not know the upload.
	Created bool
	// Missing has the parts that have yet to be sent, each once.
	Missing []localfiles.Part
	client  *Client
}

// Announce tells the server of a folder, and learns which parts it lacks.
func (c *Client) Announce(ctx context.Context, name string, files manifest.Manifest, parts []localfiles.Part) (*Transfer, error) {
	input := UploadCreateInput{Name: name}
	for _, file := range files {
		announced := UploadFileInput{Name: file.Name, Parts: []UploadPartInput{}}
		for _, part := range file.Parts {
			announced.Parts = append(announced.Parts, UploadPartInput{Bytes: part.Bytes, Sha256: part.SHA256})
		}
		input.Files = append(input.Files, announced)
	}
	response, err := CreateUpload(ctx, c, input)
	if err != nil {
		return nil, err
	}
	answer := response.UploadCreate
	t := &Transfer{Upload: *answer.Upload, Created: answer.Created, client: c}
	missing := map[string]bool{}
	for _, hash := range answer.MissingParts {
		missing[hash] = true
	}
	for _, part := range parts {
		if missing[part.SHA256] {
			t.Missing, missing[part.SHA256] = append(t.Missing, part), false
		}
	}
	return t, nil
}

// MissingBytes returns the size of what has yet to be sent.
func (t *Transfer) MissingBytes() (size int64) {
	for _, part := range t.Missing {
		size += part.Bytes
	}
	return size
}

// SendObserver is told how a transfer goes, from several goroutines at once.
type SendObserver interface {
	// Sent is called with bytes that have left, and with their negative when they have to go again.
	Sent(bytes int64)
	// Lost is called once for each time that sending is held up.
	Lost(cause error)
}

// Send sends the missing parts that which picks. A part that is cut off or arrives damaged is sent again.
func (t *Transfer) Send(ctx context.Context, which func(localfiles.Part) bool, observer SendObserver) error {
	var heldUp atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	for _, part := range t.Missing {
		if which(part) {
			group.Go(recovery.Wrap(func() error { return t.sendPatiently(ctx, part, observer, &heldUp) }))
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	t.Missing = slices.DeleteFunc(t.Missing, which)
	return nil
}

func (t *Transfer) sendPatiently(ctx context.Context, part localfiles.Part, observer SendObserver, heldUp *atomic.Bool) error {
	var lostAt time.Time
	policy := retry.Policy{
		FirstDelay: 100 * time.Millisecond, MaxDelay: maxReconnectDelay, Jitter: 0.5, MaxWait: reconnectFor,
		Transient: func(err error) bool {
			mayPass := passing(err) || Refused(err, ErrorCodeDownloadCorrupt, ErrorCodeTimeout, ErrorCodeStorageFailed)
			return mayPass && (lostAt.IsZero() || time.Since(lostAt) <= reconnectFor)
		},
		OnWait: func(cause error, _ time.Duration) {
			if lostAt.IsZero() {
				lostAt = time.Now()
			}
			if !heldUp.Swap(true) {
				observer.Lost(cause)
			}
		},
	}
	_, err := retry.Do(ctx, policy, func() (struct{}, error) {
		err := t.send(ctx, part, observer)
		// A file that has changed fails as a bad connection does, and no retry mends it.
		if err != nil && lostAt.IsZero() && ctx.Err() == nil {
			if changed := part.Verify(); changed != nil {
				err = changed
			}
		}
		return struct{}{}, err
	})
	if err == nil {
		heldUp.Store(false)
	}
	return err
}

func (t *Transfer) send(ctx context.Context, part localfiles.Part, observer SendObserver) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
	defer watchdog.Stop()

	body := &countedReader{r: content, watchdog: watchdog, observer: observer}
	address := t.client.URL + "/uploads/" + url.PathEscape(t.Id) + "/parts/" + part.SHA256
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, body)
	if err != nil {
		return fmt.Errorf("make the request for a part: %w", err)
	}
	request.ContentLength = part.Bytes
	request.Header.Set("Content-Type", "application/octet-stream")
	// A server that closes the connection on a body in full flow loses its own refusal.
	request.Header.Set("Expect", "100-continue")
	answer, err := t.client.send(request)
	if err != nil {
		observer.Sent(-body.read.Load())
		return err
	}
	return answer.Close()
}

// countedReader takes each read for a sign that the server accepts bytes. It may still be read by the transport after its request has failed.
type countedReader struct {
	r        io.Reader
	watchdog *time.Timer
	observer SendObserver
	read     atomic.Int64
}

func (c *countedReader) Read(p []byte) (int, error) {
	c.watchdog.Reset(maxSilence)
	n, err := c.r.Read(p)
	c.read.Add(int64(n))
	c.observer.Sent(int64(n))
	return n, err
}
