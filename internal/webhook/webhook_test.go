package webhook

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/webhookdelivery"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

type request struct {
	header http.Header
	body   []byte
}

// A fixture has one webhook for moved aliases, whose receiver answers with status, or for 0 hangs up. No worker runs.
type fixture struct {
	*Service
	Saved
	t        *testing.T
	admin    context.Context
	receiver *httptest.Server
	status   atomic.Int32
	requests chan request
}

func setup(t *testing.T) *fixture {
	t.Parallel()
	db := storetest.Open(t)
	vault, err := auth.NewVault("secret")
	require.NoError(t, err)
	f := &fixture{Service: New(db, vault), t: t, admin: storetest.Developer(t, db, "root", viewer.Admin), requests: make(chan request, 32)}
	f.status.Store(http.StatusNoContent)
	f.receiver = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.requests <- request{r.Header, body}
		if f.status.Load() == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/elsewhere")
		if f.status.Load() == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "600")
		}
		w.WriteHeader(int(f.status.Load()))
	}))
	t.Cleanup(f.receiver.Close)
	f.Saved, err = f.Create(f.admin, Input{URL: f.receiver.URL + "/hook?token=private", Events: []record.WebhookEvent{record.EventAliasMoved}})
	require.NoError(t, err)
	return f
}

func (f *fixture) write(fn func(context.Context, *store.Tx) error) {
	f.t.Helper()
	require.NoError(f.t, f.db.Write(f.admin, fn))
}

func moveAlias(ctx context.Context, tx *store.Tx) error {
	return AliasMoved(ctx, tx, &ent.AliasChange{Name: "production"})
}

func (f *fixture) newest() *ent.WebhookDelivery {
	return f.db.Read.WebhookDelivery.Query().Order(ent.Desc(webhookdelivery.FieldID)).FirstX(f.admin)
}

// attempt does the job of the newest delivery.
func (f *fixture) attempt() *ent.WebhookDelivery {
	f.t.Helper()
	d := f.newest()
	require.NoError(f.t, f.Attempt(f.t.Context(), Args{d.ID, d.Attempts}))
	return f.newest()
}

func (f *fixture) jobs() (n int) {
	f.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.SQL.QueryRowContext(ctx, "SELECT count(*) FROM river_job").Scan(&n)
	})
	return n
}

func verify(secret string, r request) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(r.body, r.header)
}

func TestADeliveryIsSignedAndMadeOnce(t *testing.T) {
	f := setup(t)
	assert.NotContains(t, string(f.db.Read.Webhook.Query().OnlyX(f.admin).Secret), strings.TrimPrefix(*f.Secret, secretPrefix))
	f.write(moveAlias)
	d := f.attempt()
	require.NoError(t, f.Attempt(t.Context(), Args{d.ID, 0}))
	require.Len(t, f.requests, 1, "a job that comes twice does nothing")
	first := <-f.requests
	require.NoError(t, verify(*f.Secret, first))
	assert.Equal(t, webhookdelivery.StatusDELIVERED, d.Status)
	assert.Nil(t, d.NextAttemptAt)

	renewed, err := f.Update(f.admin, Changes{Webhook: f.Webhook.ID, NewSecret: true})
	require.NoError(t, err)
	_, err = f.Redeliver(f.admin, d.ID)
	require.NoError(t, err)
	f.attempt()
	second := <-f.requests
	assert.Equal(t, d.ID, second.header.Get("Webhook-Id"))
	assert.Equal(t, first.body, second.body)
	require.NoError(t, verify(*renewed.Secret, second))
	assert.Error(t, verify(*f.Secret, second))
}

func TestADeliveryAndItsJobCommitWithTheirEvent(t *testing.T) {
	f := setup(t)
	require.Error(t, f.db.Write(f.admin, func(ctx context.Context, tx *store.Tx) error {
		return errors.Join(moveAlias(ctx, tx), errors.New("a later step fails"))
	}))
	f.write(func(ctx context.Context, tx *store.Tx) error { return RunFinished(ctx, tx, &ent.PipelineRun{}, "") })
	assert.Zero(t, f.db.Read.WebhookDelivery.Query().CountX(f.admin))
	assert.Zero(t, f.jobs())
	f.write(moveAlias)
	assert.Equal(t, 1, f.jobs())
}

