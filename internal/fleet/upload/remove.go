package upload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/predicate"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	entupload "github.com/tiltyard/tiltyard/ent/upload"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// renewalsPerExpiry spares the database a write for each part and each sweep. An upload may thus go that share of the expiry early.
const renewalsPerExpiry = 100

// ExpiresAt returns when an upload is deleted if nothing uses it before.
func (s *Service) ExpiresAt(u *ent.Upload) time.Time { return u.UsedAt.Add(s.config.Expiry) }

func (s *Service) renewBefore() time.Time {
	return time.Now().Add(-s.config.Expiry / renewalsPerExpiry)
}

func (s *Service) renew(ctx context.Context, u *ent.Upload) error {
	if u.UsedAt.After(s.renewBefore()) {
		return nil
	}
	err := s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.Upload.Update().Where(entupload.ID(u.ID)).SetUsedAt(time.Now().UTC()).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("renew %s: %w", u.ID, err)
	}
	return nil
}

// Delete removes one of the viewer's uploads, unless a submission is being deployed from it.
func (s *Service) Delete(ctx context.Context, id string) error {
	u, err := s.own(ctx, id)
	if err != nil {
		return err
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		needed, err := usedBy(ctx, tx.Client, entsub.StatusEQ(entsub.StatusPENDING))
		if err != nil {
			return err
		}
		if needed.has(u) {
			return fault.New(fault.InvalidState, "A submission is being deployed from %s.", u.Repo).WithHint("Wait for its run, or cancel that.").At("upload")
		}
		_, err = tx.Upload.Delete().Where(entupload.ID(u.ID)).Exec(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("delete %s: %w", u.ID, err)
	}
	return s.deleteParts(context.WithoutCancel(ctx), u.ID)
}

func (s *Service) deleteParts(ctx context.Context, id string) error {
	if err := s.config.Blobs.Delete(ctx, id); err != nil {
		return fmt.Errorf("delete the parts of %s: %w", id, err)
	}
	return nil
}

type version struct{ repo, revision string }

// versions is a set. One without a revision stands for all of its repo.
type versions map[version]bool

func (v versions) has(u *ent.Upload) bool {
	return v[version{u.Repo, u.Revision}] || v[version{repo: u.Repo}]
}

// usedBy returns the uploads from which some submissions' models, reward models or bases are built, or are about to be.
func usedBy(ctx context.Context, client *ent.Client, which ...predicate.Submission) (versions, error) {
	holding := entsub.And(append(which, entsub.HasHolds())...)
	artifacts, err := client.Artifact.Query().Where(artifact.RepoHasPrefix(hub.UploadPrefix), artifact.HasHoldsWith(hold.HasSubmissionWith(holding))).
		Select(artifact.FieldRepo, artifact.FieldRevision).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the artifacts of uploads: %w", err)
	}
	adapters, err := client.Submission.Query().Where(holding, entsub.Or(entsub.BaseNotNil(), entsub.RewardSourceNotNil())).
		Select(entsub.FieldBase, entsub.FieldRewardSource).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the bases of adapters: %w", err)
	}
	unchecked, err := client.Submission.Query().Where(entsub.StatusEQ(entsub.StatusPENDING), entsub.Checked(false)).Select(entsub.FieldRequest).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the submissions that are being checked: %w", err)
	}

	used := versions{}
	for _, a := range artifacts {
		used[version{a.Repo, a.Revision}] = true
	}
	for _, sub := range adapters {
		for _, ref := range sourcesBeside(sub) {
			used[version{ref.Repo, ref.Revision}] = true
		}
	}
	for _, sub := range unchecked {
		for _, repo := range []*string{&sub.Request.ModelRepo, sub.Request.BaseRepo, sub.Request.RewardRepo} {
			if repo != nil {
				used[version{repo: *repo}] = true
			}
		}
	}
	return used, nil
}

// sourcesBeside lists what a submission is pinned to beside its own repo: its base, its reward model and that one's base.
func sourcesBeside(sub *ent.Submission) (refs []*hub.Ref) {
	refs = append(refs, sub.Base)
	if sub.RewardSource != nil {
		refs = append(refs, &sub.RewardSource.Ref, sub.RewardSource.Base)
	}
	return slices.DeleteFunc(refs, func(ref *hub.Ref) bool { return ref == nil })
}

// Sweep renews the uploads that a submission may be built from again, and deletes those that have expired.
func (s *Service) Sweep(ctx context.Context) error {
	ctx = viewer.System(ctx)
	aging, err := s.db.Read.Upload.Query().Where(entupload.UsedAtLT(s.renewBefore().UTC())).
		Select(entupload.FieldRepo, entupload.FieldRevision, entupload.FieldUsedAt).All(ctx)
	if err != nil {
		return fmt.Errorf("find aging uploads: %w", err)
	}
	if len(aging) == 0 {
		return nil
	}
	used, err := usedBy(ctx, s.db.Read)
	if err != nil {
		return err
	}
	for _, u := range aging {
		if used.has(u) {
			err = errors.Join(err, s.renew(ctx, u))
		} else if s.ExpiresAt(u).Before(time.Now()) {
			err = errors.Join(err, s.expire(ctx, u))
		}
	}
	return err
}

// expire spares an upload that was renewed after the sweep read it, as every submit does before it takes its hold.
func (s *Service) expire(ctx context.Context, u *ent.Upload) error {
	deleted, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (int, error) {
		return tx.Upload.Delete().Where(entupload.ID(u.ID), entupload.UsedAtLT(time.Now().Add(-s.config.Expiry).UTC())).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("delete the expired %s: %w", u.ID, err)
	}
	if deleted == 0 {
		return nil
	}
	return s.deleteParts(ctx, u.ID)
}

// DeleteStrayParts removes the parts of uploads that are gone.
func (s *Service) DeleteStrayParts(ctx context.Context) error {
	// A row exists before its first part, so the parts are listed first.
	keys, err := s.config.Blobs.List(ctx, "")
	if err != nil {
		return fmt.Errorf("list the artifact store: %w", err)
	}
	settled, err := s.db.Read.Upload.Query().IDs(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("list uploads: %w", err)
	}
	for _, key := range keys {
		if id, _, isPart := ParseKey(key); isPart && !slices.Contains(settled, id) {
			err, settled = errors.Join(err, s.deleteParts(ctx, id)), append(settled, id)
		}
	}
	return err
}
