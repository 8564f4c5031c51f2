package jobs

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// The three stages of a build are one stream from the Hub to the store, and have one durable result.
var build = step{
	stages: []record.StageName{record.StageDownload, record.StageQuantize, record.StageUpload},
	prepare: func(ctx context.Context, j *job) (string, error) {
		if j.sub.Kind == entsub.KindENDPOINT {
			return skipForEndpoint(ctx, j)
		}
		takeHolds := j.finishChecks
		if j.run.Kind == pipelinerun.KindBUILD {
			takeHolds = j.holdForVendor
		}
		if err := takeHolds(ctx); err != nil {
			return "", err
		}
		return j.claimUnbuilt(ctx, j.holdsToBuild())
	},
	do: func(ctx context.Context, j *job) (result, error) { return j.build(ctx, j.holdsToBuild()) },
}

func (j *job) holdsToBuild() predicate.Hold {
	if j.run.Kind == pipelinerun.KindBUILD {
		return j.Submissions.VendorHold(j.sub, submission.Vendor(j.run.Argument))
	}
	return fleet.Serving()
}

func (j *job) holdForVendor(ctx context.Context) error {
	save, err := j.Submissions.HoldForVendor(ctx, j.sub, submission.Vendor(j.run.Argument))
	if err != nil {
		return err
	}
	return j.write(ctx, save)
}

func (j *job) finishChecks(ctx context.Context) error {
	if j.sub.Checked {
		return nil
	}
	j.say(ctx, "Checking access to the repo and its files.")
	save, err := j.Submissions.FinishChecks(ctx, j.sub)
	if err != nil {
		return err
	}
	if err := j.write(ctx, save); err != nil {
		return err
	}
	return j.reload(ctx)
}

// claimUnbuilt makes this run the builder of what is missing, or gives the reason to skip the build.
func (j *job) claimUnbuilt(ctx context.Context, which predicate.Hold) (skip string, err error) {
	var missing []*ent.Artifact
	var claimed bool
	err = j.write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		missing, claimed, err = fleet.ClaimUnbuilt(ctx, tx, j.run, which)
		return err
	})
	switch {
	case err != nil:
		return "", err
	case !claimed:
		return "", wait("Waiting for another run, which is building the same weights.")
	case len(missing) == 0:
		return "The artifact exists.", nil
	}
	if err := j.Fleet.Room(ctx, missing); err != nil {
		return "", blamed{err, record.StageUpload}
	}
	return "", nil
}

// buildTotals counts over all the artifacts of one build.
type buildTotals struct{ source, tensors, stored int64 }

func (j *job) build(ctx context.Context, which predicate.Hold) (result, error) {
	holds, err := j.Fleet.Unbuilt(ctx, j.sub.ID, which)
	if err != nil {
		return result{}, err
	}

	var total, done buildTotals
	sources := make([]*fleet.Checkpoint, len(holds))
	for i, h := range holds {
		sources[i], err = j.Submissions.Source(ctx, h)
		if err != nil {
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
		if base := a.Info.Base; base != nil {
			j.say(ctx, "It is an adapter, which is merged into %s at %.12s.", base.Repo, base.Revision)
		}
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
