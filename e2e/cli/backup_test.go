package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestABackupUnderLoadRestoresToAWorkingServer(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/kept", modeltest.Options{})
	s.AddModel("acme/passing", modeltest.Options{})
	dev := s.Developer("dev")
	kept, passing := dev.Deploy("acme/kept"), dev.Deploy("acme/passing")

	// An account and its key are one transaction, and the weights of one model come and go.
	var load errgroup.Group
	var done atomic.Bool
	var accounts, moves atomic.Int64
	load.Go(func() error {
		for !done.Load() {
			response, err := s.Admin.Post(harness.Mutation("developerCreate", "apiKey"), M{"input": M{"uid": fmt.Sprint("load", accounts.Load())}})
			if err != nil || !response.Get("data.result.apiKey").Exists() {
				return fmt.Errorf("%s: %w", response.Raw, err)
			}
			accounts.Add(1)
		}
		return nil
	})
	load.Go(func() error {
		for !done.Load() {
			response, err := dev.Post(harness.Mutation([]string{"submissionTeardown", "submissionRedeploy"}[moves.Load()%2], "run { id }"), M{"input": M{"submission": passing}})
			if err != nil {
				return err
			}
			for range dev.Events(response.Get("data.result.run.id").String(), "").Responses { //nolint:revive // It waits for the end.
			}
			moves.Add(1)
		}
		return nil
	})
	var backup string
	var before int64
	for backups := 0; backups < 3 || moves.Load() < 3; backups++ {
		backup, before = filepath.Join(t.TempDir(), "backup"), accounts.Load()
		assert.Equal(t, "[]", s.CLI("").JSON("backup", backup, "--data", s.Data).Get("damaged").Raw)
	}
	done.Store(true)
	require.NoError(t, load.Wait())
	s.Kill()

	require.NoError(t, os.RemoveAll(s.Data))
	require.NoError(t, os.CopyFS(s.Data, os.DirFS(backup)))
	s.Start()
	assert.NotEmpty(t, dev.Chat(kept, "hello").Get("text").String())
	last := s.Admin.Do(`{ developers(last: 1) { totalCount edges { node { keys { id } } } } }`, nil).Get("developers")
	assert.GreaterOrEqual(t, last.Get("totalCount").Int(), before+2)
	assert.Len(t, last.Get("edges.0.node.keys").Array(), 1)
	for _, id := range harness.Strings(dev.Submission(passing, "runs { id }").Get("runs.#.id")) {
		dev.Succeeds(id)
	}
}

func TestBackupSaysWhatItCannotCopy(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/tiny", modeltest.Options{})
	s.Admin.Deploy("acme/tiny")
	s.Stop()
	cli, backup := s.CLI(""), filepath.Join(t.TempDir(), "backup")

	assert.Contains(t, cli.Fails("backup", backup, "--data", t.TempDir()), "name the server's data folder")
	assert.Contains(t, cli.Fails("backup", s.Data, "--data", s.Data), "is not empty")
	assert.Contains(t, cli.With("TILTYARD_DATABASE=postgres://host/name").Fails("backup", backup, "--data", s.Data), "pg_dump")
	assert.NoDirExists(t, backup)

	require.NoError(t, os.Truncate(s.Files()[0], 100))
	assert.Contains(t, cli.Fails("backup", backup, "--data", s.Data), "lacks the weights of acme/tiny")
	for _, name := range []string{"tiltyard.db", "admin.key", "secret.key"} {
		info, err := os.Stat(filepath.Join(backup, name))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
}
