// Package lazy loads the submissions that the rows of one result name, when a query first asks for
// them and all in one statement.
package lazy

import (
	"context"
	"fmt"

	"github.com/99designs/gqlgen/graphql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Submissions is the set that one result names.
type Submissions struct {
	client *ent.Client
	ids    store.Batch[string]
}

// New returns an empty set.
func New(client *ent.Client) *Submissions { return &Submissions{client: client} }

// Submission is a member of a set. The zero value is no submission.
type Submission struct {
	id     string
	set    *Submissions
	loaded *ent.Submission
}

// Loaded wraps a submission that is at hand.
func Loaded(sub *ent.Submission) Submission { return Submission{loaded: sub} }

// Add names a submission, or with an empty id none.
func (s *Submissions) Add(id string) Submission {
	if id == "" {
		return Submission{}
	}
	s.ids.Add(id)
	return Submission{id: id, set: s}
}

// Load returns the submission, or nil if the viewer may not see it.
func (r Submission) Load(ctx context.Context) (*ent.Submission, error) {
	if r.set == nil {
		return r.loaded, nil
	}
	// Each field of the query loads by itself, since each may select other edges.
	var field any
	if fc := graphql.GetFieldContext(ctx); fc != nil {
		field = fc.Field.Field
	}
	return store.Load(&r.set.ids, field, r.id, func(ids []string) ([]*ent.Submission, error) {
		query, err := r.set.client.Submission.Query().Where(submission.IDIn(ids...)).CollectFields(ctx)
		if err != nil {
			return nil, fmt.Errorf("select the edges of submissions: %w", err)
		}
		subs, err := query.All(ctx)
		if err != nil {
			return nil, fmt.Errorf("load submissions: %w", err)
		}
		return store.InOrder(ids, subs, func(sub *ent.Submission) string { return sub.ID }), nil
	})
}
