package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const (
	maxRefusalBytes = 8 << 10
	maxCauseRunes   = 500
	maxRetryAfter   = time.Hour
)

var (
	stopField   = regexp.MustCompile(`\bstop(_sequences)?\b`)
	knownFields = regexp.MustCompile(`\b(temperature|top_p|presence_penalty|frequency_penalty|max_tokens|max_completion_tokens|seed|stream)\b`)
)

// refusal is an answer that reports a failure. Its body may repeat the key or name hosts, so users
// never see it.
type refusal struct {
	status     int
	body       string
	retryAfter time.Duration
}

func (r *refusal) Error() string { return fmt.Sprintf("status %d: %s", r.status, r.body) }

func readRefusal(resp *http.Response) *refusal {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalBytes)) // The status says enough without it.
	return &refusal{status: resp.StatusCode, body: string(body), retryAfter: retryAfter(resp.Header.Get("Retry-After"))}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}

// quirk returns one that is not yet known and would explain the refusal of req, or zero.
func (r *refusal) quirk(req Request, known quirk) quirk {
	switch {
	case r.status != http.StatusBadRequest && r.status != http.StatusUnprocessableEntity:
		return 0
	case known&wantsCompletionTokens == 0 && req.MaxTokens > 0 && strings.Contains(r.body, "max_completion_tokens") &&
		// vLLM names both fields when the number is merely too large.
		!strings.Contains(r.body, "too large"):
		return wantsCompletionTokens
	case known&refusesStop == 0 && len(req.Stop) > 0 && stopField.MatchString(r.body):
		return refusesStop
	case known&refusesTemperature == 0 && req.AnyTemperature && strings.Contains(r.body, "temperature"):
		return refusesTemperature
	}
	return 0
}

func (r *refusal) fault(name string) *fault.Error {
	says := func(code fault.Code, what string) *fault.Error {
		return fault.New(code, "The %s %s (HTTP %d).", name, what, r.status)
	}
	switch status := r.status; {
	case status == http.StatusOK:
		return fault.New(fault.Unavailable, "The %s failed while it answered.", name).Retry(0)
	case status == http.StatusTooManyRequests:
		return says(fault.RateLimited, "has reached a rate limit or a quota").Retry(r.retryAfter)
	case status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout:
		return says(fault.Timeout, "ran out of time").Retry(r.retryAfter)
	case status == http.StatusServiceUnavailable:
		return says(fault.Overloaded, "is busy or still loading").Retry(r.retryAfter)
	case status >= http.StatusInternalServerError:
		return says(fault.Unavailable, "failed").Retry(r.retryAfter)
	// The codes below avoid Unauthenticated and NotFound, which would blame our own caller.
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return says(fault.EngineFailed, "refused access").WithHint("Check its key, and that the key may use this model.")
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return says(fault.EngineFailed, "has no such model or route").WithHint("Check the model's name and the base URL.")
	case status < http.StatusBadRequest:
		return says(fault.EngineFailed, "answered with a redirect or without a reply").
			WithHint("Give the base URL at which it answers itself; this may be the https one.")
	}
	refused := says(fault.EngineFailed, "refused the request")
	if field := knownFields.FindString(r.body); field != "" {
		return refused.WithHint("Its answer names %s: check that setting.", field)
	}
	return refused.WithHint("Check the model's name, and that the conversation fits its context.")
}

// explain turns the error of an attempt into a fault.
func (c *Client) explain(err error, timedOut bool) *fault.Error {
	if f := fault.As(err); f != nil {
		return f
	}
	return c.classify(err, timedOut).WithCause(c.scrub(err))
}

func (c *Client) classify(err error, timedOut bool) *fault.Error {
	name := c.config.Name
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.fault(name)
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case timedOut:
		return fault.New(fault.Timeout, "The %s did not answer within %s.", name, c.config.Timeout).Retry(0)
	case tooLarge:
		return fault.New(fault.EngineFailed, "The %s's answer is longer than %d MiB.", name, maxBodyBytes>>20)
	case untrusted:
		return fault.New(fault.EngineFailed, "The %s's certificate is not trusted.", name).
			WithHint("Check the host's name, or add its authority to the system's certificates.")
	case errors.Is(err, http.ErrSchemeMismatch):
		return fault.New(fault.EngineFailed, "The %s does not speak TLS.", name).WithHint("Begin its base URL with http, not https.")
	case errors.Is(err, errNoCompletion):
		return fault.New(fault.EngineFailed, "The %s's answer is no chat completion.", name).
			WithHint("Check that the base URL belongs to an OpenAI-compatible server.")
	}
	return fault.New(fault.Unavailable, "The %s could not be reached, or broke off its answer.", name).
		WithHint("Check that it is running.").Retry(0)
}

// scrub keeps what an error says for the operator's log, less the address and the key.
func (c *Client) scrub(err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok && (refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden) {
		// These answers quote a part of the key, which no search for the whole would find.
		return fmt.Errorf("status %d", refused.status)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if wrapper, ok := errors.AsType[*net.OpError](err); ok {
		err = wrapper.Err
	}
	text := err.Error()
	for _, secret := range []string{c.config.Key, c.route.Host, c.route.Hostname()} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return fmt.Errorf("%.*s", maxCauseRunes, text)
}
