package run

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/runevent"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*Service
	t     *testing.T
	owner context.Context
}

func setup(t *testing.T) fixture {
	t.Parallel()
	db := storetest.Open(t)
	s := New(db, Config{Lease: time.Hour, Workers: map[Queue]int{QueueBuild: 2}})
	return fixture{s, t, storetest.Developer(t, db, "ada", viewer.Developer)}
}

func (f fixture) start() *ent.PipelineRun {
	return storetest.Write(f.t, f.db, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
		return f.Start(ctx, tx, Request{Kind: pipelinerun.KindDEPLOY, DeveloperID: viewer.From(f.owner).DeveloperID})
	})
}

func (f fixture) claim(id string) *Lease {
	lease, err := f.Claim(f.owner, Args{RunID: id, Fence: f.db.Read.PipelineRun.GetX(f.owner, id).Fence})
	require.NoError(f.t, err)
	return lease
}

func (f fixture) note(l *Lease, change func(*Journal)) error {
	return l.Write(f.owner, func(_ context.Context, _ *store.Tx, j *Journal) error {
		change(j)
		return nil
	})
}

func (f fixture) subscribe(ctx context.Context, id, cursor string) <-chan *ent.RunEvent {
	events, err := f.Follow(ctx, id, cursor)
	require.NoError(f.t, err)
	return events
}

func succeed(j *Journal) { j.Finish(pipelinerun.StatusSUCCEEDED, "") }

func drain(events <-chan *ent.RunEvent) (all []*ent.RunEvent) {
	for e := range events {
		all = append(all, e)
	}
	return all
}

func TestEverySubscriberGetsEveryEventOnce(t *testing.T) {
	f := setup(t)
	const batches, lines = 20, 40 // Three times what a feed holds.
	var all sync.WaitGroup
	for range 2 {
		id := f.start().ID
		check := func(got []*ent.RunEvent) {
			if !assert.Len(t, got, batches*lines+2) {
				return
			}
			for i, e := range got {
				assert.Equal(t, i+1, e.Number)
				if e.Kind == runevent.KindLog {
					assert.Equal(t, fmt.Sprint(id, i-1), *e.Message)
				}
			}
		}
		stalled, live := f.subscribe(f.owner, id, ""), f.subscribe(f.owner, id, "")
		all.Go(func() { check(drain(live)) })
		all.Go(func() { // Reconnects after every 37 events.
			var got []*ent.RunEvent
			for cursor := ""; len(got) == 0 || got[len(got)-1].Kind != runevent.KindRunFinished; {
				ctx, hangUp := context.WithCancel(f.owner)
				for e := range f.subscribe(ctx, id, cursor) {
					if got, cursor = append(got, e), Cursor(e); len(got)%37 == 0 {
						break
					}
				}
				hangUp()
			}
			check(got)
		})
		all.Go(func() {
			lease := f.claim(id)
			for batch := range batches {
				assert.NoError(t, f.note(lease, func(j *Journal) { //nolint:testifylint // require must not end another goroutine.
					for line := range lines {
						j.Log("", fmt.Sprint(id, batch*lines+line))
					}
				}))
			}
			assert.NoError(t, f.note(lease, succeed)) //nolint:testifylint // As above.
			check(drain(stalled))
			late := drain(f.subscribe(f.owner, id, ""))
			check(late)
			assert.Empty(t, drain(f.subscribe(f.owner, id, Cursor(late[len(late)-1]))))
		})
	}
	all.Wait()
}

func TestFollowRefusesStrangersAndForeignCursors(t *testing.T) {
	f := setup(t)
	a, b := f.claim(f.start().ID).Run, f.claim(f.start().ID).Run
	_, err := f.Follow(storetest.Developer(t, f.db, "eve", viewer.Developer), a.ID, "")
	assert.True(t, fault.Is(err, fault.NotFound))
	for _, cursor := range []string{"nonsense", Cursor(&ent.RunEvent{RunID: b.ID, Number: 1}), Cursor(&ent.RunEvent{RunID: a.ID, Number: 2})} {
		_, err = f.Follow(f.owner, a.ID, cursor)
		assert.Equal(t, "after", fault.As(err).Field)
	}
}

