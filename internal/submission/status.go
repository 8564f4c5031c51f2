package submission

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

// ChangeTopic is notified when any submission's status, privacy, measurements or aliases change.
const ChangeTopic = "submissions"

var moves = map[entsub.Status][]entsub.Status{
	entsub.StatusPENDING:   {entsub.StatusDEPLOYED, entsub.StatusFAILED},
	entsub.StatusDEPLOYED:  {entsub.StatusINACTIVE, entsub.StatusPROTECTED},
	entsub.StatusPROTECTED: {entsub.StatusDEPLOYED, entsub.StatusINACTIVE},
	entsub.StatusINACTIVE:  {entsub.StatusTORNDOWN, entsub.StatusPROTECTED, entsub.StatusPENDING},
	entsub.StatusFAILED:    {entsub.StatusPENDING, entsub.StatusTORNDOWN},
	entsub.StatusTORNDOWN:  {entsub.StatusPENDING},
}

// Cause is why a status changes. A teardown run keeps it as JSON.
type Cause struct {
	Reason statuschange.Reason `json:"reason"`
	// Detail is a sentence for the owner. It may be empty.
	Detail string `json:"detail,omitempty"`
	// Actor is the uid of who asked, or empty for the server itself.
	Actor string `json:"actor,omitempty"`
}

// byViewer is the cause of a change that the viewer asked for.
func byViewer(ctx context.Context, ownerID string) Cause {
	if v := viewer.From(ctx); v.DeveloperID != ownerID {
		return Cause{Reason: statuschange.ReasonAdmin, Actor: v.UID}
	}
	return Cause{Reason: statuschange.ReasonOwner, Actor: viewer.From(ctx).UID}
}

// Move is the only way that a status changes. Asking for the present status does nothing.
func Move(ctx context.Context, tx *store.Tx, id string, to entsub.Status, cause Cause) error {
	sub, err := tx.Submission.Get(ctx, id)
	if err != nil {
		return fmt.Errorf("read the status: %w", err)
	}
	if sub.Status == to {
		return nil
	}
	if err := checkMove(ctx, tx, sub, to, cause); err != nil {
		return err
	}
	update := tx.Submission.Update().Where(entsub.ID(id)).SetStatus(to).SetStatusChangedAt(time.Now())
	if to == entsub.StatusPENDING {
		health.Reset(update)
	}
	if err := update.Exec(ctx); err != nil {
		return fmt.Errorf("move %s to %s: %w", sub.Slug, to, err)
	}
	change, err := recordChange(ctx, tx, id, new(statuschange.From(sub.Status)), to, cause)
	if err != nil {
		return err
	}
	return webhook.StatusChanged(ctx, tx, sub, change)
}

// RecordFirstStatus opens the history of a new row.
func RecordFirstStatus(ctx context.Context, tx *store.Tx, sub *ent.Submission, cause Cause) error {
	_, err := recordChange(ctx, tx, sub.ID, nil, sub.Status, cause)
	return err
}

func recordChange(ctx context.Context, tx *store.Tx, id string, from *statuschange.From, to entsub.Status, cause Cause) (*ent.StatusChange, error) {
	tx.Notify(statusTopic(id))
	tx.Notify(ChangeTopic)
	change, err := tx.StatusChange.Create().SetSubmissionID(id).SetNillableFrom(from).SetTo(statuschange.To(to)).
		SetReason(cause.Reason).SetNillableActor(orNil(cause.Actor)).SetNillableDetail(orNil(cause.Detail)).Save(ctx)
	if err != nil {
		return nil, fmt.Errorf("record the change of status: %w", err)
	}
	return change, nil
}

func checkMove(ctx context.Context, tx *store.Tx, sub *ent.Submission, to entsub.Status, cause Cause) error {
	refuse := func(why string, args ...any) *fault.Error {
		return fault.New(fault.InvalidState, "%s "+why, append([]any{sub.Slug}, args...)...).At("submission")
	}
	switch {
	case sub.Kind == entsub.KindIMPORTED:
		return refuse("is a name from a battle log, and has no model.")
	case sub.Status == entsub.StatusPROTECTED && cause.Reason != statuschange.ReasonABTest:
		return refuse("is PROTECTED by an experiment or an A/B test.").WithHint("Wait for that to end, or ask an admin to cancel it.")
	case sub.Status == entsub.StatusPENDING && !slices.Contains(moves[sub.Status], to):
		return refuse("is still PENDING.").WithHint("Wait for its run, or end it with runCancel.")
	case !slices.Contains(moves[sub.Status], to):
		return refuse("is %s and cannot become %s.", sub.Status, to)
	}

	var obstacle predicate.Submission
	var refusal *fault.Error
	switch to {
	case entsub.StatusINACTIVE:
		obstacle, refusal = entsub.HasAliases(), refuse("is the target of an alias.").WithHint("Ask an admin to point the alias elsewhere.")
	case entsub.StatusPENDING:
		obstacle, refusal = tearingDown(), refuse("is being torn down.").WithHint("Try again when it is TORNDOWN.")
	case entsub.StatusPROTECTED:
		obstacle, refusal = entsub.Not(CanAnswer()), refuse("is being torn down.").WithHint("Redeploy it when it is TORNDOWN.")
	default:
		return nil
	}
	blocked, err := tx.Submission.Query().Where(entsub.ID(sub.ID), obstacle).Exist(ctx)
	if err != nil {
		return fmt.Errorf("check the move of %s to %s: %w", sub.Slug, to, err)
	}
	if blocked {
		return refusal
	}
	return nil
}

func tearingDown() predicate.Submission {
	return entsub.HasRunsWith(pipelinerun.KindEQ(pipelinerun.KindTEARDOWN), run.Unfinished())
}

// CanAnswer matches the submissions that have passed their deploy and whose teardown has not begun.
func CanAnswer() predicate.Submission {
	return entsub.And(
		entsub.StatusIn(entsub.StatusDEPLOYED, entsub.StatusPROTECTED, entsub.StatusINACTIVE),
		entsub.KindNEQ(entsub.KindIMPORTED), entsub.Not(tearingDown()),
		// A teardown that failed has released the holds all the same.
		entsub.Or(entsub.KindNEQ(entsub.KindBASIC), entsub.HasHoldsWith(hold.RoleEQ(hold.RoleMODEL))),
	)
}

// Retire makes a submission inactive for the server's own reason, and reports whether it did. It
// leaves alone what is not DEPLOYED, which covers the protected, and the target of an alias.
func Retire(ctx context.Context, tx *store.Tx, id string, cause Cause) (bool, error) {
	free, err := tx.Submission.Query().
		Where(entsub.ID(id), entsub.StatusEQ(entsub.StatusDEPLOYED), entsub.Not(entsub.HasAliases())).Exist(ctx)
	if err != nil || !free {
		return false, err
	}
	return true, Move(ctx, tx, id, entsub.StatusINACTIVE, cause)
}

func orNil(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
