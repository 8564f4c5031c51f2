package evidence

import (
	"context"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/contribution"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Subjects returns, in order, the first subjects after the one given to which the voter has contributed.
func Subjects(ctx context.Context, tx *store.Tx, voterID, after string, limit int) ([]string, error) {
	subjects, err := tx.Contribution.Query().Where(contribution.VoterID(voterID), contribution.SubjectIDGT(after)).
		Order(contribution.BySubjectID()).Unique(true).Limit(limit).Select(contribution.FieldSubjectID).Strings(ctx)
	if err != nil {
		return nil, fmt.Errorf("list a voter's contributions: %w", err)
	}
	return subjects, nil
}

// Given returns how many battles the voter has given to each of the subjects.
func Given(ctx context.Context, client *ent.Client, voterID string, subjects []string) (map[string]int, error) {
	each, err := client.Contribution.Query().Where(contribution.VoterID(voterID), contribution.SubjectIDIn(subjects...)).
		Select(contribution.FieldSubjectID).Strings(ctx)
	if err != nil {
		return nil, fmt.Errorf("read a voter's contributions: %w", err)
	}
	given := map[string]int{}
	for _, subject := range each {
		given[subject]++
	}
	return given, nil
}

// Voters counts those whose battles count for any of the subjects.
func Voters(ctx context.Context, tx *store.Tx, subjects []string) (int, error) {
	voters, err := tx.Contribution.Query().Where(contribution.SubjectIDIn(subjects...), contribution.Void(false)).
		Unique(true).Select(contribution.FieldVoterID).Count(ctx)
	if err != nil {
		return 0, fmt.Errorf("count the voters of contributions: %w", err)
	}
	return voters, nil
}

// Recount is for a subject that has no verdict yet. It marks the voter's contributions as void or not, as the
// voter is. It returns the values that then count, oldest first, and how many voters they come from.
func Recount(ctx context.Context, tx *store.Tx, subject string, v *ent.Voter) (values []float64, voters int, err error) {
	err = tx.Contribution.Update().Where(contribution.VoterID(v.ID), contribution.SubjectID(subject)).SetVoid(v.VoidedAt != nil).Exec(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("mark a voter's contributions: %w", err)
	}
	rows, err := tx.Contribution.Query().Where(contribution.SubjectID(subject), contribution.Void(false)).Order(contribution.ByID()).All(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("read contributions: %w", err)
	}
	seen := map[string]bool{}
	for _, row := range rows {
		values = append(values, row.Value)
		seen[row.VoterID] = true
	}
	return values, len(seen), nil
}

// VoidedSince is for a subject that has its verdict. It counts the battles that the verdict rested on and whose voters are void now.
func VoidedSince(ctx context.Context, tx *store.Tx, subject string) (int, error) {
	voterIsVoid := func(s *sql.Selector) {
		voters := sql.Table(voter.Table)
		s.Where(sql.Exists(sql.Select(voters.C(voter.FieldID)).From(voters).Where(sql.And(
			sql.ColumnsEQ(voters.C(voter.FieldID), s.C(contribution.FieldVoterID)), sql.NotNull(voters.C(voter.FieldVoidedAt)),
		))))
	}
	battles, err := tx.Contribution.Query().Where(contribution.SubjectID(subject), contribution.Void(false), voterIsVoid).Count(ctx)
	if err != nil {
		return 0, fmt.Errorf("count voided contributions: %w", err)
	}
	return battles, nil
}
