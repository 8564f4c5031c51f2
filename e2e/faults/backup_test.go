package faults_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
)

func TestABackupTakenUnderLoadRestoresWhole(t *testing.T) {
	t.Parallel()
	live, s := harness.Start(t), harness.New(t)
	crowd := busy(t, live, 2)
	crowd.AwaitVotes(50)
	before := crowd.Record()
	live.CLI("").Run("backup", "--data", live.Data, s.Data)
	crowd.Abandon()
	live.Stop()

	s.Hub, s.Env = live.Hub, []string{"TILTYARD_ADMIN_KEY="} // The key is in the backup.
	s.Start()
	db := traffic.Tables(t, s)
	traffic.AwaitRuns(t, db)
	before.AssertKept(t, db, s)
	traffic.AssertConsistent(t, db)
	assert.Empty(t, traffic.Select(t, db, "SELECT stages FROM pipeline_runs WHERE status = 'FAILED'"))
	for _, slug := range traffic.Select(t, db, "SELECT slug FROM submissions WHERE status = 'DEPLOYED'") {
		assert.NotEmpty(t, s.Admin.Chat(slug, "hello").Get("candidates").Array())
	}
	traffic.TearDownAll(t, db, s)
	assert.Empty(t, s.Files())
}
