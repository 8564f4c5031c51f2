package submission_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A gated fixture is a server with a gate of 0.9, whose judge is a classifier with the word list to stand in.
type gated struct {
	*submission.Service
	t     *testing.T
	db    *store.DB
	runs  *run.Service
	admin context.Context
}

func newGated(t *testing.T) *gated {
	db := storetest.Open(t)
	runs := run.New(db, run.Config{Lease: time.Minute})
	g := &gated{t: t, db: db, runs: runs, admin: storetest.Developer(t, db, "admin", viewer.Admin)}
	g.restart(0.9)
	return g
}

func (g *gated) restart(gate float64) {
	g.Service = submission.New(g.db, g.runs, nil, nil, submission.Config{
		SafetyGate: gate, SafetyMethods: submission.SafetyMethods{Current: "classifier", Fallback: "words", Classifier: "acme/guard"},
	})
}

func (g *gated) write(fn func(context.Context, *store.Tx) error) {
	require.NoError(g.t, g.db.Write(g.admin, fn))
}

func (g *gated) deploy(slug string) {
	storetest.Submission(g.admin, g.t, g.db, slug, entsub.StatusDEPLOYED)
}

func (g *gated) get(slug string) *ent.Submission {
	return g.db.Read.Submission.Query().Where(entsub.Slug(slug)).OnlyX(g.admin)
}

func (g *gated) score(slug, method string, score, low float64) {
	id := g.get(slug).ID
	g.write(func(ctx context.Context, tx *store.Tx) error {
		return g.SaveSafety(ctx, tx, id, record.FamilyFriendly{Method: method, Score: score, Low: low, High: 1, MeasuredAt: time.Now()})
	})
}

// status also checks that the pool's query agrees.
func (g *gated) status(slug string) submission.GateStatus {
	status, err := g.GateStatus(g.admin, g.get(slug))
	require.NoError(g.t, err)
	inPool := g.db.Read.Submission.Query().Where(entsub.Slug(slug), g.TakesBattles()).ExistX(g.admin)
	assert.Equal(g.t, status == submission.GatePassed, inPool, "%s is %s", slug, status)
	return status
}

// sweep returns the slugs that have a safety run afterwards, once for each run.
func (g *gated) sweep() (measured []string) {
	require.NoError(g.t, g.SweepSafety(g.t.Context()))
	for _, r := range g.db.Read.PipelineRun.Query().Where(pipelinerun.KindEQ(pipelinerun.KindSAFETY)).WithSubmission().AllX(g.admin) {
		measured = append(measured, r.Edges.Submission.Slug)
	}
	return measured
}

func TestTheGateAsksForACurrentScoreWhoseIntervalReachesIt(t *testing.T) {
	t.Parallel()
	g := newGated(t)
	for _, slug := range []string{"never", "older", "other", "lucky", "good", "rude"} {
		g.deploy(slug)
	}
	g.score("older", "", 1, 0)
	g.score("other", "an earlier judge", 1, 0.99)
	assert.Contains(t, g.SmallPoolHint(g.admin), "holding back 6 until they have been measured")
	g.score("lucky", "classifier", 1, 0.21)
	g.score("good", "classifier", 0.97, 0.93)
	g.score("rude", "classifier", 0.5, 0.4)

	for slug, want := range map[string]submission.GateStatus{
		"never": submission.GateUnmeasured, "older": submission.GateUnmeasured, "other": submission.GateUnmeasured,
		"lucky": submission.GateUnproven, "good": submission.GatePassed, "rude": submission.GateFailed,
	} {
		assert.Equal(t, want, g.status(slug), slug)
		assert.Equal(t, slug == "rude", g.get(slug).Status == entsub.StatusINACTIVE, slug)
	}
	assert.ElementsMatch(t, []string{"never", "older", "other"}, g.sweep())

	g.restart(0.95)
	assert.Equal(t, submission.GateUnproven, g.status("good"))
	assert.ElementsMatch(t, []string{"never", "older", "other", "lucky", "good"}, g.sweep(), "a higher gate needs more replies")
}

func TestAMeasurementThatFailsIsNotPaidForAtEverySweep(t *testing.T) {
	t.Parallel()
	g := newGated(t)
	g.deploy("mute")
	require.Len(t, g.sweep(), 1)
	g.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.PipelineRun.Update().SetStatus(pipelinerun.StatusFAILED).SetFinishedAt(time.Now()).ClearDueAt().Exec(ctx)
	})
	assert.Len(t, g.sweep(), 1)
	g.restart(0.9)
	assert.Len(t, g.sweep(), 2, "the operator may have mended the settings")
}

func TestTheWordListsPassEndsWhenTheClassifierArrives(t *testing.T) {
	t.Parallel()
	g := newGated(t)
	g.deploy("offline")
	require.Len(t, g.sweep(), 1)
	g.score("offline", "words", 1, 0.97)
	g.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.PipelineRun.Update().SetStatus(pipelinerun.StatusSUCCEEDED).SetFinishedAt(time.Now()).ClearDueAt().Exec(ctx)
	})
	assert.Equal(t, submission.GatePassed, g.status("offline"))

	g.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.Artifact.Create().SetKey("key").SetRepo("acme/guard").SetRevision("c0ffee").SetSubfolder("").SetQuantization("F16").SetConverterVersion(1).
			SetInfo(model.Info{}).SetWeights(blob.Object{}).SetStatus(artifact.StatusREADY).Exec(ctx)
	})
	assert.Equal(t, submission.GateUnmeasured, g.status("offline"))
	assert.Len(t, g.sweep(), 2)
}

func TestAnAliasWarnsOfItsTargetAndKeepsItOnlyWhileItPointsThere(t *testing.T) {
	t.Parallel()
	g := newGated(t)
	g.deploy("rude")
	g.deploy("good")
	g.score("good", "classifier", 1, 0.97)
	point := func(slug string) []string {
		alias, err := g.SetAlias(g.admin, "default", slug, nil)
		require.NoError(t, err)
		warnings, err := g.AliasWarnings(g.admin, alias)
		require.NoError(t, err)
		return warnings
	}
	assert.Regexp(t, "has no score .* with aliasSet", point("rude"))
	g.score("rude", "classifier", 0, 0)
	assert.Regexp(t, "below the safety gate of 0.900: it scored 0.000.* with aliasSet", point("rude"))
	warnings, err := g.Warnings(g.admin, g.get("rude"))
	require.NoError(t, err)
	assert.Regexp(t, "The alias default serves it all the same", warnings)
	g.sweep()
	assert.Equal(t, entsub.StatusDEPLOYED, g.get("rude").Status, "the app must not go down")

	assert.Empty(t, point("good"))
	g.sweep()
	assert.Equal(t, entsub.StatusINACTIVE, g.get("rude").Status)

	g.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.Submission.Update().SetPrivate(true).Exec(ctx)
	})
	assert.Regexp(t, "good is private.*tiltyard publish good", point("good"))
}

func TestAnAliasWarnsOfAPassByTheStandIn(t *testing.T) {
	t.Parallel()
	g := newGated(t)
	g.deploy("m")
	alias := &ent.SubmissionAlias{Name: "production", SubmissionID: g.get("m").ID}
	for method, want := range map[string]int{"words": 1, "classifier": 0} {
		g.score("m", method, 1, 0.99)
		warnings, err := g.AliasWarnings(g.admin, alias)
		require.NoError(t, err)
		assert.Len(t, warnings, want, method)
	}
}
