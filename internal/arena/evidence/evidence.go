// Package evidence keeps what each voter has given to a verdict, so that no voter gives more than a few
// battles and a voter's part can be taken out again. A subject is the id of what the verdict is about.
//
// The battles of a void voter are kept too, marked void, so that restoring the voter gives the evidence
// that there would have been.
package evidence

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/contribution"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// rowsPerInsert stays under the databases' limits on a statement's arguments.
const rowsPerInsert = 2000

// Book adds contributions within one transaction. One goroutine uses it.
type Book struct {
	tx      *store.Tx
	given   map[string]rating.VoterCap
	unsaved []*ent.Contribution
}

// Open returns a book that knows what the voters of these votes have given to the subjects.
func Open(ctx context.Context, tx *store.Tx, subjects []string, votes []*ent.Battle) (*Book, error) {
	book := &Book{tx: tx, given: map[string]rating.VoterCap{}}
	for _, subject := range subjects {
		book.given[subject] = rating.VoterCap{}
	}
	if len(votes) == 0 {
		return book, nil
	}
	voters := make([]string, len(votes))
	for i, vote := range votes {
		voters[i] = voterOf(vote)
	}
	var rows []struct {
		Voter   string `json:"voter_id"`
		Subject string `json:"subject_id"`
		Count   int    `json:"count"`
	}
	err := tx.Contribution.Query().Where(contribution.VoterIDIn(voters...), contribution.SubjectIDIn(subjects...)).
		GroupBy(contribution.FieldVoterID, contribution.FieldSubjectID).Aggregate(ent.Count()).Scan(ctx, &rows)
	if err != nil {
		return nil, fmt.Errorf("read contributions: %w", err)
	}
	for _, row := range rows {
		book.given[row.Subject][row.Voter] = row.Count
	}
	return book, nil
}

// voterOf takes a battle whose voter is not known as the only one of its voter.
func voterOf(vote *ent.Battle) string { return cmp.Or(vote.VoterID, vote.ID) }

// Add notes a rated or void vote's value, unless its voter has given the limit. A limit of 0 is none. It reports
// whether the evidence is to take the value in, and if so whether that is the voter's first.
func (b *Book) Add(subject string, vote *ent.Battle, value float64, limit int) (counts, first bool) {
	voterID, void := voterOf(vote), vote.UnratedReason == record.Voided
	admitted := b.given[subject].Admit(voterID, limit)
	if !admitted {
		return false, false
	}
	b.unsaved = append(b.unsaved, &ent.Contribution{SubjectID: subject, VoterID: voterID, Value: value, Void: void})
	return !void, !void && b.given[subject][voterID] == 1
}

// Knows reports whether the vote's voter has given a battle to any of the book's subjects.
func (b *Book) Knows(vote *ent.Battle) bool {
	for _, given := range b.given {
		if given[voterOf(vote)] > 0 {
			return true
		}
	}
	return false
}

// Restart forgets all that was given to the subject.
func (b *Book) Restart(ctx context.Context, subject string) error {
	clear(b.given[subject])
	b.unsaved = slices.DeleteFunc(b.unsaved, func(c *ent.Contribution) bool { return c.SubjectID == subject })
	return Delete(ctx, b.tx, subject)
}

// Save stores what was added. It is the last call on a book.
func (b *Book) Save(ctx context.Context) error {
	for rows := range slices.Chunk(b.unsaved, rowsPerInsert) {
		err := b.tx.Contribution.MapCreateBulk(rows, func(create *ent.ContributionCreate, i int) {
			create.SetSubjectID(rows[i].SubjectID).SetVoterID(rows[i].VoterID).SetValue(rows[i].Value).SetVoid(rows[i].Void)
		}).Exec(ctx)
		if err != nil {
			return fmt.Errorf("store contributions: %w", err)
		}
	}
	return nil
}

// Delete forgets all that was given to the subject.
func Delete(ctx context.Context, tx *store.Tx, subject string) error {
	if _, err := tx.Contribution.Delete().Where(contribution.SubjectID(subject)).Exec(ctx); err != nil {
		return fmt.Errorf("delete contributions: %w", err)
	}
	return nil
}

// Move replaces what was given to one subject by what was given to another, which is left with nothing.
func Move(ctx context.Context, tx *store.Tx, from, to string) error {
	if err := Delete(ctx, tx, to); err != nil {
		return err
	}
	if err := tx.Contribution.Update().Where(contribution.SubjectID(from)).SetSubjectID(to).Exec(ctx); err != nil {
		return fmt.Errorf("move contributions: %w", err)
	}
	return nil
}
