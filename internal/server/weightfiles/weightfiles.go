// Package weightfiles holds the route by which an owner takes built weights away.
package weightfiles

import (
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"regexp"
	"strconv"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// resumption is the one form of range that is served, and the one that `curl -C -` sends. Any other gets the whole file.
var resumption = regexp.MustCompile(`^bytes=(\d{1,18})-$`)

// API answers the route. It finds its viewer in the request's context.
type API struct{ Submissions *submission.Service }

// Download streams the GGUF file of the submission that the path names.
func (a API) Download(w http.ResponseWriter, r *http.Request) error {
	query, err := gate.Parameters(r, map[string][]string{"stored": {"true", "false"}}, "quantization", "stored")
	if err != nil {
		return err
	}
	options := submission.DownloadOptions{Quantization: query.Get("quantization"), AsStored: query.Get("stored") == "true"}
	weights, name, err := a.Submissions.Download(r.Context(), r.PathValue("slug"), options)
	if err != nil {
		return err
	}
	defer weights.Close()

	header, tag := w.Header(), strconv.Quote(weights.Tag)
	from, status := int64(0), http.StatusOK
	asked := resumption.FindStringSubmatch(r.Header.Get("Range"))
	if known := r.Header.Get("If-Range"); asked != nil && (known == "" || known == tag) {
		from, _ = strconv.ParseInt(asked[1], 10, 64) // It is digits, and few enough.
		if from >= weights.Size {
			header.Set("Content-Range", fmt.Sprint("bytes */", weights.Size))
			return gate.WithStatus(fault.New(fault.OutOfRange, "The file has only %d bytes.", weights.Size), http.StatusRequestedRangeNotSatisfiable)
		}
		status = http.StatusPartialContent
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, weights.Size-1, weights.Size))
	}
	header.Set("ETag", tag)
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.FormatInt(weights.Size-from, 10))
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.WriteHeader(status)
	if r.Method == http.MethodHead {
		return nil
	}
	_ = http.NewResponseController(w).Flush() // A client that has left fails the next write too.

	err = send(w, weights, from)
	if f := fault.As(err); f != nil {
		slog.WarnContext(r.Context(), "a download of weights broke off", "submission", r.PathValue("slug"), "code", f.Code, "cause", f.Cause)
		return err
	}
	if err != nil {
		return fault.New(fault.Canceled, "The client has left.").WithCause(err)
	}
	return nil
}

// send reads even what it skips, and holds back the last byte until the hash is known to be right. So no
// client ever gets a damaged file whole.
func send(w io.Writer, weights *fleet.Download, from int64) error {
	if _, err := io.CopyN(io.Discard, weights, from); err != nil {
		return err
	}
	if _, err := io.CopyN(w, weights, weights.Size-from-1); err != nil {
		return err
	}
	last, err := io.ReadAll(io.LimitReader(weights, 2))
	if err != nil {
		return err
	}
	if len(last) != 1 {
		return fault.New(fault.ArtifactCorrupt, "The stored weights are not of their recorded size.")
	}
	_, err = w.Write(last)
	return err
}
