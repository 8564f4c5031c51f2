package traffic

import (
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

const (
	// repos is small, so that submissions often share an artifact, or want one that is being deleted.
	repos      = 3
	rewardRepo = "acme/reward"
	started    = "submission { id slug } run { id }"
)

// Developers adds users who take one submission after another through its life, and watch its runs.
func (tr *Traffic) Developers(s *harness.Server, n int) {
	for i := range repos {
		// These are large enough for a build to be caught in the middle.
		s.AddModel(fmt.Sprint("acme/guest-", i), modeltest.Options{Seed: uint64(100 + i), Shape: tiny.Shape{Hidden: 64 << i}})
	}
	s.AddModel(rewardRepo, modeltest.Options{Architecture: modeltest.GPT2, Labels: []string{"bad", "good"}})
	for i := range n {
		tr.repeat(s.Developer(fmt.Sprintf("dev-%d-%d", tr.seed, i)).Key, (*user).develop)
	}
}

func (u *user) develop(round int) bool {
	input := object{"modelRepo": fmt.Sprint("acme/guest-", u.random.IntN(repos)), "generationParams": harness.Quick()}
	if u.oneIn(3) {
		input["rewardRepo"] = rewardRepo
	}
	slug, deployed, ok := u.submit("submissionCreate", input, fmt.Sprint("model-", round))
	if ok && deployed {
		ok = u.use(slug, round)
	}
	if ok && u.oneIn(4) {
		ok = u.tearDown(slug) && u.redeploy(slug)
	}
	return ok && u.tearDown(slug)
}

func (u *user) submit(mutation string, input object, key string) (slug string, deployed, ok bool) {
	input["idempotencyKey"] = key
	result, ok := u.mutate(mutation, input, started)
	if !ok {
		return "", false, false
	}
	u.note(func(r *Record) { r.Submissions = append(r.Submissions, result.Get("submission.id").String()) })
	run := result.Get("run.id").String()
	u.join(u.key, func(second *user) { second.follow(run) })
	if u.oneIn(6) {
		u.dawdle(300 * time.Millisecond)
		if _, ok := u.mutate("runCancel", object{"run": run}, "", "INVALID_STATE"); !ok {
			return "", false, false
		}
	}
	status, ok := u.follow(run)
	return result.Get("submission.slug").String(), status == "SUCCEEDED", ok
}

func (u *user) use(slug string, round int) bool {
	if _, ok := u.mutate("chat", object{"submission": slug, "conversation": harness.Conversation("hello")}, "reply { text }", "ENGINE_FAILED"); !ok {
		return false
	}
	if !u.oneIn(3) {
		u.dawdle(time.Second) // It takes battles meanwhile.
		return true
	}
	twin, deployed, ok := u.submit("submissionResubmit", object{"submission": slug}, fmt.Sprint("twin-", round))
	if ok && deployed {
		input := object{"submissions": []string{slug, twin}, "numConversations": 3, "judge": "OWNER"}
		_, ok = u.mutate("comparisonCreate", input, "")
	}
	return ok && u.followAll("COMPARE") && u.tearDown(twin)
}

func (u *user) tearDown(slug string) bool {
	result, ok := u.mutate("submissionTeardown", object{"submission": slug}, started)
	if ok {
		_, ok = u.follow(result.Get("run.id").String())
	}
	return ok
}

func (u *user) redeploy(slug string) bool {
	_, ok := u.mutate("submissionRedeploy", object{"submission": slug}, "", "INVALID_STATE")
	return ok && u.followAll("DEPLOY")
}

// followAll is for a mutation without an idempotency key, whose run may come of an attempt that got no answer.
func (u *user) followAll(kind string) bool {
	runs, ok := u.ask(`query($kind: RunKind!) {
		result: runs(first: 10, where: {kindIn: [$kind], statusIn: [QUEUED, RUNNING]}) { edges { node { id } } }
	}`, object{"kind": kind})
	for _, run := range runs.Get("edges.#.node.id").Array() {
		if ok {
			_, ok = u.follow(run.String())
		}
	}
	return ok
}

// follow reads a run's events to the end, resuming from its cursor after every break.
func (u *user) follow(run string) (status string, ok bool) {
	log, variables := Log{Run: run}, object{"run": run}
	ok = u.listen(u.life, harness.RunEvents, variables, func(event gjson.Result) bool {
		log.Events, variables["after"] = append(log.Events, event.Raw), event.Get("cursor").String()
		kind := event.Get("kind").String()
		if kind == "STAGE_STARTED" {
			select {
			case u.stages <- event.Get("stage").String():
			default:
			}
		}
		status = event.Get("status").String()
		return kind == "RUN_FINISHED"
	})
	if ok {
		u.note(func(r *Record) { r.Logs = append(r.Logs, log) })
	}
	return status, ok
}
