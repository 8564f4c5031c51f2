package remote

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const maxCauseRunes = 500

// IsBlank reports whether the server did answer, but with nothing to show: an empty or a filtered reply.
func IsBlank(err error) bool {
	return fault.Is(err, fault.EmptyReply) || fault.Is(err, fault.FilteredReply)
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
	case errors.Is(err, bufio.ErrTooLong):
		return fault.New(fault.EngineFailed, "An event of the %s's stream is longer than %d MiB.", name, maxEventBytes>>20)
	case errors.Is(err, errFiltered):
		return fault.New(fault.FilteredReply, "The %s's content filter stopped the reply.", name)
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
	if refused, ok := errors.AsType[*refusal](err); ok && refused.ofKey() {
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
