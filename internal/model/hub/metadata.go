package hub

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
)

const maxMetadataBytes = 32 << 20

// metadata is the Hub's description of a revision. A mirror may leave out everything but the id.
type metadata struct {
	ID      string `json:"id"`
	Commit  string `json:"sha"`
	Private bool   `json:"private"`
	// Gated is false, "auto" or "manual".
	Gated    any       `json:"gated"`
	Siblings []sibling `json:"siblings"`
}

type sibling struct {
	Name   string `json:"rfilename"`
	Size   *int64 `json:"size"`
	BlobID string `json:"blobId"`
	LFS    *struct {
		SHA256 string `json:"sha256"`
	} `json:"lfs"`
}

func (m *metadata) isGated() bool { return m.Gated != nil && m.Gated != false && m.Gated != "" }

// expectation is what a file must turn out to be.
type expectation struct {
	size int64 // -1 when unknown
	// hash is a SHA-256 or the SHA-1 of a git blob in hex, or empty.
	hash string
}

func (s sibling) expectation() expectation {
	want := expectation{size: -1, hash: s.BlobID}
	if s.Size != nil {
		want.size = *s.Size
	}
	if s.LFS != nil {
		want.hash = s.LFS.SHA256 // The blob is only the pointer to such a file.
	}
	if !commitPattern.MatchString(want.hash) {
		want.hash = ""
	}
	return want
}

func (r *remote) metadata(ctx context.Context, revision string) (*metadata, error) {
	meta, err := retry.Do(ctx, r.client.retryPolicy(ctx), func() (*metadata, error) { return r.metadataOnce(ctx, revision) })
	return meta, deadlineAsFault(err)
}

func (r *remote) metadataOnce(ctx context.Context, revision string) (*metadata, error) {
	route := "/api/models/" + r.ref.Repo + "/revision/" + url.PathEscape(revision) + "?blobs=true"
	a, err := r.client.get(ctx, route, r.token, "", r.client.cfg.MetadataTimeout)
	if err != nil {
		return nil, err
	}
	defer a.close()
	if a.status != http.StatusOK {
		return nil, r.refusal(a, "")
	}
	body, err := io.ReadAll(io.LimitReader(a, maxMetadataBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxMetadataBytes {
		return nil, fault.New(fault.LimitExceeded, "The listing of %s is larger than %d MiB.", r.ref.Repo, maxMetadataBytes>>20).
			WithHint("Put the checkpoint in a repo of its own.").At(FieldRepo)
	}
	var meta metadata
	if err := json.Unmarshal(body, &meta); err != nil || !isRepoID(meta.ID) {
		return nil, fault.New(fault.HubUnavailable, "The Hub's answer does not describe a repo.").
			WithHint("The operator can check HF_ENDPOINT, and whether a proxy asks for a login.").WithCause(err).Retry(0)
	}
	return &meta, nil
}
