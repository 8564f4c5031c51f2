package board

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
)

func TestASearchReadsEveryNameAndPassesOverPunctuation(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	f.play("cut_v1", "other_v2", 2, 1)
	f.write(func(ctx context.Context, tx *store.Tx) {
		tx.Submission.UpdateOneID("cut_v1").SetModelRepo("HuggingFaceTB/SmolLM2-135M-Instruct").SetModelName("Pocket").ExecX(ctx)
		tx.Submission.UpdateOneID("other_v2").SetDisplayName("LLaMA-2 日本語").ExecX(ctx)
	})
	b := f.saved()
	for search, want := range map[string][]string{
		"SmolLM2-135M-Instruct": {"cut_v1"}, "135m": {"cut_v1"}, "pocket": {"cut_v1"},
		"llama 2": {"other_v2"}, "llama2": {"other_v2"}, "日本": {"other_v2"}, "other_v2": {"other_v2"},
		"llama 3": nil, "v2 llama": nil,
	} {
		var found []string
		for _, row := range b.View(Query{Filter: Filter{Search: &search}}).Rows {
			found = append(found, row.ID)
		}
		assert.Equal(t, want, found, search)
	}
}

// longerWins returns votes between two equals, in which the longer reply wins so many times in ten.
func longerWins(a, b string, times int) []Vote {
	var all []Vote
	for _, seats := range [][2]string{{a, b}, {b, a}} {
		for bucket, aWins := range map[int]int{4: times, -4: 10 - times} {
			for _, v := range votes("", seats[0], seats[1], aWins, 10-aWins) {
				v.Bucket = bucket
				all = append(all, v)
			}
		}
	}
	return all
}

func TestAnImportLeavesTheAdjustedBoardOfTheServersOwnModelsAlone(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	f.count(AddVotes, append(longerWins("a", "b", 3), slices.Repeat([]Vote{{AID: "a", BID: "b", Bucket: 4, Score: 1}}, 5)...))
	adjusted := Query{Method: Method{Adjusted: true}}
	before := f.saved()
	require.Negative(t, before.View(adjusted).LengthEffect.Value)

	f.write(func(ctx context.Context, tx *store.Tx) {
		for _, id := range []string{"x", "y", "z"} {
			tx.Submission.Create().SetID(id).SetSlug(id).SetDeveloperID(f.owner).SetKind(entsub.KindIMPORTED).SetStatus(entsub.StatusINACTIVE).
				SetModelName(id).SetDisplayName(id).SetModelGroup(id).ExecX(ctx)
		}
	})
	f.count(AddVotes, slices.Concat(longerWins("x", "y", 9), longerWins("y", "z", 9)))
	after := f.saved()

	lead := func(b *Board) float64 { return b.Row("a", true).Rating.Value - b.Row("b", true).Rating.Value }
	assert.InDelta(t, lead(before), lead(after), 1e-6)
	assert.InDelta(t, before.View(adjusted).LengthEffect.Value, after.View(adjusted).LengthEffect.Value, 1e-6)
	adjusted.KindIn = []entsub.Kind{entsub.KindIMPORTED}
	assert.Greater(t, after.View(adjusted).LengthEffect.Value, 300.0)
}
