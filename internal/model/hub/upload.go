package hub

import (
	"context"
	"regexp"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// UploadPrefix begins the repo of a folder that a developer has sent to the server: "upload:UID/NAME".
// No repo of the Hub has a colon, so neither can pass for the other.
const UploadPrefix = "upload:"

var uploadPattern = regexp.MustCompile(`^` + UploadPrefix + `[\w.@-]{1,64}/\w[\w.-]{0,95}$`)

// Uploads resolves the refs of uploaded folders, for whoever the context says is reading.
type Uploads interface {
	Resolve(ctx context.Context, ref Ref) (*Checkpoint, error)
}

// IsUpload reports whether a repo is an uploaded folder.
func IsUpload(repo string) bool { return uploadPattern.MatchString(repo) }

func (c *Client) resolveUpload(ctx context.Context, ref Ref) (*Checkpoint, error) {
	if c.cfg.Uploads == nil {
		return nil, fault.New(fault.RepoNotFound, "%s is an upload, which only its server can read.", ref.Repo).
			WithHint("Name the folder itself.").At(FieldRepo)
	}
	return c.cfg.Uploads.Resolve(ctx, ref)
}
