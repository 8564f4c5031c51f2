package api_test

import (
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

const adasToken, bobsToken = "hf_adasecrettoken", "hf_bobsecrettoken"

// submitGated deploys a private submission of a repo that only adasToken and bobsToken can read.
func submitGated(s *harness.Server, c *harness.Client) (slug, run string) {
	s.AddModel("acme/gated", modeltest.Options{})
	s.Hub.SetAccess("acme/gated", hubtest.Access{Gated: true, Readers: []string{adasToken, bobsToken}})
	slug, run = c.Begin("submissionCreate", M{
		"modelRepo": "acme/gated", "hubToken": adasToken, "private": true, "generationParams": harness.Quick(), "idempotencyKey": "first",
	})
	c.Succeeds(run)
	return slug, run
}

func TestTeammatesReadCompareAndResubmitButChangeNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--max-live=1")
	ada, bob, eve := s.Member("ada", "red"), s.Member("bob", "red"), s.Member("eve", "blue")
	slug, run := submitGated(s, ada)
	const paths = `query($slug: String!, $id: ID!, $run: ID!) {
		submission(slug: $slug) { formatter { botTemplate } warnings runs { id } holds { artifact { id } } statusChanges { to } recentFailures { cause } }
		viaNode: node(id: $id) { id } runViaNode: node(id: $run) { id }
		submissions { totalCount } runs { edges { node { developer { uid } events { cursor } } } }
	}`
	variables := M{"slug": slug, "run": run, "id": ada.Submission(slug, "id").Get("id").String()}
	const nothing = `{"submission": null, "viaNode": null, "runViaNode": null, "submissions": {"totalCount": 0}, "runs": {"edges": []}}`
	assert.JSONEq(t, ada.Do(paths, variables).Raw, bob.Do(paths, variables).Raw)
	assert.NotContains(t, bob.Do(paths, variables).Raw, "null")
	assert.JSONEq(t, nothing, eve.Do(paths, variables).Raw)
	assert.JSONEq(t, `[{"uid": "ada", "role": null, "keys": null}]`, bob.Do("{ viewer { teammates { uid role keys { id } } } }", nil).Get("viewer.teammates").Raw)
	assert.NotEmpty(t, bob.Events(run, "").All())
	assert.NotEmpty(t, bob.Chat(slug, "hello").Get("modelInput").String())

	for _, verb := range []string{"submissionPublish", "submissionDeactivate", "submissionTeardown", "submissionRedeploy"} {
		assert.Contains(t, bob.RefusedWith("FORBIDDEN", verb, M{"submission": slug}), "teammate")
	}
	for _, verb := range []string{"runCancel", "runRetry"} {
		bob.RefusedWith("FORBIDDEN", verb, M{"run": run})
	}
	assert.Equal(t, http.StatusForbidden, bob.Fetch("GET", "/submissions/"+slug+"/weights", "").Status)

	// The token and the quota are the resubmitter's, and ada's quota is full.
	bob.RefusedWith("REPO_GATED", "submissionResubmit", M{"submission": slug})
	own := bob.Finish("submissionResubmit", M{"submission": slug, "hubToken": bobsToken})
	assert.JSONEq(t, `{"private": true, "developer": {"uid": "bob"}}`, ada.Submission(own, "private developer { uid }").Raw)
	bob.RefusedWith("QUOTA_EXCEEDED", "submissionResubmit", M{"submission": slug, "hubToken": bobsToken})

	compared := M{"submissions": []string{slug, own}, "numConversations": 1, "judge": "OWNER"}
	bob.Succeeds(bob.Mutate("comparisonCreate", compared, "comparison { run { id } }").Get("comparison.run.id").String())
	bob.RefusedWith("FORBIDDEN", "experimentCreate", M{"incumbent": own, "challengers": []string{slug}, "judge": "OWNER", "minSafetyScore": 0.5})
	bob.StartExperiment(M{"incumbent": slug, "challengers": []string{own}, "judge": "OWNER", "numConversations": 1})
	eve.Refused("comparisonCreate", compared)

	ws := open(t, s, bob.Key)
	ws.subscribe("1", statusOf, M{"slug": slug})
	ws.expect("next")
	s.Admin.Mutate("developerSetTeam", M{"developer": "ada"}, "")
	ws.closes(1013, "team has changed")
	assert.Equal(t, "[null,null]", bob.Do(paths, variables).Get("[submission,runViaNode]").Raw)
	assert.JSONEq(t, `{"comparisons": {"totalCount": 0}, "experiments": {"totalCount": 0}}`, bob.Do("{ comparisons { totalCount } experiments { totalCount } }", nil).Raw)
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "developerSetRole", M{"developer": "ada", "role": "FRONTEND"}), "submissionsTransfer")
}

