package client

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Refusal is all that a server found wrong with a request.
type Refusal []UserError

func (r Refusal) Error() string {
	lines := make([]string, len(r))
	for i, e := range r {
		lines[i] = e.Message
		if e.Field != nil {
			lines[i] = *e.Field + ": " + e.Message
		}
	}
	return strings.Join(lines, "\n")
}

// Refused reports whether err is a refusal with one of the codes.
func Refused(err error, codes ...ErrorCode) bool {
	refusal, _ := errors.AsType[Refusal](err)
	return slices.ContainsFunc(refusal, func(e UserError) bool { return slices.Contains(codes, e.Code) })
}

// UnreachableError means that no answer came, or that it broke off.
type UnreachableError struct {
	URL   string
	Cause error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("the server at %s cannot be reached: %v", e.URL, e.Cause)
}

func (c *Client) unreachable(ctx context.Context, cause error) error {
	if errors.Is(context.Cause(ctx), errSilent) {
		cause = errSilent
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapper.Err
	}
	return &UnreachableError{URL: c.URL, Cause: cause}
}

// passing reports whether the same request may succeed later.
func passing(err error) bool {
	_, away := errors.AsType[*UnreachableError](err)
	return away || Refused(err, ErrorCodeUnavailable, ErrorCodeOverloaded, ErrorCodeRateLimited, ErrorCodeCanceled)
}
