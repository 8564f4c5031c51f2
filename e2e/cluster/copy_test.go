//go:build cluster

package cluster_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/sample"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestACopyCarriesOnWhereTheOriginalStopped(t *testing.T) {
	t.Parallel()
	in := install(t, append(sample.Flags(), "--lease=3s", "--min-battles=5", "--retirement-bar=900")...)
	old := harness.New(t, append(in.Args, "--secret-key", installation.SecretKey)...)
	old.Hub, old.Database = in.Hub, ""
	old.Start()
	filled := sample.Fill(t, old)
	dev := old.Client(filled.DeveloperKey)
	reply := func(c *harness.Client) string {
		return c.Mutate("chat", M{"submission": filled.Deployed[0], "conversation": harness.Conversation("hello"), "seed": 7}, "reply { text }").Raw
	}
	before := reply(dev)
	uploaded := strings.TrimSpace(old.CLI(dev.Key).Run("submit", string(modeltest.Write(t, modeltest.Options{})), "--best-of=1", "--quiet"))

	// This run is cut off, and can go on only with the token that it has stored.
	old.AddModel("acme/gated", modeltest.Options{})
	in.Hub.SetAccess("acme/gated", hubtest.Access{Gated: true, Readers: []string{"hf_token"}})
	holder := holdDownload(old, "acme/gated")
	_, unfinished := dev.Begin("submissionCreate", M{"modelRepo": "acme/gated", "hubToken": "hf_token", "generationParams": harness.Quick()})
	harness.Receive(t, holder.Held())

	copyIt := func() (string, error) {
		return tiltyard(t, append([]string{"copy", "--data", old.Data}, in.StorageFlags()...)...)
	}
	refused := func(want string) {
		t.Helper()
		output, err := copyIt()
		require.Error(t, err)
		assert.Contains(t, output, want)
	}
	refused("another server is using")
	old.Kill()

	files, err := filepath.Glob(filepath.Join(old.Data, "artifacts", "*", "head.safetensors"))
	require.NoError(t, err)
	content, err := os.ReadFile(files[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(files[0], make([]byte, len(content)), 0o600))
	refused("acme/sample-reward: The stored weights are missing or damaged")
	assert.Zero(t, in.Count("SELECT count(*) FROM developers"))
	require.NoError(t, os.WriteFile(files[0], content, 0o600))

	output, err := copyIt()
	require.NoError(t, err, output)
	requireSameCounts(t, filepath.Join(old.Data, "tiltyard.db"), in)
	refused("already holds an installation")

	require.NoError(t, os.RemoveAll(old.Data))
	moved := in.Replica("all")
	filled.AssertAnswers(t, moved)
	assert.Equal(t, before, reply(moved.Client(dev.Key)))
	moved.Admin.Succeeds(unfinished)
	// Another quantization is built from the uploaded files.
	moved.Client(dev.Key).Finish("submissionResubmit", M{"submission": uploaded, "quantization": "F16"})
	filled.AssertWorks(t, moved)
	traffic.AssertConsistent(t, in.Tables)
}

// requireSameCounts asks SQLite itself which tables there are.
func requireSameCounts(t *testing.T, file string, in *installation.Installation) {
	db, err := sql.Open("sqlite3", file)
	require.NoError(t, err)
	defer db.Close()
	tables, err := db.Query(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'river_*' AND name NOT GLOB 'sqlite_*'`)
	require.NoError(t, err)
	defer tables.Close()
	for tables.Next() {
		var table string
		var rows int
		require.NoError(t, tables.Scan(&table))
		require.NoError(t, db.QueryRow("SELECT count(*) FROM "+table).Scan(&rows))
		if isQueue := table == "uncounted_votes" || table == "recounts"; !isQueue {
			assert.NotZero(t, rows, "the sample leaves %s empty", table)
		}
		assert.Equal(t, rows, in.Count("SELECT count(*) FROM "+table), table)
	}
	require.NoError(t, tables.Err())
}
