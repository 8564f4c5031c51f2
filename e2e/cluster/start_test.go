//go:build cluster

package cluster_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
)

func tiltyard(t *testing.T, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	command := exec.CommandContext(ctx, harness.Binary(t), args...)
	command.Env = harness.Environment()
	output, err := command.CombinedOutput()
	return string(output), err
}

func refusal(t *testing.T, args ...string) string {
	t.Helper()
	output, err := tiltyard(t, slices.Concat([]string{"serve", "--listen=127.0.0.1:0", "--data", t.TempDir()}, args)...)
	require.EqualError(t, err, "exit status 1", output)
	return output
}

func TestSettingsThatCannotWorkTogetherAreRefused(t *testing.T) {
	t.Parallel()
	output := refusal(t, "--role=worker", "--runtime=kserve", "--kserve-gpu=none", "--s3-endpoint=127.0.0.1:1")
	for _, want := range []string{
		"worker needs --database", "worker needs --artifacts", "worker needs the --secret-key", "kserve needs --artifacts",
		"--kserve-image", "start it with https://",
	} {
		assert.Contains(t, output, want)
	}
	output = refusal(t, "--database=mysql://ada:hunter2@127.0.0.1/db", "--artifacts=s3://ada:hunter2@bucket")
	assert.Contains(t, output, "--database: write it as postgres://")
	assert.Contains(t, output, "--artifacts: a bucket's name")
	assert.NotContains(t, output, "hunter2")
}

func TestAReplicaMustAgreeWithThoseThatRun(t *testing.T) {
	t.Parallel()
	in := install(t)
	first := in.Replica("all")
	same := append(in.StorageFlags(), "--secret-key", installation.SecretKey)
	assert.Contains(t, refusal(t, append(in.StorageFlags(), "--secret-key=another key of enough length")...), "different --secret-key")
	assert.Contains(t, refusal(t, slices.Concat(same, []string{"--runtime=none"})...), "different --runtime")
	assert.Contains(t, refusal(t, "--database", in.Database, "--secret-key", installation.SecretKey), "different artifact store")

	// One that is given no admin key makes none, which would revoke the first's.
	second := harness.New(t, same...)
	second.Env = []string{"TILTYARD_ADMIN_KEY="}
	second.Start()
	assert.Equal(t, "admin", second.Admin.Do("{ viewer { uid } }", nil).Get("viewer.uid").String())
	_, err := os.Stat(filepath.Join(second.Data, "admin.key"))
	require.ErrorIs(t, err, os.ErrNotExist)

	first.Stop()
	second.Stop()
	assert.Contains(t, refusal(t, in.StorageFlags()...), "a new key could not read its stored tokens")
}
