package remote

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
)

const (
	maxRefusalBytes = 8 << 10
	// statusOverloaded is Anthropic's.
	statusOverloaded = 529
)

// Providers give one status to very different faults, and tell them apart only in words.
var (
	namesTokenLimit = regexp.MustCompile(`(?i)max_?(completion_?|output_?)?tokens`)
	saysTooLong     = regexp.MustCompile(`(?i)context.(length|size|window)|too (long|large)|token count.* exceeds`)
	saysAtLimit     = regexp.MustCompile(`output limit was reached`)
	saysFiltered    = regexp.MustCompile(`(?i)content_filter|content.(management )?policy|moderation|flagged`)
	saysNoCredit    = regexp.MustCompile(`(?i)insufficient_quota|credit balance`)
	saysBadKey      = regexp.MustCompile(`(?i)api.key`)
	saysNoModel     = regexp.MustCompile(`(?i)not a valid model|invalid model|unexpected model name|model_not_found`)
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
	return &refusal{status: resp.StatusCode, body: string(body), retryAfter: retry.After(resp.Header)}
}

func (r *refusal) ofRequest() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity
}

func (r *refusal) tooLong() bool {
	return r.status == http.StatusRequestEntityTooLarge || (r.ofRequest() && saysTooLong.MatchString(r.body))
}

func (r *refusal) ofKey() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden || (r.ofRequest() && saysBadKey.MatchString(r.body))
}

// fault tells whose doing the refusal is: the caller's (InvalidInput, LimitExceeded, FilteredReply), the
// load's (RateLimited, Overloaded), or the server's. It avoids Unauthenticated and NotFound, which
// would blame our own caller for the server's key or model.
func (r *refusal) fault(name string) *fault.Error {
	says := func(code fault.Code, what string) *fault.Error {
		return fault.New(code, "The %s %s (HTTP %d).", name, what, r.status)
	}
	switch status := r.status; {
	case status == http.StatusOK:
		return fault.New(fault.Unavailable, "The %s failed while it answered.", name).Retry(0)
	case status == http.StatusPaymentRequired || saysNoCredit.MatchString(r.body):
		return says(fault.EngineFailed, "has no credit left").WithHint("Check the billing of its key's account.")
	case status == http.StatusTooManyRequests:
		return says(fault.RateLimited, "has reached a rate limit or a quota").Retry(r.retryAfter)
	case status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout:
		return says(fault.Timeout, "ran out of time").Retry(r.retryAfter)
	case status == http.StatusServiceUnavailable || status == statusOverloaded:
		return says(fault.Overloaded, "is busy or still loading").Retry(r.retryAfter)
	case status >= http.StatusInternalServerError:
		return says(fault.Unavailable, "failed").Retry(r.retryAfter)
	case (r.ofRequest() || status == http.StatusForbidden) && saysFiltered.MatchString(r.body):
		return says(fault.FilteredReply, "blocked the conversation with its content filter")
	case r.tooLong():
		return says(fault.LimitExceeded, "found the request too long").WithHint("Send less text, or lower maxInputTokens or maxOutputTokens.")
	case r.ofKey():
		return says(fault.EngineFailed, "refused access").WithHint("Check its key, and that the key may use this model.")
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || saysNoModel.MatchString(r.body):
		return says(fault.EngineFailed, "has no such model or route").WithHint("Check the model's name and the base URL.")
	case status < http.StatusBadRequest:
		return says(fault.EngineFailed, "answered with a redirect or without a reply").
			WithHint("Give the base URL at which it answers itself; this may be the https one.")
	case r.ofRequest() && namesTokenLimit.MatchString(r.body):
		return says(fault.InvalidInput, "refused the token limit").WithHint("Check maxOutputTokens.")
	case r.ofRequest():
		return says(fault.InvalidInput, "refused the request").WithHint("Check the conversation, the model's name and the settings.")
	}
	return says(fault.EngineFailed, "refused the request").WithHint("Check the model's name and the base URL.")
}
