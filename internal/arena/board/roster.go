package board

import (
	"cmp"
	"context"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/lookup"
)

// Entry is what the board filters and orders a submission by.
type Entry struct {
	ID, Slug, ModelGroup, Developer string

	Kind      entsub.Kind
	Status    entsub.Status
	CreatedAt time.Time

	Parameters                 *int64
	FamilyFriendly, Throughput *float64

	otherLength bool
	searchable  string
}

// roster lists the public submissions.
type roster struct {
	byID map[string]*Entry
	// live lists those that take battles.
	live   []string
	rated  int
	pinned string
}

func loadRoster(ctx context.Context, client *ent.Client, takesBattles predicate.Submission, config Config) (*roster, error) {
	columns := []string{
		entsub.FieldDeveloperID, entsub.FieldSlug, entsub.FieldDisplayName, entsub.FieldModelGroup, entsub.FieldKind, entsub.FieldStatus,
		entsub.FieldCreatedAt, entsub.FieldModelNumParameters, entsub.FieldFamilyFriendlyScore, entsub.FieldThroughput, entsub.FieldNumBattles,
		entsub.FieldModelName, entsub.FieldModelRepo,
	}
	if config.OutputTokens > 0 {
		columns = append(columns, entsub.FieldGenerationParams)
	}
	subs, err := client.Submission.Query().Where(entsub.Private(false)).WithDeveloper().Select(columns...).All(ctx)
	if err != nil {
		return nil, err
	}
	r := &roster{byID: make(map[string]*Entry, len(subs))}
	for _, sub := range subs {
		entry := &Entry{
			ID: sub.ID, Slug: sub.Slug, ModelGroup: sub.ModelGroup, Developer: sub.Edges.Developer.UID,
			Kind: sub.Kind, Status: sub.Status, CreatedAt: sub.CreatedAt, Parameters: sub.ModelNumParameters,
			FamilyFriendly: sub.FamilyFriendlyScore, Throughput: sub.Throughput, otherLength: config.otherLength(sub),
			searchable: searchable(sub.Slug, sub.DisplayName, sub.ModelName, *cmp.Or(sub.ModelRepo, new(""))),
		}
		r.byID[sub.ID] = entry
		r.rated += flag(sub.NumBattles > 0)
	}
	if err := r.findPinned(ctx, client, config.PinSlug); err != nil {
		return nil, err
	}
	if err := r.measureBlends(ctx, client, config); err != nil {
		return nil, err
	}
	r.live, err = client.Submission.Query().Where(takesBattles).Order(entsub.ByID()).IDs(ctx)
	return r, err
}

// findPinned pins nothing while the name is not that of one public submission.
func (r *roster) findPinned(ctx context.Context, client *ent.Client, name string) error {
	if name == "" {
		return nil
	}
	sub, err := lookup.Submission(ctx, client, name)
	if err == nil && !sub.Private {
		r.pinned = sub.ID
	}
	_, internal := fault.Split(err)
	return internal
}

// measureBlends gives a blend the output length of its members.
func (r *roster) measureBlends(ctx context.Context, client *ent.Client, config Config) error {
	if config.OutputTokens == 0 {
		return nil
	}
	blends, err := client.Submission.Query().Where(entsub.KindEQ(entsub.KindBLEND)).WithMembers().All(ctx)
	if err != nil {
		return err
	}
	for _, blend := range blends {
		if entry := r.byID[blend.ID]; entry != nil {
			entry.otherLength = config.otherLength(blend)
		}
	}
	return nil
}
