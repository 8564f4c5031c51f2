package chat

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

var greeting = prompt.Conversation{Messages: []prompt.Message{{Sender: prompt.User, Text: "Hello."}}}

// scriptedRuntime calls acquire in place of waking an engine, and has none to give.
type scriptedRuntime struct {
	serving.Runtime
	acquire func(context.Context) error
}

func (r scriptedRuntime) Acquire(ctx context.Context, _ serving.Spec) (serving.Engine, func(), error) {
	return nil, nil, r.acquire(ctx)
}

func deployed(t *testing.T, timeout time.Duration, acquire func(context.Context) error) (*Service, *ent.Submission) {
	t.Parallel()
	db := storetest.Open(t)
	sub := storetest.Submission(storetest.Developer(t, db, "owner", viewer.Developer), t, db, "model", submission.StatusDEPLOYED)
	sub.GenerationParams = &record.GenerationParams{BestOf: 1}
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Hold, error) {
		a := tx.Artifact.Create().SetKey("key").SetRepo("acme/model").SetRevision("0").SetSubfolder("").SetQuantization("F16").SetConverterVersion(1).
			SetInfo(model.Info{}).SetWeights(blob.Object{}).SaveX(ctx)
		return tx.Hold.Create().SetSubmissionID(sub.ID).SetSpeakerID(sub.ID).SetArtifactID(a.ID).SetRole(hold.RoleMODEL).Save(ctx)
	})
	engines := fleet.New(db, fleet.Config{Runtime: scriptedRuntime{acquire: acquire}})
	return New(db, engines, nil, Config{Timeout: timeout, SharedProcessor: true}), sub
}

func recordedFailures(t *testing.T, s *Service) int {
	return s.db.Read.ReplyFailure.Query().CountX(viewer.System(t.Context()))
}

func TestAPanicInAReplyFailsOnlyThatReply(t *testing.T) {
	s, sub := deployed(t, time.Minute, func(context.Context) error { panic("in a reply") })
	_, err := s.Live(t.Context(), sub, greeting, Options{})
	require.ErrorContains(t, err, "panic: in a reply")
	assert.Empty(t, s.admission.lanes[cpuLane].live)
	assert.Empty(t, s.traffic.live)
	assert.Zero(t, recordedFailures(t, s))
}

func TestWaitingForAnEngineNeverCounts(t *testing.T) {
	s, sub := deployed(t, 2*time.Second, func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	_, err := s.Live(t.Context(), sub, greeting, Options{})
	require.ErrorContains(t, err, "had to wait")
	assert.True(t, fault.Is(err, fault.Timeout))
	assert.Zero(t, recordedFailures(t, s))
}

func TestAnEngineThatFailsIsRecorded(t *testing.T) {
	s, sub := deployed(t, time.Minute, func(context.Context) error { return fault.New(fault.EngineFailed, "It crashed.") })
	_, err := s.Live(t.Context(), sub, greeting, Options{})
	require.Error(t, err)
	assert.Equal(t, 1, recordedFailures(t, s))
}

func TestARunHearsThatItWaitsUnlessItAsksAnEndpoint(t *testing.T) {
	s, sub := deployed(t, time.Minute, nil)
	endpoint := &ent.Submission{ID: "endpoint", Kind: submission.KindENDPOINT}
	defer s.traffic.enter(s.laneOf(endpoint))()
	leave := s.traffic.enter(s.laneOf(sub))
	var said []string
	log := func(_ context.Context, format string, args ...any) {
		said = append(said, fmt.Sprintf(format, args...))
		leave()
	}
	nothing := func(context.Context) error { return nil }

	require.NoError(t, s.Share(endpoint, Comparison, log).Do(t.Context(), nothing))
	require.Empty(t, said)
	require.NoError(t, s.Share(sub, Comparison, log).Do(t.Context(), nothing))
	require.Len(t, said, 1)
	assert.Contains(t, said[0], "Waiting for live chat on")
}