func TestWhoLeavesATeamCanOnlyDeleteTheirComparisonOfItsPrivateModels(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	s.Member("ada", "red")
	bob := s.Member("bob", "red")
	var holding atomic.Bool
	held := make(chan struct{})
	defer close(held)
	var slugs []string
	for _, name := range []string{"alder", "birch"} {
		model := remotetest.New(t, func(remotetest.Request) remotetest.Answer {
			if holding.Load() {
				<-held
			}
			return remotetest.Answer{Text: "Private " + name}
		})
		slugs = append(slugs, s.Admin.Finish("endpointCreate", M{"name": name, "url": model.URL, "model": name, "private": true}))
	}
	s.Admin.Mutate("submissionsTransfer", M{"from": "admin", "to": "ada"}, "")
	compare := func() (id, run string) {
		made := bob.Mutate("comparisonCreate", M{"submissions": slugs, "numConversations": 1, "judge": "OWNER"}, "comparison { id run { id } }").Get("comparison")
		return made.Get("id").String(), made.Get("run.id").String()
	}
	judged, run := compare()
	bob.Succeeds(run)
	match := bob.Do(`query($id: ID!) { comparison(id: $id) { nextMatch { id } } }`, M{"id": judged}).Get("comparison.nextMatch.id").String()
	bob.Mutate("comparisonVote", M{"match": match, "outcome": "A"}, "")
	holding.Store(true)
	_, canceled := compare()
	bob.Mutate("runCancel", M{"run": canceled}, "")
	const pairs = "/battles/export?shape=pairs&signal=comparison"
	require.Contains(t, bob.Fetch("GET", pairs, "").Body, "Private alder")

	s.Admin.Mutate("developerSetTeam", M{"developer": "bob"}, "")
	assert.NotContains(t, bob.Fetch("GET", pairs, "").Body, "Private")
	bob.RefusedWith("INVALID_STATE", "runRetry", M{"run": canceled})
	bob.Mutate("comparisonDelete", M{"comparison": judged}, "")
}

func TestASubmissionThatIsHandedOnKeepsItsUploadedRewardModel(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	ada, bob := s.Developer("ada"), s.Developer("bob")
	s.AddModel("acme/tiny", modeltest.Options{})
	cli := s.CLI(ada.Key)
	require.NoError(t, modeltest.WriteTo(filepath.Join(cli.Dir, "judge"), modeltest.Options{Architecture: modeltest.GPT2, Labels: []string{"bad", "good"}}))
	cli.Run("uploads", "send", "./judge")
	input := M{"modelRepo": "acme/tiny", "rewardRepo": "upload:ada/judge", "generationParams": harness.Quick()}
	slug := ada.Finish("submissionCreate", input)
	bob.Refused("submissionCreate", input)

	s.Admin.Mutate("submissionsTransfer", M{"from": "ada", "to": "bob"}, "")
	bob.Finish("submissionTeardown", M{"submission": slug})
	bob.Finish("submissionRedeploy", M{"submission": slug})
	assert.NotEmpty(t, bob.Chat(slug, "hello").Get("candidates.0.reward").Raw)
}

func TestASubmissionDoesNotTakeTheSlugOfALearnedReward(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	ada := s.Developer("ada")
	ada.Train(M{"name": "taste", "backbone": "none", "pairsFile": ada.UploadPairs(harness.LongerPairs())})
	assert.Equal(t, "taste_v2", greeter(t, s, "taste"))
}

func TestATeammateResubmitsAnUploadAndALearnedRewardButNoEndpoint(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	ada, bob, eve := s.Member("ada", "red"), s.Member("bob", "red"), s.Developer("eve")
	cli := s.CLI(ada.Key)
	require.NoError(t, modeltest.WriteTo(filepath.Join(cli.Dir, "tuned"), modeltest.Options{}))
	cli.Run("submit", "./tuned", "--best-of", "1", "--quiet")
	reward := ada.Train(M{"name": "taste", "backbone": "none", "pairsFile": ada.UploadPairs(harness.LongerPairs())}).Get("slug").String()
	origin := ada.Finish("submissionResubmit", M{"submission": "upload-ada-tuned_v1", "rewardRepo": reward, "generationParams": harness.Quick()})

	own := bob.Submission(bob.Finish("submissionResubmit", M{"submission": origin}), "modelRepo revision rewardModel")
	assert.Equal(t, reward, own.Get("rewardModel").String())
	assert.Len(t, eve.Refused("submissionCreate", M{"modelRepo": own.Get("modelRepo").String(), "revision": own.Get("revision").String(), "rewardRepo": reward}), 2)

	s.Admin.Mutate("developerSetTeam", M{"developer": "admin", "team": "red"}, "")
	bob.RefusedWith("FORBIDDEN", "submissionResubmit", M{"submission": greeter(t, s, "hosted")})
}

func TestRunsAreFollowedForATeamOrForEveryone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	w := &world{Server: s, t: t}
	ada, bob, eve := s.Member("ada", "red"), s.Member("bob", "red"), s.Developer("eve")
	const follow = `subscription($of: RunScope!) { runUpdates(of: $of) { id status developer { uid } } }`
	eves, adas := w.heldRun(eve), w.heldRun(ada)
	team, all := bob.Subscribe(follow, M{"of": "TEAM"}), s.Admin.Subscribe(follow, M{"of": "ALL"})
	assert.Equal(t, adas, team.Next().Get("id").String())
	assert.Equal(t, eves, all.Next().Get("id").String())

	canceled := func(run gjson.Result) bool { return run.Get("status").String() == "CANCELED" }
	eve.Mutate("runCancel", M{"run": eves}, "")
	assert.Equal(t, "eve", all.Until(canceled).Get("developer.uid").String())
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "submissionsTransfer", M{"from": "ada", "to": "bob"}), adas)
	ada.Mutate("runCancel", M{"run": adas}, "")
	assert.Equal(t, "ada", team.Until(canceled).Get("developer.uid").String())
}
