package remote

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// versioned also admits the hosts whose route lies under /v4 or /v1beta/openai.
var versioned = regexp.MustCompile(`/v\d+[a-z0-9]*(/openai)?$`)

// parseBaseURL checks the form of a base URL, and makes no request. Its fault does not repeat the URL.
func parseBaseURL(raw string) (*url.URL, *fault.Error) {
	bad := func(problem, hint string) (*url.URL, *fault.Error) {
		return nil, fault.New(fault.InvalidInput, "The base URL %s.", problem).WithHint("%s", hint)
	}
	const form = "Write it as https://HOST/v1 or http://HOST:PORT/v1."
	raw = strings.TrimRight(strings.TrimSpace(raw), "/")
	u, err := url.Parse(raw)
	switch lower := strings.ToLower(raw); {
	case raw == "":
		return bad("is empty", form)
	case !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://"):
		return bad("does not begin with http:// or https://", form)
	case err != nil || u.Hostname() == "":
		return bad("has no valid host and port", form)
	case u.User != nil:
		return bad("holds a user name or password", "Take it out, and give the key separately.")
	case strings.ContainsAny(raw, "?#"):
		return bad("has a query or a fragment", "End it at /v1, and give any key separately.")
	case strings.HasSuffix(u.Path, "/completions") || strings.HasSuffix(u.Path, "/models"):
		return bad("names a route", "End it at /v1: /chat/completions is added for you.")
	case !versioned.MatchString(u.Path):
		return bad("does not end in /v1", form)
	}
	return u, nil
}

// OtherOrigin reports whether two valid base URLs differ in scheme, host or port.
func OtherOrigin(a, b string) bool {
	first, firstFault := parseBaseURL(a)
	second, secondFault := parseBaseURL(b)
	return firstFault == nil && secondFault == nil && !sameOrigin(first, second)
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }
