package traffic

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// Record is what the servers have acknowledged. Its lists only grow.
type Record struct {
	// Submissions and Battles hold ids, and Votes the ids of a battle and of its seats, with the outcome.
	Submissions, Battles, Votes []string
	// Likes holds the ids of recorded replies.
	Likes []string
	// Logs has an entry for each subscriber that has seen a run to its end.
	Logs []Log
	// Retries counts the requests that were sent again, Breaks the subscriptions that broke off, and
	// Boards the leaderboards that spectators were sent.
	Retries, Breaks, Boards int
}

// Log is what one subscriber has received of one run.
type Log struct {
	Run    string
	Events []string
}

func (tr *Traffic) note(change func(*Record)) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	change(&tr.record)
}

// Record returns what has been acknowledged so far.
func (tr *Traffic) Record() (record Record) {
	tr.note(func(r *Record) { record = *r })
	return record
}

// AwaitVotes returns when that many more votes have been acknowledged.
func (tr *Traffic) AwaitVotes(n int) {
	tr.t.Helper()
	goal := len(tr.Record().Votes) + n
	harness.Until(tr.t, fmt.Sprint(n, " more votes are acknowledged"), func() bool { return len(tr.Record().Votes) >= goal })
}

func (r Record) String() string {
	events := 0
	for _, log := range r.Logs {
		events += len(log.Events)
	}
	return fmt.Sprintf("%d votes, %d submissions, %d subscribers with %d events, %d leaderboard updates; %d requests sent again, %d subscriptions broken",
		len(r.Votes), len(r.Submissions), len(r.Logs), events, r.Boards, r.Retries, r.Breaks)
}

// rows pairs each of the record's lists with the query that selects the same from the tables.
func (r Record) rows() map[string][]string {
	return map[string][]string{
		`SELECT id FROM submissions WHERE idempotency_key IS NOT NULL`:                                  r.Submissions,
		`SELECT id FROM recorded_replies WHERE liked`:                                                   r.Likes,
		`SELECT id FROM battles`:                                                                        r.Battles,
		`SELECT id || ' ' || a_id || ' ' || b_id || ' ' || outcome FROM battles WHERE status = 'VOTED'`: r.Votes,
	}
}

// AssertKept checks that all of the record is stored, and that each subscriber has seen each stored event once and in order.
func (r Record) AssertKept(t testing.TB, db *sql.DB, s *harness.Server) {
	t.Helper()
	for query, acknowledged := range r.rows() {
		assert.Empty(t, without(acknowledged, Select(t, db, query)), "acknowledged, but not in %s", query)
	}
	for _, log := range r.Logs {
		var stored []string
		for _, event := range s.Admin.Events(log.Run, "").All() {
			stored = append(stored, event.Raw)
		}
		assert.Equal(t, stored, log.Events, log.Run)
		assert.Len(t, Select(t, db, "SELECT number FROM run_events WHERE run_id = '"+log.Run+"'"), len(log.Events), log.Run)
	}
}

// AssertNothingElse checks that the tables hold no submission, battle or vote beyond the record, such as one stored twice.
func (r Record) AssertNothingElse(t testing.TB, db *sql.DB) {
	t.Helper()
	for query, acknowledged := range r.rows() {
		assert.Empty(t, without(Select(t, db, query), acknowledged), "never acknowledged, but in %s", query)
	}
}

// without returns what is left when each of the others has been taken away once.
func without(all, others []string) (left []string) {
	count := map[string]int{}
	for _, item := range others {
		count[item]++
	}
	for _, item := range all {
		if count[item]--; count[item] < 0 {
			left = append(left, item)
		}
	}
	return left
}
