package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// The three build stages are one stream from the Hub to the store, and have one durable result.
var buildStages = []record.StageName{record.StageDownload, record.StageQuantize, record.StageUpload}

var buildModel = step{
	stages: buildStages,
	prepare: func(ctx context.Context, j *job) (string, error) {
		if j.sub.Kind == entsub.KindENDPOINT {
			return skipForEndpoint(ctx, j)
		}
		if err := j.finishChecks(ctx); err != nil {
			return "", err
		}
		return j.claimUnbuilt(ctx, fleet.Serving())
	},
	do: func(ctx context.Context, j *job) (result, error) { return j.build(ctx, fleet.Serving()) },
}

var buildForVendor = step{
	stages: buildStages,
	prepare: func(ctx context.Context, j *job) (string, error) {
		model, err := j.holds(hold.RoleEQ(hold.RoleMODEL)).Only(ctx)
		if err != nil {
			return "", err
		}
		c, err := j.Submissions.Source(ctx, model)
		if err != nil {
			return "", err
		}
		err = j.write(ctx, func(ctx context.Context, tx *store.Tx) error {
			_, err := fleet.Hold(ctx, tx, j.sub.ID, hold.RoleBUILD, c, j.Submissions.SchemeFor(j.sub, submission.Vendor(j.run.Argument)))
			return err
		})
		if err != nil {
			return "", err
		}
		return j.claimUnbuilt(ctx, j.vendorHold())
	},
	do: func(ctx context.Context, j *job) (result, error) { return j.build(ctx, j.vendorHold()) },
}

func (j *job) vendorHold() predicate.Hold {
	scheme := j.Submissions.SchemeFor(j.sub, submission.Vendor(j.run.Argument))
	return hold.And(hold.RoleEQ(hold.RoleBUILD), hold.HasArtifactWith(artifact.Quantization(string(scheme))))
}

func (j *job) finishChecks(ctx context.Context) error {
	if j.sub.Checked {
		return nil
	}
	j.say(ctx, "Checking access to the repo and its files.")
	save, err := j.Submissions.FinishChecks(ctx, j.sub)
	if err == nil {
		err = j.write(ctx, save)
	}
	if err != nil {
		return err
	}
	return j.reload(ctx)
}

func (j *job) holds(which ...predicate.Hold) *ent.HoldQuery {
	return j.DB.Read.Hold.Query().Where(hold.SubmissionID(j.sub.ID)).Where(which...).WithArtifact()
}

var unbuilt = hold.HasArtifactWith(artifact.StatusEQ(artifact.StatusPENDING))

// claimUnbuilt makes this run the builder of what is missing, or gives the reason to skip the build.
func (j *job) claimUnbuilt(ctx context.Context, which predicate.Hold) (skip string, err error) {
	var missing []*ent.Artifact
	err = j.write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if missing, err = tx.Artifact.Query().Where(artifact.HasHoldsWith(hold.SubmissionID(j.sub.ID), which, unbuilt)).All(ctx); err != nil {
			return err
		}
		return j.claim(ctx, tx, missing, "Waiting for another run, which is building the same weights.")
	})
	if err != nil {
		return "", err
	}
	if len(missing) == 0 {
		return "The artifact exists.", nil
	}
	if err := j.Fleet.Room(ctx, missing); err != nil {
		return "", blamed{err, record.StageUpload}
	}
	return "", nil
}

func (j *job) claim(ctx context.Context, tx *store.Tx, artifacts []*ent.Artifact, otherwise wait) error {
	claimed, err := fleet.Claim(ctx, tx, j.run.ID, artifacts)
	if err == nil && !claimed {
		return otherwise
	}
	return err
}

// buildTotals counts over all the artifacts of one build.
type buildTotals struct{ source, tensors, stored int64 }

func (j *job) build(ctx context.Context, which predicate.Hold) (result, error) {
	// A reward model goes first: it is small, and other runs may be waiting for it.
	holds, err := j.holds(which, unbuilt).Order(ent.Desc(hold.FieldRole)).All(ctx)
	if err != nil {
		return result{}, err
	}
	holds = slices.CompactFunc(holds, func(a, b *ent.Hold) bool { return a.ArtifactID == b.ArtifactID })

	var total, done buildTotals
	sources := make([]*fleet.Checkpoint, len(holds))
	for i, h := range holds {
		if sources[i], err = j.Submissions.Source(ctx, h); err != nil {
			return result{}, err
		}
		total.source += sources[i].SourceBytes()
		total.stored += h.Edges.Artifact.Weights.Size
	}

	var r result
	for i, h := range holds {
		if r.commit != nil {
			if err := j.write(ctx, r.commit); err != nil {
				return result{}, err
			}
		}
		a, before := h.Edges.Artifact, done
		j.say(ctx, "Building %s at %.12s as %s: %s in, %s out.", a.Repo, a.Revision, a.Quantization, size(sources[i].SourceBytes()), size(a.Weights.Size))
		built, err := j.Fleet.Build(ctx, a, sources[i], func(p fleet.BuildProgress) {
			done = buildTotals{before.source + p.SourceBytes, before.tensors + int64(p.Tensors), before.stored + p.StoredBytes}
			total.tensors = before.tensors + int64(p.TotalTensors)
			j.reportBuild(done, total)
		})
		if err != nil {
			return result{}, blamed{err, buildStageOf(err)}
		}
		done.stored = before.stored + built.Weights.Size
		j.reportBuild(done, total)
		r.commit = built.Commit
	}
	r.messages = []string{
		fmt.Sprintf("Read %s.", size(done.source)), fmt.Sprintf("Converted %d tensors.", done.tensors), fmt.Sprintf("Stored %s.", size(done.stored)),
	}
	return r, nil
}

func (j *job) reportBuild(done, total buildTotals) {
	j.lease.Progress(record.StageDownload, done.source, total.source, "bytes")
	j.lease.Progress(record.StageQuantize, done.tensors, total.tensors, "tensors")
	j.lease.Progress(record.StageUpload, done.stored, total.stored, "bytes")
}

func buildStageOf(err error) record.StageName {
	if f := fault.As(err); f != nil {
		switch f.Code {
		case fault.DiskFull, fault.StorageFailed:
			return record.StageUpload
		case fault.InvalidModel, fault.UnsupportedWeights, fault.UnsupportedArchitecture, fault.UnsupportedTokenizer:
		default:
			return record.StageDownload
		}
	}
	return record.StageQuantize
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
