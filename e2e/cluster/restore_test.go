//go:build cluster

package cluster_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
)

func TestADumpTakenUnderLoadRestoresWhole(t *testing.T) {
	t.Parallel()
	run := func(program string, args ...string) {
		output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	live := install(t, "--lease=3s")
	s := live.Replica("all")
	slugs := traffic.Residents(s, 3)
	crowd := traffic.New(t, 1, s)
	crowd.Voters(s, 4)
	crowd.AwaitVotes(20)
	_, unfinished, _ := beginHeld(t, s, "acme/new")

	before, dump := crowd.Record(), filepath.Join(t.TempDir(), "tiltyard.dump")
	run("pg_dump", "--format=custom", "--file", dump, live.Database)
	crowd.Finish()
	s.Admin.Finish("submissionTeardown", M{"submission": slugs[0]})
	s.Stop()

	restored := installation.New(t, newDatabase(t), minio, live.Args...)
	restored.Bucket, restored.Hub = live.Bucket, live.Hub
	run("pg_restore", "--no-owner", "--single-transaction", "--dbname", restored.Database, dump)
	s = restored.Replica("all")
	s.Admin.Succeeds(unfinished)
	before.AssertKept(t, restored.Tables, s)
	traffic.AssertConsistent(t, restored.Tables)
	assert.NotEmpty(t, s.Admin.Chat(slugs[1], "hello").Get("candidates").Array())

	// The bucket has lost these weights since the dump.
	s.Admin.Refused("chat", M{"submission": slugs[0], "conversation": harness.Conversation("hello")})
	s.Admin.Finish("submissionTeardown", M{"submission": slugs[0]})
	s.Admin.Finish("submissionRedeploy", M{"submission": slugs[0]})
	assert.NotEmpty(t, s.Admin.Chat(slugs[0], "hello").Get("candidates").Array())
}
