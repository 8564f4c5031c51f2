package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func raws(values []gjson.Result) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.Raw
	}
	return texts
}

func kindIs(kind, stage string) func(gjson.Result) bool {
	return func(e gjson.Result) bool { return e.Get("kind").String() == kind && e.Get("stage").String() == stage }
}

func logSays(text string) func(gjson.Result) bool {
	return func(e gjson.Result) bool {
		return e.Get("kind").String() == "LOG" && strings.Contains(e.Get("message").String(), text)
	}
}

// holdDownload makes the next download of a repo's weights stop halfway.
func holdDownload(s *harness.Server, repo string) *hubtest.Holder {
	hold, holder := hubtest.Hold(100_000)
	s.Hub.Script(repo, weightsFile, hold)
	return holder
}

func TestEverySubscriberGetsEveryEventOnceAndInOrder(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dev := s.Developer("dev")
	repos := []string{"acme/first", "acme/second"}
	var runs []string
	var holders []*hubtest.Holder
	for i, repo := range repos {
		s.AddModel(repo, modeltest.Options{Seed: uint64(i)})
		holders = append(holders, holdDownload(s, repo))
		_, run := dev.Begin("submissionCreate", M{"modelRepo": repo, "generationParams": harness.Quick()})
		runs = append(runs, run)
	}
	// Both runs are now in the middle of their downloads.
	var early, overSSE []*harness.Stream
	for i, run := range runs {
		harness.Receive(t, holders[i].Held())
		early, overSSE = append(early, dev.Events(run, "")), append(overSSE, dev.SubscribeSSE(harness.RunEvents, M{"run": run}))
	}
	var reconnecting []gjson.Result
	for cursor := ""; ; {
		stream := dev.Events(runs[0], cursor)
		e := stream.Next()
		stream.Close()
		if !e.Exists() {
			break
		}
		reconnecting, cursor = append(reconnecting, e), e.Get("cursor").String()
		if len(reconnecting) == 4 {
			holders[0].Release()
			holders[1].Release()
		}
	}

	for i, run := range runs {
		events := early[i].All()
		assert.Equal(t, raws(events), raws(overSSE[i].All()))
		assert.Equal(t, raws(events), raws(dev.Events(run, "").All()), "a late subscriber")
		if i == 0 {
			assert.Equal(t, raws(events), raws(reconnecting))
		}

		var outline []string
		lastProgress := map[string]gjson.Result{}
		for _, e := range events {
			switch kind := e.Get("kind").String(); kind {
			case "PROGRESS":
				lastProgress[e.Get("stage").String()] = e.Get("progress")
			case "LOG":
			default:
				outline = append(outline, strings.TrimSpace(kind+" "+e.Get("stage").String()))
			}
		}
		assert.Equal(t, []string{
			"RUN_STARTED", "STAGE_STARTED DOWNLOAD", "STAGE_STARTED QUANTIZE", "STAGE_STARTED UPLOAD",
			"STAGE_FINISHED DOWNLOAD", "STAGE_FINISHED QUANTIZE", "STAGE_FINISHED UPLOAD", "STAGE_STARTED TEMPLATE", "STAGE_FINISHED TEMPLATE",
			"STAGE_STARTED DEPLOY", "STAGE_FINISHED DEPLOY", "STAGE_STARTED STRESS_CHECK", "STAGE_FINISHED STRESS_CHECK", "RUN_FINISHED",
		}, outline)
		for stage, unit := range map[string]string{"DOWNLOAD": "bytes", "QUANTIZE": "tensors", "UPLOAD": "bytes", "STRESS_CHECK": "requests"} {
			assert.Equal(t, unit, lastProgress[stage].Get("unit").String())
			assert.Equal(t, lastProgress[stage].Get("total").Float(), lastProgress[stage].Get("done").Float(), stage)
		}

		log := strings.Join(raws(events), "\n")
		assert.Contains(t, log, repos[i])
		for _, foreign := range []string{repos[1-i], s.Data, "127.0.0.1"} {
			assert.NotContains(t, log, foreign)
		}
	}

	foreignCursor := harness.Receive(t, dev.Events(runs[1], reconnecting[0].Get("cursor").String()).Responses)
	assert.Equal(t, "INVALID_INPUT", foreignCursor.Get("errors.0.extensions.code").String())
}

func TestStatusesAndRunsCanBeWatched(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	holder := holdDownload(s, "acme/model")
	dev := s.Developer("dev")
	slug, run := dev.Begin("submissionCreate", M{"modelRepo": "acme/model", "private": false, "generationParams": harness.Quick()})

	statuses := s.Client("").Subscribe(`subscription($slug: String!) { submissionStatus(slug: $slug) { status } }`, M{"slug": slug})
	assert.Equal(t, "PENDING", statuses.Next().Get("status").String())
	updates := dev.Subscribe(`subscription { runUpdates { id kind status } }`, nil)
	assert.Equal(t, run, updates.Next().Get("id").String())

	holder.Release()
	ended := func(r gjson.Result) bool { return r.Get("status").String() == "SUCCEEDED" }
	assert.Equal(t, "DEPLOY", updates.Until(ended).Get("kind").String())
	dev.Finish("submissionTeardown", M{"submission": slug})
	assert.Equal(t, "TEARDOWN", updates.Until(ended).Get("kind").String())
	for _, want := range []string{"DEPLOYED", "INACTIVE", "TORNDOWN"} {
		assert.Equal(t, want, statuses.Next().Get("status").String())
	}
}
