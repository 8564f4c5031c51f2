package traffic

import (
	"database/sql"
	"slices"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// Offspring is the processes that servers have been seen to start.
type Offspring []*process.Process

// Note adds those of a running server.
func (o *Offspring) Note(s *harness.Server) {
	all, _ := process.Processes()
	family := []int32{int32(s.PID())}
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			if parent, _ := p.Ppid(); slices.Contains(family, parent) && !slices.Contains(family, p.Pid) {
				family, *o, grown = append(family, p.Pid), append(*o, p), true
			}
		}
	}
}

// AwaitGone returns when all have ended.
func (o *Offspring) AwaitGone(t testing.TB) {
	t.Helper()
	harness.Until(t, "every child process has ended", func() bool {
		*o = slices.DeleteFunc(*o, func(p *process.Process) bool {
			running, _ := p.IsRunning()
			status, _ := p.Status()
			// An orphan stays a zombie in a container whose first process reaps none.
			return !running || slices.Contains(status, process.Zombie)
		})
		return len(*o) == 0
	})
}

// TearDownAll tears down every submission, and checks that no row of the fleet remains.
func TearDownAll(t testing.TB, db *sql.DB, s *harness.Server) {
	t.Helper()
	for _, slug := range Select(t, db, "SELECT slug FROM submissions WHERE status <> 'TORNDOWN'") {
		s.Admin.Finish("submissionTeardown", object{"submission": slug})
	}
	assert.Empty(t, Select(t, db, "SELECT id FROM artifacts UNION SELECT id FROM deployments UNION SELECT id FROM holds"))
}
