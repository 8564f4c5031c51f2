package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Hold makes the submission keep the checkpoint's artifact, which is created if there is none. It
// replaces the submission's earlier hold in that role, except that it may have several builds.
func Hold(ctx context.Context, tx *store.Tx, submissionID string, role hold.Role, c *Checkpoint, scheme quant.Scheme) (*ent.Artifact, error) {
	a, err := artifactOf(ctx, tx, c, scheme)
	if err != nil {
		return nil, err
	}
	return a, holdArtifact(ctx, tx, submissionID, role, a.ID)
}

func artifactOf(ctx context.Context, tx *store.Tx, c *Checkpoint, scheme quant.Scheme) (*ent.Artifact, error) {
	source := fmt.Appendf(nil, "%q %q %q %q %d", c.Repo, c.Revision, c.Subfolder, scheme, convert.Version)
	info := c.Info()
	if info.Pooling == model.PoolMean {
		source = fmt.Appendf(source, " layers %d", info.Layers)
	}
	var ggufFile *string
	if c.File != "" {
		source, ggufFile = fmt.Appendf(source, " gguf %q", c.File), &c.File
	}
	if c.Base != nil {
		source, info.Base = fmt.Appendf(source, " base %q %q %q", c.Base.Repo, c.Base.Revision, c.Base.Subfolder), new(storedBase(*c.Base))
	}
	key := fmt.Sprintf("%x", sha256.Sum256(source))
	a, err := tx.Artifact.Query().Where(artifact.Key(key)).Only(ctx)
	if ent.IsNotFound(err) {
		a, err = tx.Artifact.Create().SetKey(key).SetRepo(c.Repo).SetRevision(c.Revision).SetSubfolder(c.Subfolder).SetNillableGgufFile(ggufFile).
			SetQuantization(string(scheme)).SetConverterVersion(convert.Version).
			SetInfo(info).SetWeights(blob.Object{Size: c.OutputBytes(scheme)}).Save(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("find or create the artifact of %s: %w", c.Repo, err)
	}
	return a, nil
}

func holdArtifact(ctx context.Context, tx *store.Tx, submissionID string, role hold.Role, artifactID string) error {
	inRole := hold.And(hold.SubmissionID(submissionID), hold.RoleEQ(role))
	held, err := tx.Hold.Query().Where(inRole, hold.ArtifactID(artifactID)).Exist(ctx)
	if err != nil {
		return fmt.Errorf("read the %s hold: %w", role, err)
	}
	if held {
		return nil
	}
	err = tx.Hold.Create().SetSubmissionID(submissionID).SetSpeakerID(submissionID).SetRole(role).SetArtifactID(artifactID).Exec(ctx)
	if err != nil {
		return fmt.Errorf("take the %s hold: %w", role, err)
	}
	if role == hold.RoleBUILD {
		return nil
	}
	return release(ctx, tx, submissionID, hold.And(inRole, hold.ArtifactIDNEQ(artifactID)))
}

// Share gives a blend holds of its own on what a member answers with, so that the member's engine
// outlives the member.
func Share(ctx context.Context, tx *store.Tx, blendID, memberID string) error {
	holds, err := tx.Hold.Query().Where(hold.SubmissionID(memberID), hold.Or(Serving(), hold.RoleEQ(hold.RoleBUILD))).All(ctx)
	if err != nil {
		return fmt.Errorf("read the member's holds: %w", err)
	}
	err = tx.Hold.MapCreateBulk(holds, func(c *ent.HoldCreate, i int) {
		c.SetSubmissionID(blendID).SetSpeakerID(memberID).SetRole(holds[i].Role).SetArtifactID(holds[i].ArtifactID)
	}).Exec(ctx)
	if err != nil {
		return fmt.Errorf("share the member's holds: %w", err)
	}
	return nil
}

// Release gives up all of a submission's holds.
func Release(ctx context.Context, tx *store.Tx, submissionID string) error {
	return release(ctx, tx, submissionID, hold.SubmissionID(submissionID))
}

// release marks what nobody holds any more as being deleted. That frees its key, so a submit from
// now on builds a new generation that the deletion cannot touch.
func release(ctx context.Context, tx *store.Tx, submissionID string, which predicate.Hold) error {
	if _, err := tx.Hold.Delete().Where(which).Exec(ctx); err != nil {
		return fmt.Errorf("release holds: %w", err)
	}
	return markUnheld(ctx, tx, submissionID)
}

func markUnheld(ctx context.Context, tx *store.Tx, submissionID string) error {
	err := tx.Artifact.Update().Where(unheld()).SetStatus(artifact.StatusDELETING).ClearKey().SetReleasedBy(submissionID).Exec(ctx)
	if err != nil {
		return fmt.Errorf("mark unheld artifacts: %w", err)
	}
	return nil
}

// Serving matches the holds whose artifacts take part in a reply.
func Serving() predicate.Hold { return hold.RoleIn(hold.RoleMODEL, hold.RoleREWARD) }

// Held returns the artifacts behind some of a submission's holds.
func (s *Service) Held(ctx context.Context, submissionID string, which ...predicate.Hold) ([]*ent.Artifact, error) {
	held, err := s.db.Read.Artifact.Query().Where(artifact.HasHoldsWith(append(which, hold.SubmissionID(submissionID))...)).
		Order(artifact.ByID()).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("find held artifacts: %w", err)
	}
	return held, nil
}

// OnlyHold returns the submission's hold in a role that has one, with its artifact.
func (s *Service) OnlyHold(ctx context.Context, submissionID string, role hold.Role) (*ent.Hold, error) {
	h, err := s.db.Read.Hold.Query().Where(hold.SubmissionID(submissionID), hold.RoleEQ(role)).WithArtifact().Only(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("read the %s hold: %w", role, err)
	}
	return h, nil
}

// Unbuilt returns, in the order of building, one of the submission's holds for each artifact that is
// still to be built. Each has its artifact loaded.
func (s *Service) Unbuilt(ctx context.Context, submissionID string, which predicate.Hold) ([]*ent.Hold, error) {
	// A reward model goes first: it is small, and other runs may be waiting for it.
	holds, err := s.db.Read.Hold.Query().Where(hold.SubmissionID(submissionID), which, hold.HasArtifactWith(unbuilt())).
		WithArtifact().Order(ent.Desc(hold.FieldRole), hold.ByArtifactID()).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("find unbuilt artifacts: %w", err)
	}
	return slices.CompactFunc(holds, func(a, b *ent.Hold) bool { return a.ArtifactID == b.ArtifactID }), nil
}

// Shares reports whether Share has given the blend holds for that member.
func Shares(ctx context.Context, tx *store.Tx, blendID, memberID string) (bool, error) {
	return tx.Hold.Query().Where(hold.SubmissionID(blendID), hold.SpeakerID(memberID)).Exist(ctx)
}
