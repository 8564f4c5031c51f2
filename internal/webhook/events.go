package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	entwebhook "github.com/tiltyard/tiltyard/ent/webhook"
	"github.com/tiltyard/tiltyard/internal/store"
)

// eventTypes has the type that each event has in a payload.
var eventTypes = map[record.WebhookEvent]string{
	record.EventRunFinished:       "run.finished",
	record.EventStatusChanged:     "submission.status_changed",
	record.EventBelowGate:         "submission.below_gate",
	record.EventExperimentDecided: "experiment.decided",
	record.EventAliasMoved:        "alias.moved",
	record.EventPing:              "webhook.ping",
}

// data is the part of a payload that depends on its type. A submissionID in it is sent as a slug, and a
// developerID as a uid. An empty one is null.
type (
	data         map[string]any
	submissionID string
	developerID  string
)

// RunFinished tells of a run that has ended in this transaction. The message may be empty.
func RunFinished(ctx context.Context, tx *store.Tx, r *ent.PipelineRun, message string) error {
	return emit(ctx, tx, record.EventRunFinished, data{
		"run": r.ID, "kind": r.Kind, "status": r.Status, "message": orNull(message),
		"submission": submissionID(r.SubmissionID), "developer": developerID(r.DeveloperID),
	})
}

// StatusChanged tells of a move of a submission's status.
func StatusChanged(ctx context.Context, tx *store.Tx, sub *ent.Submission, change *ent.StatusChange) error {
	return emit(ctx, tx, record.EventStatusChanged, data{
		"submission": sub.Slug, "developer": developerID(sub.DeveloperID),
		"from": change.From, "to": change.To, "reason": change.Reason, "actor": change.Actor, "detail": change.Detail,
	})
}

// BelowGate tells of a new score that does not pass the safety gate.
func BelowGate(ctx context.Context, tx *store.Tx, id, gateStatus string, score record.FamilyFriendly) error {
	sub, err := tx.Submission.Query().Where(submission.ID(id)).
		WithAliases(func(q *ent.SubmissionAliasQuery) { q.Order(submissionalias.ByName()) }).Only(ctx)
	if err != nil {
		return fmt.Errorf("read the submission that is below the gate: %w", err)
	}
	aliases := []string{}
	for _, alias := range sub.Edges.Aliases {
		aliases = append(aliases, alias.Name)
	}
	return emit(ctx, tx, record.EventBelowGate, data{
		"submission": sub.Slug, "developer": developerID(sub.DeveloperID), "aliases": aliases,
		"safetyGate": gateStatus, "score": score.Score, "low": score.Low, "gate": score.Gate,
	})
}

// ExperimentDecided tells of an experiment that has got its verdict.
func ExperimentDecided(ctx context.Context, tx *store.Tx, e *ent.ABTest) error {
	return emit(ctx, tx, record.EventExperimentDecided, data{
		"experiment": e.ID, "developer": developerID(e.DeveloperID), "verdict": e.Verdict, "detail": e.Detail,
		"incumbent": submissionID(e.AID), "winner": submissionID(e.WinnerID), "promoted": e.Promoted,
	})
}

// AliasMoved tells of a change of an alias.
func AliasMoved(ctx context.Context, tx *store.Tx, change *ent.AliasChange) error {
	return emit(ctx, tx, record.EventAliasMoved, data{
		"alias": change.Name, "number": change.Number, "from": submissionID(change.FromID), "to": submissionID(change.ToID),
		"reason": change.Reason, "actor": change.Actor, "detail": change.Detail,
	})
}

// emit writes a delivery for each webhook that wants the event.
func emit(ctx context.Context, tx *store.Tx, event record.WebhookEvent, d data) error {
	hooks, err := tx.Webhook.Query().Where(entwebhook.Enabled(true)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the webhooks: %w", err)
	}
	hooks = slices.DeleteFunc(hooks, func(hook *ent.Webhook) bool { return !slices.Contains(hook.Events, event) })
	if len(hooks) == 0 {
		return nil
	}
	payload, err := encode(ctx, tx, event, d)
	if err != nil {
		return err
	}
	for _, hook := range hooks {
		if _, err := createDelivery(ctx, tx, hook, event, payload); err != nil {
			return err
		}
	}
	return nil
}

func encode(ctx context.Context, tx *store.Tx, event record.WebhookEvent, d data) (string, error) {
	for key, value := range d {
		named, err := withName(ctx, tx, value)
		if err != nil {
			return "", fmt.Errorf("name the %s of a %s: %w", key, eventTypes[event], err)
		}
		d[key] = named
	}
	payload, err := json.Marshal(struct {
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
		Data      data      `json:"data"`
	}{eventTypes[event], time.Now().UTC().Truncate(time.Microsecond), d})
	if err != nil {
		return "", fmt.Errorf("encode a %s: %w", eventTypes[event], err)
	}
	return string(payload), nil
}

func withName(ctx context.Context, tx *store.Tx, value any) (any, error) {
	if value == submissionID("") || value == developerID("") {
		return nil, nil
	}
	switch id := value.(type) {
	case submissionID:
		return tx.Submission.Query().Where(submission.ID(string(id))).Select(submission.FieldSlug).String(ctx)
	case developerID:
		account, err := tx.Developer.Get(ctx, string(id))
		if err != nil {
			return nil, err
		}
		return account.UID, nil
	}
	return value, nil
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