func TestLapsedLeaseCanWriteNothing(t *testing.T) {
	f := setup(t)
	r := f.start()
	paused := f.claim(r.ID)
	_, err := f.Claim(f.owner, Args{RunID: r.ID, Fence: r.Fence})
	require.ErrorIs(t, err, ErrLost, "the same job again")

	require.NoError(t, f.Sweep(f.owner))
	require.NoError(t, f.note(paused, func(j *Journal) { j.Run.DueAt = new(time.Now().Add(-time.Second)) }))
	require.NoError(t, f.Sweep(f.owner))
	require.ErrorIs(t, f.note(paused, succeed), ErrLost)

	next := f.claim(r.ID)
	assert.Equal(t, 1, next.Run.Crashes)
	require.NoError(t, next.Release(f.owner, 0, func(*Journal) {}))
	require.NoError(t, f.Recover(f.owner))
	assert.Equal(t, 1, f.claim(r.ID).Run.Crashes, "a run that was given back did not crash")
}

func TestCancelStopsTheWorker(t *testing.T) {
	f := setup(t)
	lease := f.claim(f.start().ID)
	held, stop := lease.Keep(f.owner)
	defer stop()
	require.NoError(t, f.note(lease, func(j *Journal) { j.StartStage(record.StageDownload) }))
	cancel := func(ctx context.Context, tx *store.Tx) error { return f.Cancel(ctx, tx, lease.Run.ID, "Enough.") }
	require.NoError(t, f.db.Write(f.owner, cancel))

	<-held.Done()
	require.ErrorIs(t, context.Cause(held), ErrLost)
	for _, stage := range f.db.Read.PipelineRun.GetX(f.owner, lease.Run.ID).Stages {
		assert.Equal(t, record.StageCanceled, stage.Status)
	}
	assert.True(t, fault.Is(f.db.Write(f.owner, cancel), fault.InvalidState))
}

func TestProgressIsMergedAndEndsComplete(t *testing.T) {
	f := setup(t)
	lease := f.claim(f.start().ID)
	require.NoError(t, f.note(lease, func(j *Journal) { j.StartStage(record.StageDownload) }))
	for done := range int64(1001) {
		lease.Progress(record.StageDownload, done, 1000, "bytes")
	}
	require.NoError(t, f.note(lease, succeed))
	events := drain(f.subscribe(f.owner, lease.Run.ID, ""))
	require.Len(t, events, 5)
	assert.Equal(t, &record.Progress{Done: 1000, Total: 1000, Unit: "bytes"}, events[2].Progress)
}

func TestQueuedRunNamesItsPosition(t *testing.T) {
	f := setup(t)
	assert.Nil(t, f.start().WaitingFor)
	assert.Nil(t, f.start().WaitingFor)
	third := f.start()
	assert.Contains(t, *third.WaitingFor, "position 1")
	assert.Nil(t, f.claim(third.ID).Run.WaitingFor)
}

func TestWatchFollowsADevelopersRuns(t *testing.T) {
	f := setup(t)
	runs, err := f.Watch(f.owner, ScopeOwn)
	require.NoError(t, err)
	id := f.start().ID
	assert.Equal(t, pipelinerun.StatusQUEUED, (<-runs).Status)
	lease := f.claim(id)
	assert.Equal(t, pipelinerun.StatusRUNNING, (<-runs).Status)
	require.NoError(t, f.note(lease, succeed))
	assert.Equal(t, pipelinerun.StatusSUCCEEDED, (<-runs).Status)
}

func FuzzCursor(f *testing.F) {
	r := &ent.PipelineRun{ID: "run_1", LastEvent: 9}
	f.Add(Cursor(&ent.RunEvent{RunID: r.ID, Number: 3}))
	f.Fuzz(func(t *testing.T, cursor string) {
		number, err := parseCursor(cursor, r)
		require.True(t, err == nil || fault.Is(err, fault.InvalidInput))
		require.True(t, number >= 0 && number <= r.LastEvent)
	})
}
