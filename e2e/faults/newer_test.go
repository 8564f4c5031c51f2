package faults_test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestADataFolderOfANewerReleaseIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	origin := harness.Start(t, "--runtime=none")
	origin.Stop()
	// A server of this release would clear these away.
	for _, name := range []string{"scratch/unfinished", "artifacts/.upload-1"} {
		require.NoError(t, os.WriteFile(filepath.Join(origin.Data, name), []byte("newer"), 0o600))
	}
	db, err := sql.Open("sqlite3", filepath.Join(origin.Data, "tiltyard.db"))
	require.NoError(t, err)
	execute := func(statement string) {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	refused := func(how string) {
		t.Run(how, func(t *testing.T) {
			s := harness.New(t)
			require.NoError(t, os.CopyFS(s.Data, os.DirFS(origin.Data)))
			before := survey(t, s.Data)
			command := s.Command()
			defer time.AfterFunc(harness.Patience, func() { _ = command.Process.Kill() }).Stop()
			output, err := command.CombinedOutput()
			require.EqualError(t, err, "exit status 1")
			assert.Regexp(t, "has format 999 .* run the newer release", string(output))
			assert.Equal(t, before, survey(t, s.Data))
		})
	}

	// A copy of a database that is open is what a kill leaves.
	execute("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)")
	refused("killed with the migration still in its log")
	execute("PRAGMA wal_checkpoint(TRUNCATE); CREATE TABLE newer (id integer)")
	refused("killed later")
	require.NoError(t, db.Close())
	refused("stopped")
	require.NoError(t, os.Remove(filepath.Join(origin.Data, "lock")))
	refused("restored from a backup")
}

// survey describes everything in a folder.
func survey(t *testing.T, folder string) map[string]string {
	found := map[string]string{}
	require.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		var content []byte
		if err == nil && !info.IsDir() {
			content, err = os.ReadFile(path)
		}
		if err == nil {
			found[path] = fmt.Sprintf("%s %s %x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		}
		return err
	}))
	return found
}