func TestAFailedDeliveryIsRetriedOnScheduleAndThenGivenUp(t *testing.T) {
	f := setup(t)
	f.status.Store(http.StatusInternalServerError)
	f.write(moveAlias)
	for i, delay := range retryDelays {
		before := time.Now().Add(-time.Millisecond)
		d := f.attempt()
		require.Equal(t, webhookdelivery.StatusPENDING, d.Status)
		assert.WithinRange(t, *d.NextAttemptAt, before.Add(delay), time.Now().Add(delay+delay/10))
		assert.Equal(t, i+2, f.jobs())
	}
	d := f.attempt()
	assert.Equal(t, webhookdelivery.StatusFAILED, d.Status)
	assert.Equal(t, []int{10, 500, 10}, []int{d.Attempts, *d.ResponseStatus, f.jobs()})
}

func TestWhatAReceiverAnswers(t *testing.T) {
	f := setup(t)
	answering := func(status int32) *ent.WebhookDelivery {
		f.status.Store(status)
		f.write(moveAlias)
		return f.attempt()
	}
	assert.Contains(t, *answering(http.StatusTemporaryRedirect).Failure, "Redirects are not followed")
	assert.Len(t, f.requests, 1)
	assert.Greater(t, time.Until(*answering(http.StatusTooManyRequests).NextAttemptAt), 5*time.Minute)

	gone := answering(http.StatusGone)
	assert.False(t, f.db.Read.Webhook.Query().OnlyX(f.admin).Enabled)
	f.write(moveAlias)
	assert.Equal(t, []string{"FAILED", "FAILED", "FAILED"}, f.db.Read.WebhookDelivery.Query().Select(webhookdelivery.FieldStatus).StringsX(f.admin))
	_, err := f.Redeliver(f.admin, gone.ID)
	assert.True(t, fault.Is(err, fault.InvalidState))
}

func TestAnAttemptWithoutAnAnswerSaysWhy(t *testing.T) {
	f := setup(t)
	f.status.Store(0)
	f.write(moveAlias)
	d := f.attempt()
	assert.Nil(t, d.ResponseStatus)
	assert.Contains(t, *d.Failure, "could not be reached")
	assert.NotContains(t, *d.Failure, "private")

	var err error
	f.vault, err = auth.NewVault("another")
	require.NoError(t, err)
	assert.Contains(t, *f.attempt().Failure, "secret key has changed")
}

func TestLostJobsAreEnqueuedAgainAndOldDeliveriesDeleted(t *testing.T) {
	f := setup(t)
	f.write(moveAlias)
	require.NoError(t, f.Sweep(t.Context()))
	assert.Equal(t, 1, f.jobs())
	require.NoError(t, f.Recover(t.Context()))
	assert.Equal(t, 2, f.jobs())

	f.write(func(ctx context.Context, tx *store.Tx) error {
		return errors.Join(
			tx.WebhookDelivery.Update().SetNextAttemptAt(time.Now().Add(-2*overdueAfter)).Exec(ctx),
			tx.WebhookDelivery.Create().SetWebhookID(f.Webhook.ID).SetEvent(record.EventPing).SetPayload("{}").
				SetStatus(webhookdelivery.StatusFAILED).SetCreatedAt(time.Now().Add(-keepFor-time.Hour)).Exec(ctx),
		)
	})
	for range 2 {
		require.NoError(t, f.Sweep(t.Context()))
		assert.Equal(t, 3, f.jobs())
	}
	assert.Equal(t, record.EventAliasMoved, f.db.Read.WebhookDelivery.Query().OnlyX(f.admin).Event)
}

func TestBadWebhooksAreRefused(t *testing.T) {
	f := setup(t)
	events := []record.WebhookEvent{record.EventPing}
	for url, want := range map[string]string{
		"":                                "is empty",
		"hooks.example":                   "does not begin with http",
		"https://":                        "no valid host",
		"https://ada:pass@hooks.example/": "user name or password",
		strings.Repeat("x", 2001):         "the limit is 2000",
	} {
		_, err := f.Create(f.admin, Input{URL: url, Events: events})
		require.ErrorContains(t, err, want)
	}
	_, err := f.Update(f.admin, Changes{Webhook: f.Webhook.ID, Events: []record.WebhookEvent{}})
	require.ErrorContains(t, err, "no events")
	assert.True(t, fault.Is(f.Delete(f.admin, "whk_nothing"), fault.NotFound))

	for range maxWebhooks - 1 {
		_, err = f.Create(f.admin, Input{URL: f.receiver.URL, Events: events})
		require.NoError(t, err)
	}
	_, err = f.Create(f.admin, Input{URL: f.receiver.URL, Events: events})
	assert.True(t, fault.Is(err, fault.QuotaExceeded))
}
