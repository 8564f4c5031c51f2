package health

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

var (
	answered   = Attempt{Endpoint: true}
	badGateway = Attempt{Endpoint: true, Err: fault.New(fault.Unavailable, "The endpoint failed (HTTP 502).")}
	tooLong    = Attempt{Endpoint: true, Err: fault.New(fault.LimitExceeded, "The conversation is too long.")}
)

type fixture struct {
	*Monitor
	t             *testing.T
	system, owner context.Context
	// answer is what every question gets.
	answer    Attempt
	questions atomic.Int64
}

func setup(t *testing.T, slugs ...string) *fixture {
	t.Parallel()
	db := storetest.Open(t)
	f := &fixture{t: t, system: viewer.System(t.Context()), owner: storetest.Developer(t, db, "owner", viewer.Developer)}
	f.Monitor = &Monitor{
		DB: db, Rest: Rest{After: 3, For: time.Minute}, RetireAfter: time.Hour, HideFor: time.Hour,
		Pool: func() predicate.Submission { return submission.And(live(), submission.Private(false)) },
		Ask: func(context.Context, *ent.Submission) Attempt {
			f.questions.Add(1)
			return f.answer
		},
		Retire: func(ctx context.Context, tx *store.Tx, id, _ string) (bool, error) {
			return true, update(tx, id).SetStatus(submission.StatusINACTIVE).Exec(ctx)
		},
	}
	for _, slug := range slugs {
		storetest.Submission(f.owner, t, db, slug, submission.StatusDEPLOYED)
	}
	return f
}

func (f *fixture) get(slug string) *ent.Submission {
	return f.DB.Read.Submission.Query().Where(submission.Slug(slug)).OnlyX(f.system)
}

func (f *fixture) resting(slug string) bool {
	sub := f.get(slug)
	return f.Rest.Applies(sub.FailuresInARow, sub.FailedAt)
}

func (f *fixture) live() int { return f.DB.Read.Submission.Query().Where(live()).CountX(f.system) }

func (f *fixture) callers(times int, attempt Attempt, slugs ...string) {
	for _, slug := range slugs {
		for range times {
			require.NoError(f.t, Record(f.system, f.DB, f.get(slug), attempt, nil))
		}
	}
}

func (f *fixture) sweep() {
	var checks sync.WaitGroup
	f.startChecks(f.system, &checks)
	checks.Wait()
}

// pass moves all that has happened into the past.
func (f *fixture) pass(d time.Duration) {
	for id, at := range f.asked {
		f.asked[id] = at.Add(-d)
	}
	require.NoError(f.t, f.DB.Write(f.system, func(ctx context.Context, tx *store.Tx) error {
		for _, sub := range tx.Submission.Query().Where(submission.FailedAtNotNil()).AllX(ctx) {
			earlier := update(tx, sub.ID).SetFailedAt(sub.FailedAt.Add(-d))
			if sub.FailingSince != nil {
				earlier.SetFailingSince(sub.FailingSince.Add(-d))
			}
			earlier.ExecX(ctx)
		}
		return nil
	}))
}

func (f *fixture) watch(minutes int) {
	for range minutes {
		f.pass(time.Minute)
		f.sweep()
	}
}

func TestRefusedInputNeverCounts(t *testing.T) {
	f := setup(t, "a", "b", "c")
	f.answer = answered
	f.callers(30, tooLong, "a")
	f.sweep()
	assert.False(t, f.resting("a"))
	assert.Zero(t, f.DB.Read.ReplyFailure.Query().CountX(f.system))
	assert.Zero(t, f.questions.Load(), "it may yet answer a caller")

	f.watch(70)
	assert.Equal(t, 3, f.live())
	assert.EqualValues(t, 1, f.questions.Load(), "one answer ends the suspicion")
}

func TestAnEndpointThatRefusesEverybodyIsFoundOut(t *testing.T) {
	f := setup(t, "a", "b", "c")
	f.answer = tooLong
	f.callers(1, tooLong, "a")
	f.watch(3)
	assert.True(t, f.resting("a"))
	assert.Equal(t, 1, f.DB.Read.ReplyFailure.Query().CountX(f.system))
	assert.Zero(t, f.DB.Read.ReplyFailure.Query().CountX(f.owner), "a battle may have led to the check")
	f.watch(57)
	assert.Equal(t, 3, f.live())
	f.watch(1)
	assert.Equal(t, submission.StatusINACTIVE, f.get("a").Status)
}

func TestACallerWhoProvokesFailuresCannotKeepAModelResting(t *testing.T) {
	f := setup(t, "a", "b", "c")
	f.answer = answered
	for range 3 {
		f.callers(10, badGateway, "a")
		require.True(t, f.resting("a"))
		f.sweep()
		require.False(t, f.resting("a"))
	}
}

func TestAShortOutageAndThenSilenceRetiresNobody(t *testing.T) {
	f := setup(t, "a", "b", "c", "d")
	f.answer = badGateway
	f.callers(12, badGateway, "a", "b", "c", "d")
	f.sweep()
	f.sweep()
	assert.EqualValues(t, 4, f.questions.Load(), "each is asked once in a rest")

	f.answer = answered
	f.pass(2 * time.Hour)
	f.sweep()
	assert.Equal(t, 4, f.live())
	assert.Zero(t, f.DB.Read.Submission.Query().Where(submission.FailedAtNotNil()).CountX(f.system))
}

func TestTimeWithoutAServerIsNoTimeOfFailing(t *testing.T) {
	f := setup(t, "a", "b", "c")
	f.answer = badGateway
	f.callers(12, badGateway, "a")
	f.pass(24 * time.Hour)
	f.callers(1, badGateway, "a")
	f.sweep()
	assert.Equal(t, 3, f.live())
	f.watch(60)
	assert.Equal(t, 2, f.live())
}

func TestAQuestionThatHadToWaitProvesNothing(t *testing.T) {
	f := setup(t, "a", "b", "c")
	f.RetireAfter, f.answer = time.Nanosecond, Attempt{Err: fault.New(fault.Timeout, "Too slow."), Waited: true}
	f.callers(12, badGateway, "a")
	f.watch(3)
	assert.EqualValues(t, 3, f.questions.Load())
	assert.Equal(t, 3, f.live())
	assert.Equal(t, 12, f.get("a").FailuresInARow)
}

func TestTheLastTwoAreNeverRetired(t *testing.T) {
	slugs := []string{"a", "b", "c", "d", "e", "private"}
	f := setup(t, slugs...)
	private := f.get("private")
	storetest.Write(t, f.DB, func(ctx context.Context, tx *store.Tx) (int, error) {
		return update(tx, private.ID).SetPrivate(true).Save(ctx)
	})
	f.RetireAfter, f.answer = time.Nanosecond, badGateway
	f.callers(10, badGateway, slugs...)
	f.watch(3)
	assert.Equal(t, 2, f.live())
	assert.Equal(t, 2, f.DB.Read.Submission.Query().Where(f.Pool()).CountX(f.system), "both take battles")
}

func TestAPanicInACheckEndsOnlyThatCheck(t *testing.T) {
	f := setup(t, "a")
	ask := f.Ask
	f.answer, f.Ask = answered, func(context.Context, *ent.Submission) Attempt { panic("in a check") }
	f.callers(3, badGateway, "a")
	f.sweep()
	f.Ask = ask
	f.watch(1)
	assert.Nil(t, f.get("a").FailedAt)
}

func TestAHealthyReplyTouchesNoDatabase(t *testing.T) {
	require.NoError(t, Record(t.Context(), nil, &ent.Submission{}, answered, nil))
}
