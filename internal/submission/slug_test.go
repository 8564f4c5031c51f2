package submission_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestSlugsAreThoseThatChaiversePublished(t *testing.T) {
	for _, c := range []struct {
		repo    string
		version int
		slug    string
	}{
		{"ChaiML/Niklaus-Mikaelson250511093630_preference_dpo", 1, "chaiml-niklaus-mikaelso_39599_v1"},
		{"ChaiML/nitral-dpos1-beta06-exp1-10kpref-1800-lowlr-2e-2-1", 12, "chaiml-nitral-dpos1-bet_5231_v12"},
		{"mistralai/Mistral-Nemo-Instruct-2407", 569, "mistralai-mistral-nem_93303_v569"},
		{"ChaiML/mistral_24b_2048_120_max_top_10k_new_rm_1236_instruct_merged", 1, "chaiml-mistral-24b-2048_87264_v1"},
		{"ChaiML/mistral_24b_2048_120_max_top_10k_new_rm_927_instruct_merged", 1, "chaiml-mistral-24b-2048_91866_v1"},
		{"Qwen/Qwen2.5-3B-Instruct", 19, "qwen-qwen2-5-3b-instruct_v19"},
	} {
		assert.Equal(t, c.slug, submission.Slug(c.repo, c.version))
	}
}

func TestANameInAnyScriptGetsASlugThatCanBeTyped(t *testing.T) {
	for name, want := range map[string]string{
		"日本語": `^model_\d+_v1$`, "!?": `^model_\d+_v1$`, "Qwen 日本語 7B": `^qwen-7b_\d+_v1$`, "Émile": `^emile_v1$`, "(beta) x": `^beta--x_v1$`,
	} {
		assert.Regexp(t, want, submission.Slug(name, 1))
	}
	assert.NotEqual(t, submission.Slug("日本語", 1), submission.Slug("中文版", 1))
	assert.Equal(t, submission.Slug("Модель", 1), submission.Slug("модель", 1))
}

func TestASlugIsShortAndPlain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slug := submission.Slug(rapid.StringN(1, 100, -1).Draw(t, "repo"), rapid.IntRange(1, 1<<30).Draw(t, "version"))
		assert.LessOrEqual(t, len(slug), 32)
		assert.Regexp(t, `^[a-z0-9][a-z0-9-]*(_\d+)?_v\d+$`, slug)
	})
}

func TestReposThatCollideTakeTheNextFreeVersion(t *testing.T) {
	db := storetest.Open(t)
	owner := viewer.From(storetest.Developer(t, db, "dev", viewer.Developer))
	var slugs []string
	for _, repo := range []string{"a/b.c", "a/b_c", "A/B.C", "a/b_c", "a/other"} {
		slugs = append(slugs, storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Submission, error) {
			name, err := submission.NextName(ctx, tx.Client, repo)
			require.NoError(t, err)
			return name.Set(tx.Submission.Create()).SetDeveloperID(owner.DeveloperID).SetKind(entsub.KindBASIC).
				SetModelName(repo).SetDisplayName(repo).SetModelGroup(repo).Save(ctx)
		}).Slug)
	}
	assert.Equal(t, []string{"a-b-c_v1", "a-b-c_v2", "a-b-c_v3", "a-b-c_v4", "a-other_v1"}, slugs)
}
