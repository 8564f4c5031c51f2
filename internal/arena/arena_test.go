package arena

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A fixture is an arena whose submissions are endpoints of the developer owner.
type fixture struct {
	*Service
	t *testing.T
	// Each context has its viewer. system sees every row.
	admin, owner, app, system context.Context
}

// sleepers is a runtime in which every engine is asleep.
type sleepers struct{ serving.Runtime }

func (*sleepers) Status(context.Context, string) (serving.Status, error) {
	return serving.Status{Health: serving.Asleep}, nil
}

func setup(t *testing.T, adjust ...func(*Config)) *fixture {
	t.Helper()
	config := Config{
		Board:         board.Config{MinBattles: 200, Prior: 1, Interval: 10 * time.Millisecond, FullFitUpTo: 100, RefitEvery: time.Hour},
		BattleTimeout: time.Minute, RedrawAfter: time.Minute, VoteWithin: time.Hour, VoteBatch: 64,
		AsleepWeight: 0.2, Rest: health.Rest{After: 3, For: time.Hour}, Experiments: experiment.Config{AtOnce: 1, MaxBattles: 1000, MaxDays: 1},
	}
	for _, fn := range adjust {
		fn(&config)
	}
	db := storetest.Open(t)
	return &fixture{
		Service: serve(t, db, config), t: t, system: viewer.System(t.Context()),
		admin: storetest.Developer(t, db, "admin", viewer.Admin), owner: storetest.Developer(t, db, "owner", viewer.Developer),
		app: storetest.Developer(t, db, "app", viewer.Frontend),
	}
}

func serve(t *testing.T, db *store.DB, config Config) *Service {
	vault, err := auth.NewVault("the secret key of these tests")
	require.NoError(t, err)
	engines := fleet.New(db, fleet.Config{Runtime: &sleepers{}})
	replies := chat.New(db, engines, vault, chat.Config{Timeout: time.Minute, Limits: prompt.Limits{Messages: 10, Bytes: 1000}})
	s := New(db, replies, engines, submission.New(db, nil, engines, vault, submission.Config{}), config)
	t.Cleanup(s.Close)
	return s
}

func (f *fixture) write(fn func(context.Context, *store.Tx) error) {
	f.t.Helper()
	require.NoError(f.t, f.db.Write(f.t.Context(), fn))
}

func (f *fixture) endpoint(name string, script func(remotetest.Request) remotetest.Answer) *ent.Submission {
	url := remotetest.New(f.t, script).URL
	return storetest.Write(f.t, f.db, func(ctx context.Context, tx *store.Tx) (*ent.Submission, error) {
		tx.Notify(submission.ChangeTopic)
		return tx.Submission.Create().SetDeveloperID(viewer.From(f.owner).DeveloperID).SetSlug(name).SetKind(entsub.KindENDPOINT).
			SetStatus(entsub.StatusDEPLOYED).SetModelName(name).SetDisplayName(name).SetModelGroup(name).SetEndpointURL(url).SetEndpointModel(name).
			SetGenerationParams(&record.GenerationParams{BestOf: 1, MaxInputTokens: 100, MaxOutputTokens: 10}).Save(ctx)
	})
}

func (f *fixture) pool(names ...string) (subs []*ent.Submission) {
	for _, name := range names {
		subs = append(subs, f.endpoint(name, remotetest.Say("Good day.")))
	}
	return subs
}

func hello(voter string) BattleInput {
	return BattleInput{Voter: &voter, Conversation: prompt.Conversation{Messages: []prompt.Message{{Sender: prompt.User, Text: "Hello."}}}}
}

func (f *fixture) open(voter string) string {
	f.t.Helper()
	b, err := f.Open(f.app, hello(voter))
	require.NoError(f.t, err)
	return b.ID
}
