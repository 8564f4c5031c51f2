package faults_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/sample"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

var remake = flag.Bool("remake", false, "write the stored data folder of this release's format")

func fixtureOf(format int64) string { return fmt.Sprintf("testdata/format-%d.zip", format) }

func TestAStoredDataFolderOfEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if *remake {
		makeFixture(t)
	}
	for format := int64(1); format <= store.Format(); format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			s := harness.New(t, sample.Flags()...)
			s.Env = []string{"TILTYARD_ADMIN_KEY="} // It is in the folder.
			stored := sample.Unpack(t, fixtureOf(format), s.Data)
			assertSchemaAndSecrets(t, s.Data)

			s.Start()
			db := traffic.Tables(t, s)
			stored.AssertAnswers(t, s)
			traffic.AwaitRuns(t, db)
			assert.Empty(t, traffic.Select(t, db, "SELECT stages FROM pipeline_runs WHERE status <> 'SUCCEEDED'"))
			stored.AssertWorks(t, s)
			traffic.AssertConsistent(t, db)
		})
	}
}

func assertSchemaAndSecrets(t *testing.T, data string) {
	ctx := viewer.System(t.Context())
	db, err := store.OpenSQLite(ctx, filepath.Join(data, "tiltyard.db"))
	require.NoError(t, err)
	defer db.Close()
	drift, err := db.Drift(ctx)
	require.NoError(t, err)
	require.Empty(t, drift, "a migration has been edited: add a new one instead, or run make fixture if it was never released")

	key, err := os.ReadFile(filepath.Join(data, "secret.key"))
	require.NoError(t, err)
	vault, err := auth.NewVault(strings.TrimSpace(string(key)))
	require.NoError(t, err)
	for want, sealed := range map[string][]byte{
		sample.HubToken:    db.Read.Submission.Query().Where(submission.IdempotencyKey("first")).OnlyX(ctx).HubToken,
		sample.EndpointKey: db.Read.Submission.Query().Where(submission.KindEQ(submission.KindENDPOINT)).OnlyX(ctx).EndpointKey,
	} {
		secret, err := vault.Open(sealed)
		require.NoError(t, err)
		assert.Equal(t, want, secret)
	}
}

func makeFixture(t *testing.T) {
	s := harness.Start(t, sample.Flags()...)
	filled := sample.Fill(t, s)
	notes, err := json.MarshalIndent(filled, "", "\t")
	require.NoError(t, err)
	s.Stop()

	// This run is left unfinished, for a later release to end.
	s.Args = append(s.Args, "--safety-samples=1000000", "--safety-budget=1h")
	s.Start()
	_, run := s.Admin.Begin("submissionMeasure", harness.M{"submission": filled.Deployed[1], "measurement": "SAFETY"})
	s.Admin.Events(run, "").Until(func(event gjson.Result) bool { return event.Get("kind").String() == "STAGE_STARTED" })
	s.Stop()

	require.NoError(t, os.WriteFile(filepath.Join(s.Data, sample.NotesFile), notes, 0o600))
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	require.NoError(t, errors.Join(archive.AddFS(os.DirFS(s.Data)), archive.Close(), os.MkdirAll("testdata", 0o755)))
	require.NoError(t, os.WriteFile(fixtureOf(store.Format()), packed.Bytes(), 0o644))
}
