package logs

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

type fixture struct {
	*Service
	t *testing.T
	// Each context has its viewer. system sees every row.
	admin, owner, system context.Context
}

func setup(t *testing.T, adjust ...func(*board.Config)) *fixture {
	config := board.Config{MinBattles: 200, Prior: 1, Interval: time.Millisecond, FullFitUpTo: 100, RefitEvery: time.Hour}
	for _, fn := range adjust {
		fn(&config)
	}
	db := storetest.Open(t)
	boards := board.NewCache(db, entsub.StatusEQ(entsub.StatusDEPLOYED), config)
	t.Cleanup(boards.Close)
	return &fixture{
		Service: New(db, boards, nil, battlelog.Options{}), t: t, system: viewer.System(t.Context()),
		admin: storetest.Developer(t, db, "admin", viewer.Admin), owner: storetest.Developer(t, db, "owner", viewer.Developer),
	}
}

func (f *fixture) rows() []*board.Row {
	ratings, err := f.boards.Fresh(f.system)
	require.NoError(f.t, err)
	return ratings.View(board.Query{}).Rows
}

func (f *fixture) mustImport(log string) *ent.BattleImport {
	row, _, err := f.Import(f.admin, "log", strings.NewReader(log))
	require.NoError(f.t, err)
	return row
}

// chainLog has each of the models beat the next.
func chainLog(models int) string {
	log := "model_a,model_b,winner,judge\n"
	for i := range models - 1 {
		log += fmt.Sprintf("m%d,m%d,model_a,voter%d\n", i, i+1, i%3)
	}
	return log
}

func (f *fixture) rowsOfImports() []int {
	read := f.db.Read
	return []int{
		read.BattleImport.Query().CountX(f.system), read.Submission.Query().CountX(f.system), read.PairCount.Query().CountX(f.system),
		read.StatusChange.Query().CountX(f.system), read.StoredRating.Query().CountX(f.system), read.RatingSnapshot.Query().CountX(f.system),
		read.VoterCount.Query().CountX(f.system),
	}
}

func TestAnImportOfSeveralWritesComesAndGoesWhole(t *testing.T) {
	t.Parallel()
	f := setup(t)
	const models = rowsPerWrite + 20
	row, repeat, err := f.Import(f.admin, "chain", strings.NewReader(chainLog(models)))
	require.NoError(t, err)
	assert.False(t, repeat)
	require.Len(t, f.rows(), models)
	assert.Equal(t, "log-m0_v1", f.rows()[0].Slug)

	require.NoError(t, f.DeleteImport(f.admin, row.ID))
	assert.Equal(t, make([]int, 7), f.rowsOfImports())
	assert.True(t, fault.Is(f.DeleteImport(f.admin, row.ID), fault.NotFound))
}

func TestAnUploadThatBreaksOffStoresNothing(t *testing.T) {
	t.Parallel()
	f := setup(t)
	_, _, err := f.Import(f.admin, "cut", io.MultiReader(strings.NewReader(chainLog(9)), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.Error(t, err)
	assert.Equal(t, make([]int, 7), f.rowsOfImports())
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
	require.NoError(t, f.db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		tx.BattleImport.Update().SetTouchedAt(time.Now().Add(-2 * abandonedAfter)).ExecX(ctx)
		return board.Invalidate(ctx, tx)
	}))
	require.Equal(t, []int{1, 4, 3, 4, 0, 0, 3}, f.rowsOfImports())

	assert.Empty(t, f.rows())
	assert.Zero(t, f.db.Read.Submission.Query().CountX(f.owner))
	require.NoError(t, f.DeleteAbandoned(t.Context()))
	assert.Equal(t, make([]int, 7), f.rowsOfImports())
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

func TestImportsThatFitAloneButNotTogetherAreRefused(t *testing.T) {
	t.Parallel()
	f := setup(t, func(c *board.Config) { c.MaxEntries = 100 })
	other := regexp.MustCompile(`m(\d)`).ReplaceAllString(chainLog(6), "n$1")
	f.mustImport(chainLog(12))
	before := f.rowsOfImports()

	_, _, err := f.Import(f.admin, "other", strings.NewReader(other))
	require.True(t, fault.Is(err, fault.LimitExceeded), err)
	assert.Equal(t, before, f.rowsOfImports())
	f.mustImport(chainLog(11))
	assert.Len(t, f.rows(), 12, "names that the history has take no further room")

	for _, row := range f.db.Read.BattleImport.Query().AllX(f.system) {
		require.NoError(t, f.DeleteImport(f.admin, row.ID))
	}
	f.mustImport(other)
	assert.Len(t, f.rows(), 6)
}

func TestAVoterInTwoLogsIsOneVoter(t *testing.T) {
	t.Parallel()
	f := setup(t)
	const header = "model_a,model_b,winner,worker\n"
	f.mustImport(header + strings.Repeat("a,b,model_a,ann\n", 90))
	assert.True(t, f.rows()[0].Rating.SingleVoter())
	second := f.mustImport(header + strings.Repeat("a,b,model_a,ann\na,b,model_b,bob\n", 30) + "a,b,tie,\n")
	best := f.rows()[0]
	assert.Equal(t, []int{2, 1, 2}, []int{best.Rating.NumVoters, best.Rating.NumUnattributed, best.WorstRank})
	for _, row := range f.db.Read.VoterCount.Query().AllX(f.system) {
		assert.Regexp(t, `^log_[0-9a-f]{12}$`, row.VoterID)
	}

	require.NoError(t, f.DeleteImport(f.admin, second.ID))
	assert.True(t, f.rows()[0].Rating.SingleVoter())
}

func TestAnImportYieldsToOneThatAnotherProcessHasFinished(t *testing.T) {
	t.Parallel()
	f := setup(t)
	row := f.mustImport(chainLog(3))
	require.NoError(t, f.db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		assert.True(t, fault.Is(requireHistory(ctx, tx, nil), fault.Conflict))
		return requireHistory(ctx, tx, []string{row.ID})
	}))
}
