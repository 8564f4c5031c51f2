package traffic

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"testing"

	_ "github.com/mattn/go-sqlite3" // Registers the driver.
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// Tables opens the SQLite database of a server for reading.
func Tables(t testing.TB, s *harness.Server) *sql.DB {
	t.Helper()
	file := url.URL{Scheme: "file", Path: filepath.Join(s.Data, "tiltyard.db"), RawQuery: "mode=ro&_busy_timeout=5000"}
	db, err := sql.Open("sqlite3", file.String())
	require.NoError(t, err)
	db.SetMaxIdleConns(0) // An open connection would change how the server closes and recovers the file.
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// Select returns the one column of a query.
func Select(t testing.TB, db *sql.DB, query string) (values []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err, query)
	defer rows.Close()
	for rows.Next() {
		var value string
		require.NoError(t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(t, rows.Err())
	return values
}

const derived = `WITH
	counted AS (SELECT * FROM battles WHERE status = 'VOTED' AND id NOT IN (SELECT battle_id FROM uncounted_votes)),
	rated AS (SELECT * FROM counted WHERE coalesce(unrated_reason, '') = ''),
	attributed AS (SELECT r.* FROM rated r, backfills f WHERE r.voter_id IS NOT NULL AND (f.done OR r.id <= f.last_battle_id)),
	given AS (SELECT subject_id, count(*) AS battles, count(DISTINCT voter_id) AS voters FROM contributions WHERE NOT void GROUP BY subject_id),
	seats AS (
		SELECT a_id AS id, a_wins AS wins, b_wins AS losses, ties FROM pair_counts
		UNION ALL SELECT b_id, b_wins, a_wins, ties FROM pair_counts)
	`

// contradictions holds queries that select nothing on either database, at any moment outside an import.
var contradictions = map[string]string{
	"pair counts differ from the battles": `SELECT a_id FROM (
			SELECT a_id, b_id, a_wins, b_wins, ties FROM pair_counts WHERE import_id = ''
			UNION ALL SELECT a_id, b_id, CASE WHEN outcome = 'A' THEN -1 ELSE 0 END, CASE WHEN outcome = 'B' THEN -1 ELSE 0 END,
				CASE WHEN outcome IN ('TIE', 'BOTH_BAD') THEN -1 ELSE 0 END FROM rated
		) AS balance GROUP BY a_id, b_id HAVING sum(a_wins) <> 0 OR sum(b_wins) <> 0 OR sum(ties) <> 0`,
	"voter counts differ from the battles": `SELECT voter_id FROM (
			SELECT voter_id, a_id, b_id, a_wins, b_wins, ties FROM voter_counts WHERE import_id = ''
			UNION ALL SELECT voter_id, a_id, b_id, CASE WHEN outcome = 'A' THEN -1 ELSE 0 END, CASE WHEN outcome = 'B' THEN -1 ELSE 0 END,
				CASE WHEN outcome IN ('TIE', 'BOTH_BAD') THEN -1 ELSE 0 END FROM attributed
		) AS balance GROUP BY voter_id, a_id, b_id HAVING sum(a_wins) <> 0 OR sum(b_wins) <> 0 OR sum(ties) <> 0`,
	"a battle with no vote waits to be counted": `SELECT battle_id FROM uncounted_votes EXCEPT SELECT id FROM battles WHERE status = 'VOTED'`,
	"a vote and its voter disagree on being void": `SELECT c.id FROM counted c JOIN voters v ON v.id = c.voter_id
		WHERE c.unrated_reason = CASE WHEN v.voided_at IS NULL THEN 'VOIDED' ELSE '' END AND v.id NOT IN (SELECT id FROM recounts)`,
	"an arm differs from what its voters gave": `SELECT a.id FROM backfills, experiment_arms a JOIN ab_tests t ON t.id = a.experiment_id
		LEFT JOIN given g ON g.subject_id = a.id
		WHERE t.comparison_id IS NULL AND (a.wins + a.losses + a.ties, a.num_voters) <> (coalesce(g.battles, 0), coalesce(g.voters, 0))`,
	"an experiment differs from its arms": `SELECT t.id FROM backfills, ab_tests t WHERE (num_challengers, b_wins, a_wins, t.ties) <>
		(SELECT count(*), coalesce(sum(wins), 0), coalesce(sum(losses), 0), coalesce(sum(a.ties), 0) FROM experiment_arms a WHERE a.experiment_id = t.id)`,
	"the evidence for a retirement differs from what its voters gave": `SELECT w.id FROM weaknesses w LEFT JOIN given g ON g.subject_id = w.id
		WHERE (CAST(evidence ->> 'battles' AS integer), num_voters) <> (coalesce(g.battles, 0), coalesce(g.voters, 0))`,
	"a submission's counters differ from the pair counts": `SELECT slug FROM submissions s WHERE (num_battles, num_wins, num_ties) <>
		(SELECT coalesce(sum(wins + losses + ties), 0), coalesce(sum(wins), 0), coalesce(sum(ties), 0) FROM seats WHERE seats.id = s.id)`,
	"the total differs from the battles": `SELECT count(*) FROM rated HAVING count(*) <> (SELECT coalesce(sum(l.rated), 0) FROM ledgers l)`,
	"a battle has no text":               `SELECT b.id FROM battles b JOIN voters v ON v.id = b.voter_id WHERE erased_at IS NULL EXCEPT SELECT id FROM battle_texts`,
	"a recorded reply and its text disagree on being there": `SELECT r.id FROM recorded_replies r JOIN voters v ON v.id = r.voter_id
		WHERE (erased_at IS NULL) <> EXISTS (SELECT 1 FROM reply_texts t WHERE t.id = r.id)`,
	"a reply was replaced and is not marked": `SELECT retries_id FROM recorded_replies WHERE retries_id <> '' EXCEPT SELECT id FROM recorded_replies WHERE retried`,
	"the index of tags differs from the battles": `SELECT id FROM battles b WHERE
		(SELECT coalesce(sum(length(tag) + 1), 0) FROM battle_tags WHERE battle_id = b.id) <> coalesce(length(tags) + 1, 0)`,
	"an alias differs from its history": `SELECT c.name FROM alias_changes c LEFT JOIN submission_alias a ON a.name = c.name
		WHERE c.number = (SELECT max(number) FROM alias_changes WHERE name = c.name) AND coalesce(c.to_id, '') <> coalesce(a.submission_id, '')`,
	"a run's events have a gap": `SELECT id FROM pipeline_runs r WHERE (last_event, last_event) <>
		(SELECT count(*), coalesce(max(number), 0) FROM run_events WHERE run_id = r.id)`,
	"a run's end and its last event disagree": `SELECT id FROM pipeline_runs r WHERE CASE WHEN finished_at IS NULL THEN 0 ELSE last_event END <>
		(SELECT coalesce(sum(number), 0) FROM run_events WHERE run_id = r.id AND kind = 'RUN_FINISHED')`,
	"a status differs from its history": `SELECT slug FROM submissions s WHERE status <>
		coalesce((SELECT "to" FROM status_changes WHERE submission_id = s.id ORDER BY id DESC LIMIT 1), '')`,
	"a submission is pending with no run": `SELECT id FROM submissions WHERE status = 'PENDING'
		EXCEPT SELECT submission_id FROM pipeline_runs WHERE finished_at IS NULL`,
	"a torn-down submission holds an artifact": `SELECT slug FROM submissions s JOIN holds ON submission_id = s.id WHERE status = 'TORNDOWN'`,
}

// AssertConsistent checks that every counter equals the rows that it counts, and that the tables agree with each other.
func AssertConsistent(t testing.TB, db *sql.DB) {
	t.Helper()
	for what, query := range contradictions {
		assert.Empty(t, Select(t, db, derived+query), what)
	}
}

// AwaitRuns returns when every run has ended.
func AwaitRuns(t testing.TB, db *sql.DB) {
	t.Helper()
	harness.Until(t, "every run has ended", func() bool { return Select(t, db, "SELECT id FROM pipeline_runs WHERE finished_at IS NULL") == nil })
}

// AwaitRatings returns when every vote has been counted, and the stored rating of every deployed submission rests on just its rated battles.
func AwaitRatings(t testing.TB, db *sql.DB) {
	t.Helper()
	harness.Until(t, "the ratings have caught up with the counters", func() bool {
		return Select(t, db, `SELECT battle_id FROM uncounted_votes UNION ALL SELECT id FROM recounts
			UNION ALL SELECT id FROM submissions s WHERE status IN ('DEPLOYED', 'PROTECTED') AND num_battles > 0 AND NOT EXISTS
			(SELECT 1 FROM stored_ratings r WHERE r.id = s.id AND (wins, ties, wins + losses + ties) = (num_wins, num_ties, num_battles))`) == nil
	})
}
