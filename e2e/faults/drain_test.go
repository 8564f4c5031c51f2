package faults_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
)

func TestSIGTERMUnderLoadAnswersAllThatItHasTaken(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	crowd := busy(t, s, 1)
	var children traffic.Offspring
	children.Note(s)
	assert.NotEmpty(t, children)

	s.Stop()
	record := crowd.Abandon()
	assert.Empty(t, s.Engines())
	children.AwaitGone(t)
	assert.NoFileExists(t, filepath.Join(s.Data, "tiltyard.db-wal"), "the database was closed")
	db := traffic.Tables(t, s)
	// Nobody has tried again, so a row beyond the record would be a request that was cut off.
	record.AssertNothingElse(t, db)
	assert.Empty(t, traffic.Select(t, db, "SELECT id FROM pipeline_runs WHERE leased"), "runs were handed back")

	s.Start()
	traffic.AwaitRuns(t, db)
	record.AssertKept(t, db, s)
	traffic.AssertConsistent(t, db)
	assert.Empty(t, traffic.Select(t, db, "SELECT stages FROM pipeline_runs WHERE status = 'FAILED'"))
}
