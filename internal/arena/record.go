package arena

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/counter"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
)

// recordBallots is the group commit: the ballots that arrive during one transaction share the next.
// None waits for company, or for a lock.
func (s *Service) recordBallots() {
	for {
		select {
		case first := <-s.ballots:
			s.recordGroup(s.gather(first))
		case <-s.life.Done():
			return
		}
	}
}

func (s *Service) gather(first *ballot) []*ballot {
	ballots := []*ballot{first}
	for yielded := false; len(ballots) < s.config.VoteBatch; {
		select {
		case b := <-s.ballots:
			ballots = append(ballots, b)
		default:
			if yielded {
				return ballots
			}
			// On a busy machine, requests that have arrived are still waiting for a processor.
			runtime.Gosched()
			yielded = true
		}
	}
	return ballots
}

func (s *Service) recordGroup(ballots []*ballot) {
	// On SQLite no row is ever locked against the one writer.
	s.record(context.WithoutCancel(s.life), ballots, !s.db.Shared())
	for _, b := range ballots {
		close(b.done)
	}
}

// record stores ballots in one transaction, and gives each its result. Unless it may wait, it leaves without
// a result those whose voter or battle another transaction has locked. A panic fails these ballots only.
func (s *Service) record(ctx context.Context, ballots []*ballot, mayWait bool) {
	r := &recording{mayWait: mayWait, dailyVotes: s.config.DailyVotes}
	err := recovery.Call(func() error {
		err := s.db.WriteRows(ctx, func(ctx context.Context, tx *store.Tx) error { return r.run(ctx, tx, ballots) })
		// Also after a repeat, or a commit whose answer was lost, the vote may be waiting to be counted.
		if slices.ContainsFunc(ballots, func(b *ballot) bool { return b.outcome != "" }) {
			s.counter.Request()
		}
		if err != nil || s.config.OnVote == nil {
			return err
		}
		for _, vote := range r.voted {
			s.config.OnVote(string(vote.Outcome), vote.UnratedReason == "")
		}
		return nil
	})
	if err != nil {
		for _, b := range ballots {
			b.battle, b.err = nil, err
		}
	}
}

// A recording is one transaction of ballots. It locks their voters and battles, takes the ballots in turn on
// rows in memory, and writes each table in bulk.
type recording struct {
	mayWait    bool
	dailyVotes int
	now        time.Time

	// These hold the locked rows by their ids.
	voters  map[string]*ent.Voter
	battles map[string]*ent.Battle

	// changed holds the battles to write, and voted those of them with a new vote.
	changed, voted []*ent.Battle
}

func (r *recording) run(ctx context.Context, tx *store.Tx, ballots []*ballot) error {
	if err := r.lock(ctx, tx, ballots); err != nil {
		return err
	}
	r.now = time.Now()
	for _, b := range ballots {
		r.take(b)
	}
	if err := r.writeBattles(ctx, tx); err != nil {
		return err
	}
	if len(r.voted) == 0 {
		return nil
	}
	if err := r.writeVoters(ctx, tx); err != nil {
		return err
	}
	return counter.Enqueue(ctx, tx, r.voted)
}

// lock takes voters before battles, as erasure does.
func (r *recording) lock(ctx context.Context, tx *store.Tx, ballots []*ballot) error {
	lock := store.LockOrSkip
	if r.mayWait {
		lock = store.Lock
	}
	ids := make([]any, len(ballots))
	for i, b := range ballots {
		ids[i] = b.battleID
	}
	theirVoters := sql.Select(battle.FieldVoterID).From(sql.Table(battle.Table)).Where(sql.In(battle.FieldID, ids...))
	voters, err := tx.Voter.Query().Where(func(s *sql.Selector) { s.Where(sql.In(s.C(voter.FieldID), theirVoters)) }, lock).All(ctx)
	if err != nil {
		return err
	}
	battles, err := tx.Battle.Query().Where(sql.FieldIn(battle.FieldID, ids...), lock).All(ctx)
	if err != nil {
		return err
	}
	r.voters, r.battles = map[string]*ent.Voter{}, map[string]*ent.Battle{}
	for _, v := range voters {
		r.voters[v.ID] = v
	}
	for _, row := range battles {
		r.battles[row.ID] = row
	}
	return nil
}

func (r *recording) take(b *ballot) {
	var v *ent.Voter
	row := r.battles[b.battleID]
	if row != nil {
		v = r.voters[row.VoterID]
	}
	if v == nil && !r.mayWait {
		return
	}
	closes, err := b.check(row, v)
	if err != nil {
		b.err = err
		return
	}
	b.battle = row
	if closes {
		r.close(row, v, b.outcome)
	}
	unshares := b.unshare && row.Shareable
	if unshares {
		row.Shareable = false
	}
	if closes || unshares {
		r.changed = append(r.changed, row)
	}
}

func (r *recording) close(row *ent.Battle, v *ent.Voter, outcome rating.Outcome) {
	row.ClosedAt = &r.now
	if outcome == "" {
		row.Status = battle.StatusSKIPPED
		return
	}
	row.Status, row.Outcome = battle.StatusVOTED, outcome
	r.voted = append(r.voted, row)
	if row.UnratedReason != "" && row.UnratedReason != record.Unlisted {
		return
	}

	// Void votes use up the day's cap too, so that restoring a voter gives no more than they would have had.
	today := int(r.now.Unix() / (24 * 60 * 60))
	if v.Day != today {
		v.Day, v.Votes = today, 0
	}
	v.Votes++
	switch {
	case r.dailyVotes > 0 && v.Votes > r.dailyVotes:
		row.UnratedReason = record.DailyCap
	case v.VoidedAt != nil && row.UnratedReason == "":
		row.UnratedReason = record.Voided
	}
}

// writeBattles has one statement for all the battles that end alike.
func (r *recording) writeBattles(ctx context.Context, tx *store.Tx) error {
	type ending struct {
		status    battle.Status
		outcome   rating.Outcome
		unrated   record.UnratedReason
		shareable bool
		closedAt  *time.Time
	}
	alike := map[ending][]string{}
	for _, row := range r.changed {
		e := ending{row.Status, row.Outcome, row.UnratedReason, row.Shareable, row.ClosedAt}
		alike[e] = append(alike[e], row.ID)
	}
	for e, ids := range alike {
		err := tx.Battle.Update().Where(battle.IDIn(ids...)).
			SetStatus(e.status).SetOutcome(e.outcome).SetUnratedReason(e.unrated).SetShareable(e.shareable).SetNillableClosedAt(e.closedAt).Exec(ctx)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recording) writeVoters(ctx context.Context, tx *store.Tx) error {
	voters := slices.Collect(maps.Values(r.voters))
	return tx.Voter.MapCreateBulk(voters, func(create *ent.VoterCreate, i int) {
		v := voters[i]
		create.SetID(v.ID).SetDeveloperID(v.DeveloperID).SetName(v.Name).SetDay(v.Day).SetVotes(v.Votes)
	}).OnConflictColumns(voter.FieldID).UpdateDay().UpdateVotes().Exec(ctx)
}
