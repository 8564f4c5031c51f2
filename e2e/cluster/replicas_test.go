//go:build cluster

package cluster_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
)

func TestASubscriberOnOneReplicaSeesAllOfARunOnAnother(t *testing.T) {
	t.Parallel()
	in := install(t)
	api, worker := in.Replica("api"), in.Replica("worker")
	slug, run, holder := beginHeld(t, api, "acme/tiny")
	stream, events := follow(api, run)
	holder.Release()
	events = append(events, stream.All()...)
	requireWhole(t, in, api, run, events)
	api.Admin.Succeeds(run)
	assert.False(t, worker.Admin.Try("{ viewer { uid } }", nil).Get("data").Exists(), "a worker serves no users")

	// With the local runtime each process fetches the weights and runs an engine of its own.
	assert.NotEmpty(t, api.Admin.Chat(slug, "hello").Get("candidates").Array())
	require.Len(t, api.Engines(), 1)
	require.Len(t, worker.Engines(), 1)
	assert.Contains(t, api.Admin.RefusedWith("INVALID_STATE", "deploymentScale", M{
		"deployment": deployments(api)[0].Get("id").String(), "minReplicas": 1, "maxReplicas": 2,
	}), "kserve")

	api.Admin.Finish("submissionTeardown", M{"submission": slug})
	s3test.RequireEmpty(t, minio, in.Bucket)
	harness.Until(t, "both have freed the engine and its file", func() bool {
		cached, _ := os.ReadDir(filepath.Join(api.Data, "cache"))
		return len(api.Engines())+len(worker.Engines())+len(cached) == 0
	})
	api.Stop()
	worker.Stop()
}

func TestACancelReachesTheWorkerAtOnce(t *testing.T) {
	t.Parallel()
	// The one worker is freed only by the notification: its next heartbeat is 20 minutes away.
	in := install(t, "--lease=1h", "--build-workers=1")
	api := in.Replica("api")
	in.Replica("worker")
	_, run, _ := beginHeld(t, api, "acme/tiny")
	api.Admin.Mutate("runCancel", M{"run": run}, "")
	api.Admin.Deploy("acme/tiny")
	assert.Equal(t, "CANCELED", api.Admin.Run(run).Get("status").String())
}

func TestPeriodicWorkRunsOnce(t *testing.T) {
	t.Parallel()
	in := install(t)
	for range 3 {
		in.Replica("worker")
	}
	const sweeps = "SELECT count(*) FROM river_job WHERE kind = 'sweep' AND args->>'name' = "
	before := in.Count(sweeps + "'fleet'")
	harness.Until(t, "sweeps have run with all workers up", func() bool { return in.Count(sweeps+"'fleet'") >= before+3 })
	assert.Equal(t, 1, in.Count(sweeps+"'stray-files'"), "this one runs at start and then hourly")
	assert.Equal(t, 1, in.Count("SELECT count(*) FROM river_leader"))
}

func TestAKilledWorkersRunIsTakenOverWhenItsLeaseOf15SecondsLapses(t *testing.T) {
	t.Parallel()
	in := install(t)
	doomed := in.Replica("all")
	slug, run, _ := beginHeld(t, doomed, "acme/tiny")
	survivor := in.Replica("all")
	stream, events := follow(survivor, run)

	doomed.Kill()
	assert.Equal(t, 1, in.Count("SELECT count(*) FROM pipeline_runs WHERE NOT leased OR due_at <= now() + interval '15 seconds'"))
	events = append(events, stream.All()...)

	survivor.Admin.Succeeds(run)
	requireWhole(t, in, survivor, run, events)
	assert.Equal(t, 2, count(events, "STAGE_STARTED", "DOWNLOAD"))
	assert.Equal(t, "DEPLOYED", survivor.Admin.Status(slug))
}

func TestAWorkerPausedPastItsLeaseWritesNothing(t *testing.T) {
	t.Parallel()
	in := install(t, "--lease=6s")
	api, paused := in.Replica("api"), in.Replica("worker")
	slug, run, first := beginHeld(t, api, "acme/tiny")
	require.NoError(t, syscall.Kill(paused.PID(), syscall.SIGSTOP))

	second := holdDownload(api, "acme/tiny")
	in.Replica("worker")
	harness.Receive(t, second.Held())
	const trail = "SELECT count(*) FROM run_events WHERE kind <> 'PROGRESS' AND message NOT LIKE 'Building%'"
	before, fence := in.Count(trail), in.Count("SELECT fence FROM pipeline_runs")

	// It wakes with all it needs to finish the stage, and stopping it makes it try to hand the run back.
	first.Release()
	require.NoError(t, syscall.Kill(paused.PID(), syscall.SIGCONT))
	harness.Until(t, "its job has ended", func() bool {
		return in.Count("SELECT count(*) FROM river_job WHERE kind = 'run' AND state = 'running'") == 1
	})
	paused.Stop()
	assert.Equal(t, before, in.Count(trail))
	assert.Equal(t, fence, in.Count("SELECT fence FROM pipeline_runs"))
	assert.Equal(t, 1, in.Count("SELECT count(*) FROM artifacts WHERE status = 'PENDING'"))

	second.Release()
	api.Admin.Succeeds(run)
	assert.Equal(t, 1, count(api.Admin.Events(run, "").All(), "STAGE_FINISHED", "UPLOAD"))
	assert.NotEmpty(t, api.Admin.Chat(slug, "hello").Get("candidates").Array())
}
