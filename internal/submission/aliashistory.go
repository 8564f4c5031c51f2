package submission

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/aliaschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

const maxNoteLength = 500

// AliasMove is a change of an alias's target.
type AliasMove struct {
	Name string
	// SubmissionID is the new target. Without one the alias is deleted.
	SubmissionID string
	// Reason is EXPERIMENT by default.
	Reason aliaschange.Reason
	// Actor is the uid of who asked, or empty for the server itself. Detail is a sentence for the history, or empty.
	Actor, Detail string
}

// MoveAlias is the only way that an alias is made, moved or deleted. Asking for its present target does nothing.
// A target that is not deployed is a fault, which leaves the transaction as it was.
func MoveAlias(ctx context.Context, tx *store.Tx, move AliasMove) error {
	if move.SubmissionID != "" {
		target, err := tx.Submission.Get(ctx, move.SubmissionID)
		if err != nil {
			return fmt.Errorf("read the alias's new target: %w", err)
		}
		if target.Status != entsub.StatusDEPLOYED && target.Status != entsub.StatusPROTECTED {
			return fault.New(fault.InvalidState, "%s is %s.", target.Slug, target.Status).
				WithHint("Redeploy it, or choose one that is DEPLOYED.").At("submission")
		}
	}
	fromID, err := aliasTarget(ctx, tx, move.Name)
	if err != nil {
		return err
	}
	// A rollback is recorded even so, since it uses up a step of the history.
	if fromID == move.SubmissionID && move.Reason != aliaschange.ReasonROLLBACK {
		return nil
	}
	if _, err := tx.SubmissionAlias.Delete().Where(submissionalias.Name(move.Name)).Exec(ctx); err != nil {
		return fmt.Errorf("take the alias from its target: %w", err)
	}
	if move.SubmissionID != "" {
		if err := tx.SubmissionAlias.Create().SetName(move.Name).SetSubmissionID(move.SubmissionID).Exec(ctx); err != nil {
			return fmt.Errorf("give the alias its target: %w", err)
		}
	}
	tx.Notify(ChangeTopic)
	return recordAliasChange(ctx, tx, fromID, move)
}

// aliasTarget returns the id of the target, which is empty if there is no such alias.
func aliasTarget(ctx context.Context, tx *store.Tx, name string) (string, error) {
	alias, err := tx.SubmissionAlias.Query().Where(submissionalias.Name(name)).Only(ctx)
	if ent.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("read the alias: %w", err)
	}
	return alias.SubmissionID, nil
}

func recordAliasChange(ctx context.Context, tx *store.Tx, fromID string, move AliasMove) error {
	earlier, err := tx.AliasChange.Query().Where(aliaschange.Name(move.Name)).Count(ctx)
	if err != nil {
		return fmt.Errorf("count the changes of the alias: %w", err)
	}
	change, err := tx.AliasChange.Create().SetName(move.Name).SetNumber(earlier + 1).SetNillableFromID(orNil(fromID)).SetNillableToID(orNil(move.SubmissionID)).
		SetReason(cmp.Or(move.Reason, aliaschange.ReasonEXPERIMENT)).SetNillableActor(orNil(move.Actor)).SetNillableDetail(orNil(move.Detail)).Save(ctx)
	if err != nil {
		return fmt.Errorf("record the change of the alias: %w", err)
	}
	return webhook.AliasMoved(ctx, tx, change)
}

// AliasRollbackInput asks for an alias's previous target.
type AliasRollbackInput struct {
	Name string
	// From, if set, names the submission that the alias must point at now.
	From, Note *string
}

// RollBackAlias points an alias at the target that it had before. It is for admins.
func (s *Service) RollBackAlias(ctx context.Context, in AliasRollbackInput) (*ent.SubmissionAlias, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	all := faults{CheckAliasName(in.Name), checkNote(text(in.Note))}
	var from *ent.Submission
	if in.From != nil {
		var err error
		from, err = s.Visible(ctx, *in.From)
		all.add(fault.At(err, "from"))
	}
	if err := all.err(); err != nil {
		return nil, err
	}
	return s.changeAlias(ctx, in.Name, func(ctx context.Context, tx *store.Tx) error {
		presentID, err := aliasTarget(ctx, tx, in.Name)
		if err != nil {
			return err
		}
		if from != nil && from.ID != presentID {
			return fault.New(fault.Conflict, "The alias %s does not point at %s.", in.Name, from.Slug).WithHint("See its history for what has moved it.").At("from")
		}
		changes, err := tx.AliasChange.Query().Where(aliaschange.Name(in.Name)).Order(aliaschange.ByNumber()).All(ctx)
		if err != nil {
			return fmt.Errorf("read the history of the alias: %w", err)
		}
		if presentID == "" && len(changes) == 0 {
			return errNoAlias(in.Name)
		}
		previousID := previousTarget(changes)
		if previousID == "" {
			return fault.New(fault.InvalidState, "The alias %s has no earlier target to go back to.", in.Name).WithHint("Set it to the one that you want.").At("name")
		}
		err = MoveAlias(ctx, tx, AliasMove{
			Name: in.Name, SubmissionID: previousID, Reason: aliaschange.ReasonROLLBACK, Actor: viewer.From(ctx).UID, Detail: text(in.Note),
		})
		return fault.Map(err, func(f *fault.Error) *fault.Error {
			return fault.New(f.Code, "The previous target %s", f.Message).WithHint("Redeploy it first, or set the alias to another.").At("name")
		})
	})
}

// previousTarget replays the changes, oldest first, as an editor does its undo list: rollbacks go further and
// further back, and never return to what was rolled back.
func previousTarget(changes []*ent.AliasChange) string {
	var earlier []string
	for _, change := range changes {
		switch {
		case change.Reason == aliaschange.ReasonROLLBACK:
			earlier = earlier[:len(earlier)-1]
		case change.FromID != "":
			earlier = append(earlier, change.FromID)
		}
	}
	if len(earlier) == 0 {
		return ""
	}
	return earlier[len(earlier)-1]
}

func checkNote(note string) error {
	if n := utf8.RuneCountInString(note); n > maxNoteLength {
		return fault.New(fault.LimitExceeded, "The note has %d characters.", n).WithHint("Use at most %d.", maxNoteLength).At("note")
	}
	if strings.ContainsFunc(note, unicode.IsControl) {
		return fault.New(fault.InvalidInput, "The note has a control character.").WithHint("Use one line of printable text.").At("note")
	}
	return nil
}

// AliasHistory returns the query for an alias's changes, newest first. It is for admins.
func (s *Service) AliasHistory(ctx context.Context, name string, before *int) (*ent.AliasChangeQuery, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	query := s.db.Read.AliasChange.Query().Where(aliaschange.Name(name)).Order(ent.Desc(aliaschange.FieldNumber))
	if before != nil {
		query.Where(aliaschange.NumberLT(*before))
	}
	return query, nil
}
