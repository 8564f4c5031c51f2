package fleet

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// baseGrace is how long the cache keeps a base that no artifact has: the next checkpoint of a training run often
// comes after the last has been torn down.
const baseGrace = 24 * time.Hour

const giveBaseHint = "Give the model that it was trained on as baseRepo (--base)."

// BaseChoice says what an adapter is merged into. The zero value leaves that to the adapter.
type BaseChoice struct {
	// Ref has no repo if the adapter's own is meant, and may then still have a revision.
	hub.Ref
	// whole is set for a checkpoint that has been pinned as a whole model, beside which an adapter does not count.
	whole bool
}

// PinnedBase returns the choice that gives the same weights again, from the Base of an earlier Checkpoint.
func PinnedBase(base *hub.Ref) BaseChoice {
	if base == nil {
		return BaseChoice{whole: true}
	}
	return BaseChoice{Ref: *base}
}

// baseOf returns the base that an artifact of this Info is built from, or nil.
func baseOf(info model.Info) *hub.Ref {
	if info.Base == nil {
		return nil
	}
	return &hub.Ref{Repo: info.Base.Repo, Revision: info.Base.Revision, Subfolder: info.Base.Subfolder}
}

func storedBase(ref hub.Ref) model.Base {
	return model.Base{Repo: ref.Repo, Revision: ref.Revision, Subfolder: ref.Subfolder}
}

// inspectAdapter returns nil for a source that holds no adapter.
func (s *Service) inspectAdapter(ctx context.Context, source *hub.Checkpoint, choice BaseChoice, token string) (*Checkpoint, error) {
	if choice.whole {
		return nil, nil
	}
	adapter, err := convert.ReadAdapter(ctx, source.Source, s.config.Limits)
	if err != nil {
		return nil, fmt.Errorf("read the adapter of %s: %w", source.Repo, err)
	}
	if adapter == nil {
		return nil, nil
	}
	if choice.Repo != "" {
		return s.merge(ctx, source, adapter, choice.Ref, token)
	}
	named, err := namedBase(adapter, choice.Revision)
	if err != nil {
		return nil, err
	}
	return s.merge(ctx, source, adapter, named, token)
}

// inspectBeside returns the whole weights beside an adapter that cannot be merged, or else the adapter's fault. It does not
// merge the adapter into them unasked, since they are as often the result of that.
func (s *Service) inspectBeside(ctx context.Context, source *hub.Checkpoint, adapterErr error) (*Checkpoint, error) {
	f := fault.As(adapterErr)
	if f == nil || f.Passing {
		return nil, adapterErr
	}
	plan, err := convert.Inspect(ctx, source.Source, s.config.Limits)
	if err != nil {
		return nil, adapterErr
	}
	warning := fmt.Sprintf("%s If the weights beside the adapter are its base, give %s as baseRepo (--base).", f.Message, source.Repo)
	return &Checkpoint{Checkpoint: source, Plan: plan, baseWarnings: []string{warning}}, nil
}

func namedBase(adapter *convert.Adapter, revision string) (hub.Ref, error) {
	if err := adapter.CheckBaseName(); err != nil {
		return hub.Ref{}, err
	}
	name, namedRevision := adapter.Base()
	if name == "" {
		return hub.Ref{}, fault.New(fault.InvalidInput, "The adapter does not say what its base is.").WithHint(giveBaseHint).At(convert.FieldBase)
	}
	if _, err := (hub.Ref{Repo: name}).Clean(); err != nil {
		return hub.Ref{}, fault.New(fault.InvalidInput, "The adapter names %.200q as its base, which is no repo.", name).WithHint(giveBaseHint).At(convert.FieldBase)
	}
	return hub.Ref{Repo: name, Revision: cmp.Or(revision, namedRevision)}, nil
}

// merge proves access to the base with the token that opened the adapter, whatever the cache holds.
func (s *Service) merge(ctx context.Context, source *hub.Checkpoint, adapter *convert.Adapter, ref hub.Ref, token string) (*Checkpoint, error) {
	base, err := s.config.Hub.Resolve(ctx, ref, token)
	if err != nil {
		return nil, fmt.Errorf("resolve the base of %s: %w", source.Repo, convert.BlameBase(err))
	}
	plan, err := adapter.Inspect(ctx, s.cached(base))
	if err != nil {
		return nil, fmt.Errorf("inspect %s on %s: %w", source.Repo, base.Repo, err)
	}
	var warnings []string
	if named, err := namedBase(adapter, ""); err == nil && ref.Repo != named.Repo && !strings.EqualFold(base.Repo, named.Repo) {
		warnings = append(warnings, fmt.Sprintf("The adapter names %.200s as its base, but is merged into %s.", named.Repo, base.Repo))
	}
	// The result gives away as much of the base as of the adapter.
	merged := *source
	merged.Private, merged.Gated = source.Private || base.Private, source.Gated || base.Gated
	return &Checkpoint{Checkpoint: &merged, Plan: plan, baseWarnings: warnings, Base: &base.Ref}, nil
}

// Warnings lists the oddities of the checkpoint, and of its base if it is an adapter.
func (c *Checkpoint) Warnings() []string { return append(c.Plan.Warnings(), c.baseWarnings...) }

func (s *Service) cached(base *hub.Checkpoint) model.Source {
	if s.config.Bases == nil || base.Local || strings.HasPrefix(base.Repo, hub.UploadPrefix) {
		return base.Source
	}
	return s.config.Bases.Source(storedBase(base.Ref), base.Source)
}

// pruneBases removes from this process's cache the bases that are no longer needed.
func (s *Service) pruneBases(ctx context.Context) error {
	if s.config.Bases == nil || s.config.Bases.Empty() {
		return nil
	}
	held, err := s.db.Read.Artifact.Query().Where(artifact.KeyNotNil()).Select(artifact.FieldInfo).All(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("find the bases of artifacts: %w", err)
	}
	var inUse []model.Base
	for _, a := range held {
		if a.Info.Base != nil {
			inUse = append(inUse, *a.Info.Base)
		}
	}
	return s.config.Bases.Prune(time.Now().Add(-baseGrace), inUse)
}
