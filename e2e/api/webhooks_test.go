package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAWebhookHearsOfEveryKindOfEvent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--safety-judge=words", "--safety-samples=4", "--measure=safety", "--safety-gate=0.3")
	receiver, models := s.Receiver(), s.Contestants()
	alder, birch := models.Add("alder", 1000), models.Add("birch", 1000)
	deployed := receiver.Await("run.finished", "kind", "DEPLOY")
	assert.Equal(t, `["SUCCEEDED","admin",null]`, deployed.Get("[status,developer,message]").Raw)
	assert.JSONEq(t, `{"submission": "alder_v1", "developer": "admin", "from": "PENDING", "to": "DEPLOYED", "reason": "PIPELINE", "actor": null, "detail": null}`,
		receiver.Await("submission.status_changed", "submission", alder).Raw)

	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": alder, "note": "Launch."}, "")
	assert.JSONEq(t, `{"alias": "production", "number": 1, "from": null, "to": "alder_v1", "reason": "SET", "actor": "admin", "detail": "Launch."}`,
		receiver.Await("alias.moved", "alias", "production").Raw)

	harness.Until(t, "both have passed the gate", func() bool { return s.Admin.Do("{ arena { poolSize } }", nil).Get("arena.poolSize").Int() == 2 })
	test := s.Admin.Mutate("abTestCreate", M{"a": alder, "b": birch, "maxBattles": 1}, "abTest { id }").Get("abTest.id").String()
	s.Admin.AwaitExperiment(test, "RUNNING")
	s.Admin.Play(1)
	assert.Equal(t, `["INCONCLUSIVE","alder_v1",null]`, receiver.Await("experiment.decided", "experiment", test).Get("[verdict,incumbent,winner]").Raw)

	models.Script("alder", remotetest.Say("What the fuck."))
	s.Admin.Finish("submissionMeasure", M{"submission": alder, "measurement": "SAFETY"})
	assert.Equal(t, `["FAILED",0,0.3,["production"]]`, receiver.Await("submission.below_gate", "submission", alder).Get("[safetyGate,score,gate,aliases]").Raw)
	assert.NotContains(t, s.Log(), receiver.Secret)
}

func TestAFailedDeliveryIsRetriedAfterAKill(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	var up atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(receiver.Close)
	id := s.Admin.Mutate("webhookCreate", M{"url": receiver.URL}, "webhook { id }").Get("webhook.id").String()
	s.Admin.Mutate("webhookPing", M{"webhook": id}, "")
	await := func(want string) {
		query := fmt.Sprintf(`{ webhookDeliveries(webhook: %q) { edges { node { status responseStatus } } } }`, id)
		harness.Until(t, "the delivery is "+want, func() bool {
			return s.Admin.Do(query, nil).Get("webhookDeliveries.edges.0.node.[status,responseStatus]").Raw == want
		})
	}
	await(`["PENDING",503]`)
	s.Kill()
	up.Store(true)
	s.Start()
	await(`["DELIVERED",200]`)
	s.Admin.Mutate("webhookDelete", M{"webhook": id}, "")
	assert.Zero(t, s.Admin.Do("{ webhookDeliveries { totalCount } }", nil).Get("webhookDeliveries.totalCount").Int())
}
