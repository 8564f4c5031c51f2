// Package lookup finds the submission that a user means by a name. Every field that takes a slug goes through it.
package lookup

import (
	"context"
	"fmt"
	"strings"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/aliaschange"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxListed bounds the slugs that the fault of an ambiguous name offers.
const maxListed = 5

// Submission returns the submission, of those that the viewer may see, that has this slug or alias, or else is
// the only one with this display name. Faults are at "submission".
func Submission(ctx context.Context, client *ent.Client, name string) (*ent.Submission, error) {
	sub, err := client.Submission.Query().Where(slugOrAlias(name)).Only(ctx)
	if ent.IsNotFound(err) {
		return byDisplayName(ctx, client, name)
	}
	if err != nil {
		return nil, fmt.Errorf("find a submission by its slug or alias: %w", err)
	}
	return sub, nil
}

// slugOrAlias uses an index for either, which HasAliasesWith under an OR would not.
func slugOrAlias(name string) predicate.Submission {
	return func(s *sql.Selector) {
		target := sql.Select(submissionalias.FieldSubmissionID).From(sql.Table(submissionalias.Table)).Where(sql.EQ(submissionalias.FieldName, name))
		s.Where(sql.Or(sql.EQ(s.C(submission.FieldSlug), name), sql.In(s.C(submission.FieldID), target)))
	}
}

func byDisplayName(ctx context.Context, client *ent.Client, name string) (*ent.Submission, error) {
	notFound := fault.New(fault.NotFound, "There is no submission or alias %.80q.", name).At("submission")
	reserved, err := isReserved(viewer.System(ctx), client, name)
	if err != nil {
		return nil, fmt.Errorf("look for a slug or an alias of that name: %w", err)
	}
	if reserved {
		return nil, notFound
	}
	for _, named := range []predicate.Submission{submission.DisplayName(name), submission.DisplayNameEqualFold(name)} {
		subs, err := client.Submission.Query().Where(named).Order(ent.Desc(submission.FieldID)).Limit(maxListed + 1).All(ctx)
		switch {
		case err != nil:
			return nil, fmt.Errorf("find a submission by its display name: %w", err)
		case len(subs) == 1:
			return subs[0], nil
		case len(subs) > 1:
			return nil, ambiguous(name, subs)
		}
	}
	return nil, notFound
}

// isReserved reports whether the name is a slug, or is or was an alias. Anyone can choose a display name, so
// one must not catch an app's traffic when its alias is deleted or points at a private submission.
func isReserved(ctx context.Context, client *ent.Client, name string) (bool, error) {
	taken, err := client.Submission.Query().Where(slugOrAlias(name)).Exist(ctx)
	if err != nil || taken {
		return taken, err
	}
	return client.AliasChange.Query().Where(aliaschange.Name(name)).Exist(ctx)
}

func ambiguous(name string, subs []*ent.Submission) error {
	var slugs []string
	for _, sub := range subs[:min(len(subs), maxListed)] {
		slugs = append(slugs, sub.Slug)
	}
	if len(subs) > maxListed {
		slugs = append(slugs, "and older ones")
	}
	return fault.New(fault.InvalidInput, "Several submissions have the display name %.80q.", name).
		WithHint("Name one by its slug: %s.", strings.Join(slugs, ", ")).At("submission")
}
