package usage

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

var oneReply = record.Cost{Replies: 1, InputTokens: 10, OutputTokens: 3, Seconds: 0.5}

func TestEveryReplyOfEveryProcessCountsOnce(t *testing.T) {
	t.Parallel()
	dbs := storetest.OpenForAllProcesses(t)
	admin := storetest.Developer(t, dbs[0], "root", viewer.Admin)
	sub := storetest.Submission(admin, t, dbs[0], "alder_v1", submission.StatusDEPLOYED)
	var all sync.WaitGroup
	for _, db := range dbs {
		s := New(db)
		for range 4 {
			all.Go(func() {
				for range 5 {
					s.Record(admin, sub, oneReply)
					assert.NoError(t, s.Flush(t.Context()))
				}
			})
		}
	}
	all.Wait()
	report, err := New(dbs[0]).Report(admin, nil, Filter{}, 0, 10)
	require.NoError(t, err)
	n := int64(20 * len(dbs))
	assert.Equal(t, Amount{n, 10 * n, 3 * n, 0.5 * float64(n)}, report.Total)
}

func TestRecordingNeedsNoTransactionAndAFailedFlushLosesNothing(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	s, admin := New(db), storetest.Developer(t, db, "root", viewer.Admin)
	sub := storetest.Submission(admin, t, db, "alder_v1", submission.StatusDEPLOYED)
	require.NoError(t, db.Write(admin, func(ctx context.Context, _ *store.Tx) error {
		s.Record(admin, sub, oneReply)
		assert.Error(t, s.Flush(ctx), "a transaction cannot begin inside another")
		return nil
	}))
	report, err := s.Report(admin, nil, Filter{}, 0, 10)
	require.NoError(t, err)
	assert.EqualValues(t, 1, report.Total.Replies)
}

func TestAReportIsBrokenDownFilteredAndPaged(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	s, admin, ada := New(db), storetest.Developer(t, db, "root", viewer.Admin), storetest.Developer(t, db, "ada", viewer.Developer)
	alder := storetest.Submission(ada, t, db, "alder_v1", submission.StatusDEPLOYED)
	birch := storetest.Submission(ada, t, db, "birch_v1", submission.StatusDEPLOYED)
	adaID, rootID := viewer.From(ada).DeveloperID, viewer.From(admin).DeveloperID
	s.add(key{"2024-02-28", alder.ID, adaID}, Amount{Replies: 1, EngineSeconds: 1})
	s.add(key{"2024-02-29", alder.ID, rootID}, Amount{Replies: 2, EngineSeconds: 2})
	s.add(key{"2024-02-29", birch.ID, adaID}, Amount{Replies: 4, EngineSeconds: 4})
	replies := func(filter Filter, offset int, by ...Dimension) (counts []int64) {
		if filter.To == nil {
			filter.To = new("2024-03-01")
		}
		report, err := s.Report(admin, by, filter, offset, 2)
		require.NoError(t, err)
		for _, row := range report.Rows {
			counts = append(counts, row.Replies)
		}
		return counts
	}
	assert.Equal(t, []int64{6, 1}, replies(Filter{}, 0, ByDay, ByDay))
	assert.Equal(t, []int64{4, 3}, replies(Filter{}, 0, BySubmission))
	assert.Equal(t, []int64{5, 2}, replies(Filter{}, 0, ByDeveloper))
	assert.Equal(t, []int64{1}, replies(Filter{}, 2, ByDay, BySubmission))
	assert.Empty(t, replies(Filter{}, 9, ByDay))
	assert.Equal(t, []int64{1}, replies(Filter{Submission: new("alder_v1"), Developer: new("ada")}, 0))
	assert.Equal(t, []int64{1}, replies(Filter{From: new("2023-02-28"), To: new("2024-02-28")}, 0))
	assert.Equal(t, []int64{0}, replies(Filter{From: new("2024-03-01")}, 0))

	for code, filter := range map[fault.Code]Filter{
		fault.InvalidInput: {From: new("yesterday")},
		fault.OutOfRange:   {From: new(time.Now().UTC().AddDate(0, 0, -maxDays).Format(time.DateOnly))},
		fault.NotFound:     {Developer: new("nobody")},
	} {
		_, err := s.Report(admin, nil, filter, 0, 1)
		assert.True(t, fault.Is(err, code), err)
	}
}
