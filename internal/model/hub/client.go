// Package hub finds a checkpoint in the models folder or on the Hugging Face Hub, pins it to one
// version and streams its files. It needs only two routes of the Hub, so that mirrors work too.
package hub

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// Client resolves refs. It is safe for concurrent use.
type Client struct {
	cfg       Config
	endpoint  *url.URL
	transport *http.Transport
	models    *modelsDir // nil without a models folder
}

// Checkpoint is a pinned version of a model that the caller has proven access to.
type Checkpoint struct {
	// Ref has the repo as the Hub spells it and, as its revision, the commit or the hash of a local
	// folder. Resolving it again gives the same files or a fault.
	Ref
	Private bool
	Gated   bool
	// Local is set for a folder under the models folder.
	Local  bool
	Source model.Source
}

// New checks the configuration and makes no request.
func New(cfg Config) (*Client, error) {
	cfg = cfg.withDefaults()
	endpoint, err := parseEndpoint(cfg.Endpoint)
	if err != nil {
		return nil, err
	}
	c := &Client{cfg: cfg, endpoint: endpoint, transport: newTransport()}
	if cfg.ModelsDir != "" {
		if c.models, err = openModelsDir(cfg.ModelsDir); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Resolve cleans the ref and looks for it in the models folder, then on the Hub. There it proves
// access by fetching a file with exactly this token, which may be empty.
//
// A Hub that cannot be reached is a passing fault.HubUnavailable, and one that refuses without a
// reason, as mirrors do, a lasting fault.Forbidden.
func (c *Client) Resolve(ctx context.Context, ref Ref, token string) (*Checkpoint, error) {
	ref, err := ref.Clean()
	if err != nil {
		return nil, err
	}
	if IsUpload(ref.Repo) {
		return c.resolveUpload(ctx, ref)
	}
	// What is pinned to a commit stays on the Hub even if a folder of that name appears later.
	if c.models != nil && c.models.has(ref) && !commitPattern.MatchString(ref.Revision) {
		return c.models.resolve(ctx, ref)
	}
	if ref.InModelsFolder() {
		return nil, fault.New(fault.RepoNotFound, "The folder %s is no longer in the server's models folder.", ref.Repo).
			WithHint("Put it back, or submit the repo without a revision.").At(FieldRepo)
	}
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, badToken()
	}
	return (&remote{client: c, ref: ref, token: token}).resolve(ctx)
}
