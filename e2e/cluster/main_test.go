//go:build cluster

// Package cluster_test drives several processes of the real binary against real servers.
package cluster_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

type M = harness.M

var minio *clustertest.MinIO

func TestMain(m *testing.M) {
	clustertest.Main(m, func(servers *clustertest.Servers) (err error) {
		minio, err = servers.MinIO()
		return err
	})
}

func newDatabase(t *testing.T) string {
	server := os.Getenv(storetest.PostgresVariable)
	require.NotEmpty(t, server, "run make test-cluster")
	return storetest.NewBlankPostgres(t, server)
}

func install(t *testing.T, args ...string) *installation.Installation {
	return installation.New(t, newDatabase(t), minio, args...)
}

// holdDownload makes the next download of a repo's weights stop in mid-file.
func holdDownload(s *harness.Server, repo string) *hubtest.Holder {
	fault, holder := hubtest.Hold(4096)
	s.Hub.Script(repo, "model.safetensors", fault)
	return holder
}

// beginHeld submits a new model, and returns once a worker is in the middle of its build.
func beginHeld(t *testing.T, s *harness.Server, repo string) (slug, run string, holder *hubtest.Holder) {
	s.AddModel(repo, modeltest.Options{})
	holder = holdDownload(s, repo)
	slug, run = submit(s, repo)
	harness.Receive(t, holder.Held())
	return slug, run, holder
}

func submit(s *harness.Server, repo string) (slug, run string) {
	return s.Admin.Begin("submissionCreate", M{"modelRepo": repo, "generationParams": harness.Quick()})
}

func raw(events []gjson.Result) (texts []string) {
	for _, event := range events {
		texts = append(texts, event.Raw)
	}
	return texts
}

func count(events []gjson.Result, kind, stage string) (n int) {
	for _, event := range events {
		if event.Get("kind").String() == kind && event.Get("stage").String() == stage {
			n++
		}
	}
	return n
}

// follow returns a stream that is known to be live, with the events that it has brought so far.
func follow(s *harness.Server, run string) (*harness.Stream, []gjson.Result) {
	stream := s.Admin.Events(run, "")
	return stream, []gjson.Result{stream.Next()}
}

// requireWhole checks that the events are the run's stored log, none missing or repeated.
func requireWhole(t *testing.T, in *installation.Installation, s *harness.Server, run string, events []gjson.Result) {
	t.Helper()
	require.Len(t, events, in.Count("SELECT count(*) FROM run_events WHERE run_id = '"+run+"'"))
	require.Equal(t, raw(s.Admin.Events(run, "").All()), raw(events))
	require.Equal(t, "RUN_FINISHED", events[len(events)-1].Get("kind").String())
}
