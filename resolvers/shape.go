package resolvers

import (
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// userErrors splits an error into the faults that a payload shows and the rest, which is internal.
func userErrors(err error) ([]*graph.UserError, error) {
	faults, internal := fault.Split(err)
	shown := make([]*graph.UserError, len(faults))
	for i, f := range faults {
		shown[i] = graph.NewUserError(f)
	}
	return shown, internal
}

func started(s submission.Started, err error) (*graph.SubmissionPayload, error) {
	faults, err := userErrors(err)
	return &graph.SubmissionPayload{Submission: s.Submission, Run: s.Run, UserErrors: faults}, err
}

func developerPayload(account *ent.Developer, err error) (*graph.DeveloperPayload, error) {
	faults, err := userErrors(err)
	return &graph.DeveloperPayload{Developer: account, UserErrors: faults}, err
}

func issued(token *auth.Token, err error) (*graph.VoterTokenPayload, error) {
	if err != nil {
		faults, err := userErrors(err)
		return &graph.VoterTokenPayload{UserErrors: faults}, err
	}
	return &graph.VoterTokenPayload{Token: &token.Secret, Voter: &token.Voter, ExpiresAt: &token.ExpiresAt}, nil
}

// orNull makes a row that is missing or hidden a null, and no error.
func orNull[T any](row *T, err error) (*T, error) { return row, ent.MaskNotFound(err) }

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func seedOf(seed *int) *uint32 {
	if seed == nil {
		return nil
	}
	return new(uint32(*seed))
}

// oldestFirst orders an edge, which eager loading returns as the database pleases. It is never nil,
// since null means that the viewer may not see the list.
func oldestFirst[T any](rows []T, id func(T) string) []T {
	sorted := append([]T{}, rows...)
	slices.SortFunc(sorted, func(a, b T) int { return strings.Compare(id(a), id(b)) })
	return sorted
}
