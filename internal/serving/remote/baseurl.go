package remote

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// versioned also admits the hosts whose route lies under /v4 or /v1beta/openai.
var versioned = regexp.MustCompile(`/v\d+[a-z0-9]*(/openai)?$`)

// URLWording holds what the faults of ParseURL call the address, and their hints on its form and on a password in it.
type URLWording struct{ Name, Form, Credentials string }

func (w URLWording) fault(problem, hint string) *fault.Error {
	return fault.New(fault.InvalidInput, "The %s %s.", w.Name, problem).WithHint("%s", hint)
}

// ParseURL checks the form of an address that the server is to call, and makes no request. Its fault does not repeat the URL.
func ParseURL(raw string, w URLWording) (*url.URL, *fault.Error) {
	u, err := url.Parse(raw)
	switch lower := strings.ToLower(raw); {
	case raw == "":
		return nil, w.fault("is empty", w.Form)
	case !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://"):
		return nil, w.fault("does not begin with http:// or https://", w.Form)
	case err != nil || u.Hostname() == "":
		return nil, w.fault("has no valid host and port", w.Form)
	case u.User != nil:
		return nil, w.fault("holds a user name or password", w.Credentials)
	}
	return u, nil
}

// parseBaseURL is ParseURL for the address under which an OpenAI-compatible server has its routes.
func parseBaseURL(raw string) (*url.URL, *fault.Error) {
	w := URLWording{Name: "base URL", Form: "Write it as https://HOST/v1 or http://HOST:PORT/v1.", Credentials: "Take it out, and give the key separately."}
	raw = strings.TrimRight(strings.TrimSpace(raw), "/")
	u, f := ParseURL(raw, w)
	switch {
	case f != nil:
		return nil, f
	case strings.ContainsAny(raw, "?#"):
		return nil, w.fault("has a query or a fragment", "End it at /v1, and give any key separately.")
	case strings.HasSuffix(u.Path, "/completions") || strings.HasSuffix(u.Path, "/models"):
		return nil, w.fault("names a route", "End it at /v1: /chat/completions is added for you.")
	case !versioned.MatchString(u.Path):
		return nil, w.fault("does not end in /v1", w.Form)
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
