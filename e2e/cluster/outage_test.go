//go:build cluster

package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestACrashOfTheDatabaseLosesNoRun(t *testing.T) {
	t.Parallel()
	postgres, err := clustertest.For(t).Postgres()
	require.NoError(t, err)
	in := installation.New(t, postgres.URL, minio, "--lease=6s")
	api, worker := in.Replica("api"), in.Replica("worker")
	api.ExpectDatabaseOutage()
	worker.ExpectDatabaseOutage()
	_, building, holder := beginHeld(t, api, "acme/tiny")
	stream, events := follow(api, building)
	_, waiting := submit(api, "acme/tiny")

	postgres.Stop()
	holder.Release()
	assert.Equal(t, "UNAVAILABLE", api.Admin.Try("{ viewer { uid } }", nil).Get("errors.0.extensions.code").String())
	harness.Until(t, "the worker has failed to store its result", func() bool { return strings.Contains(worker.Log(), "a stage met a fault") })
	require.NoError(t, postgres.Start())

	events = append(events, stream.All()...)
	requireWhole(t, in, api, building, events)
	api.Admin.Succeeds(building)
	api.Admin.Succeeds(waiting)
	api.Stop()
	worker.Stop()
}

func TestAnOutageOfTheBucketLosesNoRun(t *testing.T) {
	t.Parallel()
	storage, err := clustertest.For(t).MinIO()
	require.NoError(t, err)
	in := installation.New(t, newDatabase(t), storage)
	s := in.Replica("all")
	var slugs []string
	for _, repo := range []string{"acme/kept", "acme/dropped"} {
		s.AddModel(repo, modeltest.Options{})
		slugs = append(slugs, s.Admin.Deploy(repo))
	}
	built, deploy, holder := beginHeld(t, s, "acme/new")
	late := in.Replica("api")

	storage.Stop()
	holder.Release()
	assert.NotEmpty(t, s.Admin.Chat(slugs[0], "hello").Get("candidates").Array())
	late.Admin.RefusedWith("STORAGE_FAILED", "chat", M{"submission": slugs[0], "conversation": harness.Conversation("hello")})
	assert.Zero(t, in.Count("SELECT sum(failures_in_a_row) FROM submissions"), "an outage must not retire a model as unhealthy")
	_, teardown := s.Admin.Begin("submissionTeardown", M{"submission": slugs[1]})
	for _, run := range []string{deploy, teardown} {
		harness.Until(t, "the run says what it waits for", func() bool {
			return strings.Contains(s.Admin.Run(run).Get("waitingFor").String(), "The artifact store is not answering")
		})
	}
	require.NoError(t, storage.Start())

	s.Admin.Succeeds(deploy)
	s.Admin.Succeeds(teardown)
	late.Admin.Chat(slugs[0], "hello")
	for _, slug := range []string{slugs[0], built} {
		s.Admin.Finish("submissionTeardown", M{"submission": slug})
	}
	s3test.RequireEmpty(t, storage, in.Bucket)
}

func TestOutagesOfTheDatabaseAndTheBucketLoseNoVote(t *testing.T) {
	t.Parallel()
	servers := clustertest.For(t)
	postgres, err := servers.Postgres()
	require.NoError(t, err)
	storage, err := servers.MinIO()
	require.NoError(t, err)
	in := installation.New(t, postgres.URL, storage)
	one, two := in.Replica("all"), in.Replica("all")
	one.ExpectDatabaseOutage()
	two.ExpectDatabaseOutage()
	for _, slug := range traffic.Residents(one, 2) {
		one.Admin.Chat(slug, "each replica fetches the weights")
		two.Admin.Chat(slug, "while it can")
	}
	crowd := traffic.New(t, 1, one, two)
	crowd.Voters(one, 8)

	storage.Stop()
	crowd.AwaitVotes(30)
	assert.Zero(t, crowd.Record().Retries, "battles need no bucket")
	require.NoError(t, storage.Start())
	for range 3 {
		refused := crowd.Record().Retries
		postgres.Stop()
		harness.Until(t, "voters have been told to try again", func() bool { return crowd.Record().Retries > refused+8 })
		require.NoError(t, postgres.Start())
		crowd.AwaitVotes(30)
	}
	crowd.Finish().AssertAll(t, in.Tables, two)
	one.Stop()
	two.Stop()
}

func TestAReplicaThatFinishesAnothersTeardownStopsItsOwnEngine(t *testing.T) {
	t.Parallel()
	storage, err := clustertest.For(t).MinIO()
	require.NoError(t, err)
	in := installation.New(t, newDatabase(t), storage, "--sweep-interval=1h")
	first, second := in.Replica("all"), in.Replica("all")
	slug := traffic.Residents(first, 1)[0]
	first.Admin.Chat(slug, "hello")
	second.Admin.Chat(slug, "hello")

	storage.Stop()
	_, teardown := first.Admin.Begin("submissionTeardown", M{"submission": slug})
	harness.Until(t, "one has undeployed", func() bool { return first.Admin.Run(teardown).Get("stages.0.status").String() == "SUCCEEDED" })
	if len(second.Engines()) == 0 {
		first, second = second, first
	}
	first.Stop()
	require.NoError(t, storage.Start())
	second.Admin.Succeeds(teardown)
	assert.Empty(t, second.Engines())
}
