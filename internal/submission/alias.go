package submission

import (
	"context"
	"fmt"
	"regexp"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/aliaschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Every slug has an underscore, so a name without one can never be taken for a slug.
var aliasPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,63}$`)

// CheckAliasName returns a fault at "name" unless an alias may be called so.
func CheckAliasName(name string) error {
	if aliasPattern.MatchString(name) {
		return nil
	}
	return fault.New(fault.InvalidInput, "%.80q is not a valid alias.", name).
		WithHint("Use 1 to 64 small letters, digits, dots and hyphens, starting with a letter or digit.").At("name")
}

// SetAlias points an alias, new or not, at a deployed submission. The note is for its history. It is for admins.
func (s *Service) SetAlias(ctx context.Context, name, slug string, note *string) (*ent.SubmissionAlias, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	target, err := s.Visible(ctx, slug)
	all := faults{err, CheckAliasName(name), checkNote(text(note))}
	if err := all.err(); err != nil {
		return nil, err
	}
	return s.changeAlias(ctx, name, func(ctx context.Context, tx *store.Tx) error {
		return MoveAlias(ctx, tx, AliasMove{
			Name: name, SubmissionID: target.ID, Reason: aliaschange.ReasonSET, Actor: viewer.From(ctx).UID, Detail: text(note),
		})
	})
}

// changeAlias runs a transaction that gives an alias a target, and returns the alias as it then is.
func (s *Service) changeAlias(ctx context.Context, name string, change func(context.Context, *store.Tx) error) (*ent.SubmissionAlias, error) {
	if err := s.db.Write(ctx, change); err != nil {
		return nil, fmt.Errorf("move the alias: %w", err)
	}
	alias, err := s.db.Read.SubmissionAlias.Query().Where(submissionalias.Name(name)).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.Conflict, "The alias %s was moved, and has been deleted since.", name).At("name")
	}
	if err != nil {
		return nil, fmt.Errorf("read the moved alias: %w", err)
	}
	return alias, nil
}

// AliasWarnings says what is wrong with serving an app from the alias's target, each time with the cure.
func (s *Service) AliasWarnings(ctx context.Context, alias *ent.SubmissionAlias) ([]string, error) {
	target, err := s.targetOf(ctx, alias)
	if err != nil {
		return nil, fmt.Errorf("read the target of the alias %s: %w", alias.Name, err)
	}
	warnings := []string{}
	if target.Private {
		warnings = append(warnings, fmt.Sprintf("%s is private, so the alias %s answers only its owner, their teammates and admins: an app's key gets NOT_FOUND. "+
			"Publish it with submissionPublish or `tiltyard publish %[1]s`, or point the alias at a public submission.", target.Slug, alias.Name))
	}
	unsafe, err := s.gateWarning(ctx, target)
	switch {
	case err != nil:
		return nil, err
	case unsafe != "":
		return append(warnings, unsafe+" "+stillServed(alias.Name)), nil
	case s.HasGate() && s.HasSafetyScore(target) && target.FamilyFriendly.Method == s.config.SafetyMethods.Fallback:
		return append(warnings, fmt.Sprintf("%s has passed the safety gate by the word list, which finds only swearing, since the classifier could not be downloaded. "+
			"Measure its safety again once the Hub answers.", target.Slug)), nil
	}
	return warnings, nil
}

type targetField struct{}

// targetOf reads the targets of all the aliases of a query together.
func (s *Service) targetOf(ctx context.Context, alias *ent.SubmissionAlias) (*ent.Submission, error) {
	return store.Load(store.BatchOf[*ent.SubmissionAlias](ctx), targetField{}, alias, func(aliases []*ent.SubmissionAlias) ([]*ent.Submission, error) {
		ids := make([]string, len(aliases))
		for i, a := range aliases {
			ids[i] = a.SubmissionID
		}
		targets, err := s.db.Read.Submission.Query().Where(entsub.IDIn(ids...)).All(viewer.System(ctx))
		return store.InOrder(ids, targets, func(sub *ent.Submission) string { return sub.ID }), err
	})
}

func stillServed(alias string) string {
	return fmt.Sprintf("The alias %s serves it all the same: point that at a submission that has passed, with aliasSet.", alias)
}

// DeleteAlias removes an alias. It is for admins.
func (s *Service) DeleteAlias(ctx context.Context, name string) error {
	if err := viewer.Require(ctx); err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		targetID, err := aliasTarget(ctx, tx, name)
		if err != nil {
			return err
		}
		if targetID == "" {
			return errNoAlias(name)
		}
		return MoveAlias(ctx, tx, AliasMove{Name: name, Reason: aliaschange.ReasonDELETE, Actor: viewer.From(ctx).UID})
	})
}

func errNoAlias(name string) error {
	return fault.New(fault.NotFound, "There is no alias %.80q.", name).At("name")
}
