package serving

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// broken reports a connection that failed. The cause, which holds the address, is not shown to users.
func broken(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(fault.EngineFailed, "The model's engine did not answer.").WithCause(cause).Retry(0)
}

func garbled(cause error) error {
	return fault.New(fault.EngineFailed, "The model's engine gave an answer that could not be read.").WithCause(cause).Retry(0)
}

func unencodable(cause error) error {
	return fault.New(fault.InvalidInput, "A sampling setting is not a finite number.").WithCause(cause)
}

// refused reads a response that is not a success. It may come from a proxy and hold no JSON.
func refused(resp *http.Response) error {
	var failure wire.Failure
	if json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&failure) != nil || failure.Error == nil {
		failure.Error = &wire.Error{Message: resp.Status}
	}
	failure.Error.Code = resp.StatusCode
	return asFault(failure.Error, min(max(retry.After(resp.Header), time.Second), time.Minute))
}

// asFault quotes the engine only where it speaks of the request. Other texts may hold paths or addresses.
func asFault(e *wire.Error, retryAfter time.Duration) error {
	var f *fault.Error
	switch {
	// llama-server reports a cache that other requests have filled as an error of its own.
	case e.Code == http.StatusTooManyRequests, strings.Contains(e.Message, wire.CacheFull):
		f = fault.New(fault.Overloaded, "The model is busy with other requests.").WithHint("Try again shortly.").Retry(retryAfter)
	case e.Type == wire.ErrorTooLarge, strings.Contains(e.Message, "too large to process"):
		f = fault.New(fault.LimitExceeded, "%s", sentence(e.Message)).WithHint("Send less text, or ask for a shorter reply.")
	case e.Code == http.StatusRequestEntityTooLarge:
		f = fault.New(fault.LimitExceeded, "The request is too large for the model's engine.").WithHint("Send less text.")
	case e.Type == wire.ErrorInvalid:
		f = fault.New(fault.InvalidInput, "%s", sentence(e.Message))
	case e.Code == http.StatusUnauthorized:
		f = fault.New(fault.EngineFailed, "The model's engine refused the server's key.").Retry(0)
	case e.Code == http.StatusServiceUnavailable:
		f = fault.New(fault.EngineFailed, "The model's engine is loading, stopping or stuck.").Retry(0)
	default:
		f = fault.New(fault.EngineFailed, "The model's engine failed with status %d.", e.Code).Retry(0)
	}
	return f.WithCause(e)
}

func sentence(text string) string {
	if text == "" {
		return "The model's engine refused the request."
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}
