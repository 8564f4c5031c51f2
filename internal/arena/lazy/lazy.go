// Package lazy loads the submissions that the rows of one result name, when a query first asks for
// them and all in one statement.
package lazy

import (
	"context"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
)

// Submissions is the set that one result names.
type Submissions struct {
	client *ent.Client
	ids    []string

	mu sync.Mutex
	// loaded has an entry for each field of the query, since each may select other edges.
	loaded map[any]map[string]*ent.Submission
}

// New returns an empty set.
func New(client *ent.Client) *Submissions {
	return &Submissions{client: client, loaded: map[any]map[string]*ent.Submission{}}
}

// Submission is a member of a set. The zero value is no submission.
type Submission struct {
	id     string
	set    *Submissions
	loaded *ent.Submission
}

// Loaded wraps a submission that is at hand.
func Loaded(sub *ent.Submission) Submission { return Submission{loaded: sub} }

// Add names a submission, or with an empty id none. All are added before any is loaded.
func (s *Submissions) Add(id string) Submission {
	if id == "" {
		return Submission{}
	}
	s.ids = append(s.ids, id)
	return Submission{id: id, set: s}
}

// Load returns the submission, or nil if the viewer may not see it.
func (r Submission) Load(ctx context.Context) (*ent.Submission, error) {
	if r.set == nil {
		return r.loaded, nil
	}
	var field any
	if fc := graphql.GetFieldContext(ctx); fc != nil {
		field = fc.Field.Field
	}
	r.set.mu.Lock()
	defer r.set.mu.Unlock()
	if byID, ok := r.set.loaded[field]; ok {
		return byID[r.id], nil
	}

	query, err := r.set.client.Submission.Query().Where(submission.IDIn(r.set.ids...)).CollectFields(ctx)
	if err != nil {
		return nil, err
	}
	subs, err := query.All(ctx)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]*ent.Submission, len(subs))
	for _, sub := range subs {
		byID[sub.ID] = sub
	}
	r.set.loaded[field] = byID
	return byID[r.id], nil
}
