package submission

import (
	"context"
	"regexp"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Every slug has an underscore, so a name without one can never be taken for a slug.
var aliasPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,63}$`)

// SetAlias points an alias, new or not, at a deployed submission. It is for admins.
func (s *Service) SetAlias(ctx context.Context, name, slug string) (*ent.SubmissionAlias, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	target, err := s.Visible(ctx, slug)
	all := faults{err}
	if !aliasPattern.MatchString(name) {
		all.add(fault.New(fault.InvalidInput, "%.80q is not a valid alias.", name).
			WithHint("Use 1 to 64 small letters, digits, dots and hyphens, starting with a letter or digit.").At("name"))
	}
	if err := all.err(); err != nil {
		return nil, err
	}
	alias, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*ent.SubmissionAlias, error) {
		target, err := tx.Submission.Get(ctx, target.ID)
		if err != nil {
			return nil, err
		}
		if target.Status != entsub.StatusDEPLOYED && target.Status != entsub.StatusPROTECTED {
			return nil, fault.New(fault.InvalidState, "%s is %s.", slug, target.Status).WithHint("Choose one that is DEPLOYED.").At("submission")
		}
		if _, err := tx.SubmissionAlias.Delete().Where(submissionalias.Name(name)).Exec(ctx); err != nil {
			return nil, err
		}
		return tx.SubmissionAlias.Create().SetName(name).SetSubmissionID(target.ID).Save(ctx)
	})
	if err != nil {
		return nil, err
	}
	return s.db.Read.SubmissionAlias.Get(ctx, alias.ID)
}

// DeleteAlias removes an alias. It is for admins.
func (s *Service) DeleteAlias(ctx context.Context, name string) error {
	if err := viewer.Require(ctx); err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		n, err := tx.SubmissionAlias.Delete().Where(submissionalias.Name(name)).Exec(ctx)
		if err == nil && n == 0 {
			return fault.New(fault.NotFound, "There is no alias %.80q.", name).At("name")
		}
		return err
	})
}
