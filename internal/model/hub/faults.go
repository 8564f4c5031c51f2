package hub

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
)

// errUnexplained is the cause of a refusal that came with no X-Error-Code, as a mirror's do. Another
// route may then succeed, or tell what is really missing.
var errUnexplained = errors.New("the Hub gave no reason")

var rateLimitReset = regexp.MustCompile(`;\s*t=(\d+)`)

// refusal explains an answer that is no success. file is empty for the metadata route.
func (r *remote) refusal(a *answer, file string) *fault.Error {
	code := a.header.Get("X-Error-Code")
	switch {
	case a.foreign && file != "" && a.status != http.StatusTooManyRequests:
		// A signed address may have expired. The next attempt gets a new one.
		return fault.New(fault.HubUnavailable, "The Hub's file server answered with status %d.", a.status).Retry(askedWait(a.header))
	case code == "GatedRepo":
		return r.gated()
	case code == "RevisionNotFound":
		return r.noRevision()
	case code == "EntryNotFound":
		return r.noFile(file)
	case a.status == http.StatusUnauthorized && r.token != "" &&
		(code == "" || strings.Contains(a.header.Get("X-Error-Message"), "Invalid credentials")):
		return badToken()
	case code == "RepoNotFound" || a.status == http.StatusUnauthorized:
		return r.noRepo()
	}
	return r.bareRefusal(a, file)
}

func (r *remote) bareRefusal(a *answer, file string) *fault.Error {
	switch {
	case a.status == http.StatusTooManyRequests:
		return fault.New(fault.RateLimited, "The Hub is limiting the rate of requests.").
			WithHint("Try again later; requests with a Hub token have a higher limit.").Retry(askedWait(a.header))
	case a.status == http.StatusRequestTimeout || a.status >= 500:
		return fault.New(fault.HubUnavailable, "The Hub answered with status %d.", a.status).
			WithHint("Try again later.").Retry(askedWait(a.header))
	case a.status == http.StatusNotFound && file != "":
		return r.noFile(file).WithCause(errUnexplained)
	case a.status == http.StatusNotFound:
		return r.noRepo().WithCause(errUnexplained)
	}
	return fault.New(fault.Forbidden, "The Hub, or the mirror that this server uses, refuses to serve %s (status %d).", r.ref.Repo, a.status).
		WithHint("Check the name and the token's permissions, or ask the operator to put the model in the server's models folder.").
		At(FieldRepo).WithCause(errUnexplained)
}

func (r *remote) noRepo() *fault.Error {
	hint := "Check the spelling; for a private repo, give a Hub token that may read it."
	if r.token != "" {
		hint = "Check the spelling, and that the Hub token may read the repo."
	}
	return fault.New(fault.RepoNotFound, "The repo %s does not exist, or is private.", r.ref.Repo).WithHint("%s", hint).At(FieldRepo)
}

func (r *remote) gated() *fault.Error {
	hint := "Accept its terms on its Hub page, then give a token of that account."
	if r.token != "" {
		hint = "Accept its terms on its Hub page with the token's account, and let the token read gated repos."
	}
	return fault.New(fault.RepoGated, "The repo %s is gated.", r.ref.Repo).WithHint("%s", hint).At(FieldRepo)
}

func (r *remote) noRevision() *fault.Error {
	return fault.New(fault.RevisionNotFound, "The repo %s has no revision %q.", r.ref.Repo, r.revision()).
		WithHint("Give one of its branches, tags or commits, or none for the main branch.").At(FieldRevision)
}

func (r *remote) noFile(name string) *fault.Error {
	return fault.New(fault.FileNotFound, "The repo %s has no %s.", r.ref.Repo, r.path(name))
}

func badToken() *fault.Error {
	return fault.New(fault.InvalidInput, "The Hub token is not valid.").
		WithHint("Make a read token in the settings of your Hub account; a public repo needs none.").At(FieldToken)
}

func badName(name string) *fault.Error {
	return fault.New(fault.InvalidModel, "The file name %.80q leaves the model's folder.", name)
}

func corrupt(name string) *fault.Error {
	return fault.New(fault.DownloadCorrupt, "The download of %s does not match the size or hash that the Hub states.", name).
		WithHint("Try again; if it persists, a mirror or proxy holds a damaged copy.").Retry(0)
}

func unreachable(cause error, stalled bool) *fault.Error {
	message := "The Hub cannot be reached, or dropped the connection."
	if stalled {
		message, cause = "The Hub did not answer in time.", errStalled
	}
	return fault.New(fault.HubUnavailable, "%s", message).
		WithHint("Try again later; the operator can check the network, HF_ENDPOINT and the proxy settings.").WithCause(cause).Retry(0)
}

// askedWait returns how long the Hub wants to be left alone, or zero.
func askedWait(header http.Header) time.Duration {
	if wait := retry.After(header); wait > 0 {
		return wait
	}
	// Every answer tells when the window ends, which matters only once nothing is left of it.
	limit := header.Get("RateLimit")
	if match := rateLimitReset.FindStringSubmatch(limit); match != nil && strings.Contains(limit, "r=0") {
		d, _ := parseSeconds(match[1])
		return d
	}
	return 0
}
