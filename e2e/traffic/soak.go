package traffic

import (
	"database/sql"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// SoakFlags declares the flags of a soak test.
func SoakFlags() (seed *uint64, kills *int) {
	return flag.Uint64("seed", rand.Uint64N(1e6), "fixes the choices of the users and of the killer"),
		flag.Int("kills", 50, "how often a server is killed under load")
}

// Measuring returns the flags with which short measurements follow every deploy.
func Measuring() []string {
	return []string{"--measure=safety,profile", "--safety-samples=8", "--profile-concurrency=2", "--profile-samples=3"}
}

var targets = []string{"DOWNLOAD", "DOWNLOAD", "TEMPLATE", "DEPLOY", "STRESS_CHECK", "UNDEPLOY", "DELETE_ARTIFACTS", "PLAY"}

// AwaitRandomMoment returns at a time to strike. Most stages of a tiny model last milliseconds, so it
// aims at one of them as often as it counts votes.
func (tr *Traffic) AwaitRandomMoment(random *rand.Rand) {
	tr.t.Helper()
	if random.IntN(2) == 0 {
		tr.AwaitVotes(1 + random.IntN(60))
		return
	}
	target, timeUp := targets[random.IntN(len(targets))], time.After(3*time.Second)
	for {
		select {
		case stage := <-tr.stages:
			if stage == target {
				return
			}
		case <-timeUp:
			return
		}
	}
}

// AssertAll makes every check of a record that Finish has returned, and logs how the runs have fared.
func (r Record) AssertAll(t testing.TB, db *sql.DB, s *harness.Server) {
	t.Helper()
	AwaitRuns(t, db)
	r.AssertKept(t, db, s)
	r.AssertNothingElse(t, db)
	AssertConsistent(t, db)
	AwaitRatings(t, db)

	repeated, failed := map[string]int{}, map[string]int{}
	for _, stages := range Select(t, db, "SELECT stages FROM pipeline_runs") {
		for _, stage := range gjson.Parse(stages).Array() {
			if stage.Get("attempt").Int() > 1 {
				repeated[stage.Get("name").String()]++
			}
			// A run gives up on a stage in which its worker or its engine dies again and again.
			if cause := stage.Get("error"); cause.Exists() {
				assert.Regexp(t, "The server stopped|ENGINE_FAILED", cause.Raw)
				failed[stage.Get("name").String()+": "+cause.Get("message").String()]++
			}
		}
	}
	t.Log("runs:", Select(t, db, "SELECT status || ':' || count(*) FROM pipeline_runs GROUP BY status"), "stages tried again:", repeated, "given up:", failed)
}
