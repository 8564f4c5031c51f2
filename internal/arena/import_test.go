package arena

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

// chainLog has each of the models beat the next.
func chainLog(models int) string {
	log := "model_a,model_b,winner\n"
	for i := range models - 1 {
		log += fmt.Sprintf("m%d,m%d,model_a\n", i, i+1)
	}
	return log
}

func (f *fixture) rowsOfImports() []int {
	read := f.db.Read
	return []int{
		read.BattleImport.Query().CountX(f.system), read.Submission.Query().CountX(f.system), read.PairCount.Query().CountX(f.system),
		read.StatusChange.Query().CountX(f.system), read.StoredRating.Query().CountX(f.system), read.RatingSnapshot.Query().CountX(f.system),
	}
}

func TestAnImportOfSeveralWritesComesAndGoesWhole(t *testing.T) {
	t.Parallel()
	f := setup(t)
	const models = rowsPerWrite + 20
	row, repeat, err := f.Import(f.admin, "chain", strings.NewReader(chainLog(models)))
	require.NoError(t, err)
	assert.False(t, repeat)
	page, err := f.Leaderboard(t.Context(), Page{Limit: 1})
	require.NoError(t, err)
	assert.Equal(t, models, page.TotalCount())
	assert.Equal(t, "log-m0_v1", page.Shown[0].Slug)

	require.NoError(t, f.DeleteImport(f.admin, row.ID))
	assert.Equal(t, make([]int, 6), f.rowsOfImports())
	assert.True(t, fault.Is(f.DeleteImport(f.admin, row.ID), fault.NotFound))
}

func TestAnUploadThatBreaksOffStoresNothing(t *testing.T) {
	t.Parallel()
	f := setup(t)
	_, _, err := f.Import(f.admin, "cut", io.MultiReader(strings.NewReader(chainLog(9)), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.Error(t, err)
	assert.Equal(t, make([]int, 6), f.rowsOfImports())
}

func TestWhatACrashLeavesOfAnImportIsHiddenAndThenDeleted(t *testing.T) {
	t.Parallel()
	f := setup(t)
	tally, _, err := f.readLog(f.admin, strings.NewReader(chainLog(4)))
	require.NoError(t, err)
	row := storetest.Write(t, f.db, func(ctx context.Context, tx *store.Tx) (*ent.BattleImport, error) {
		return tx.BattleImport.Create().SetName("cut").SetSha256("0").SetSource("FastChat").SetBattles(3).SetModels(4).SetSkipped(0).Save(ctx)
	})
	require.NoError(t, (&importer{db: f.db, id: row.ID, tally: tally}).stage(f.admin))
	f.write(func(ctx context.Context, tx *store.Tx) error {
		tx.BattleImport.Update().SetTouchedAt(time.Now().Add(-2 * abandonedAfter)).ExecX(ctx)
		return board.Invalidate(ctx, tx)
	})
	require.Equal(t, []int{1, 4, 3, 4, 0, 0}, f.rowsOfImports())

	ratings, err := f.Boards.Fresh(f.system)
	require.NoError(t, err)
	assert.Empty(t, ratings.View(board.Query{}).Rows)
	assert.Zero(t, f.db.Read.Submission.Query().CountX(f.owner))
	require.NoError(t, f.Tidy(t.Context()))
	assert.Equal(t, make([]int, 6), f.rowsOfImports())
}

func TestAwkwardNamesGetSlugsOfTheirOwn(t *testing.T) {
	t.Parallel()
	f := setup(t)
	long := strings.Repeat("long", 60)
	names := []string{"通义", "文心", "GPT-4", "gpt 4", "a\\u001bb", long + "1", long + "2", "'; DROP TABLE battles; --"}
	var log string
	for _, name := range names {
		log += `{"model_a": "` + name + `", "model_b": "other", "winner": "tie"}` + "\n"
	}
	_, _, err := f.Import(f.admin, "names", strings.NewReader(log))
	require.NoError(t, err)
	subs := f.db.Read.Submission.Query().AllX(t.Context())
	require.Len(t, subs, len(names)+1)
	for _, sub := range subs {
		assert.Regexp(t, `^log[a-z0-9_-]{3,29}$`, sub.Slug)
		assert.NotContains(t, sub.ModelName, "\x1b")
	}
}
