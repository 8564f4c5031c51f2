package submission

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A receipt recognizes a request that has been made before. Without a key it recognizes nothing.
type receipt struct{ key, hash string }

// newReceipt takes the request without its secrets.
func newReceipt(key *string, request ...any) receipt {
	encoded, _ := json.Marshal(request) // Only a NaN fails, and the checks refuse that.
	return receipt{key: text(key), hash: fmt.Sprintf("%x", sha256.Sum256(encoded))}
}

// firstRun returns the run that the same request started before, or nil.
func (r receipt) firstRun(ctx context.Context, client *ent.Client) (*ent.PipelineRun, error) {
	if r.key == "" {
		return nil, nil
	}
	if err := checkName("idempotencyKey", r.key); err != nil {
		return nil, err
	}
	sub, err := client.Submission.Query().Where(entsub.DeveloperID(viewer.From(ctx).DeveloperID), entsub.IdempotencyKey(r.key)).Only(ctx)
	if err != nil {
		return nil, ent.MaskNotFound(err)
	}
	if sub.IdempotencyHash != r.hash {
		return nil, fault.New(fault.Conflict, "This idempotencyKey made %s, from another input.", sub.Slug).
			WithHint("Use a new key for a new submission.").At("idempotencyKey")
	}
	return sub.QueryRuns().Order(pipelinerun.ByID()).First(ctx)
}

func (r receipt) set(create *ent.SubmissionCreate) *ent.SubmissionCreate {
	if r.key == "" {
		return create
	}
	return create.SetIdempotencyKey(r.key).SetIdempotencyHash(r.hash)
}
