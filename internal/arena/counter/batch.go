package counter

import (
	"context"
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/uncountedvote"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/arena/retirement"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// votesPerBatch bounds each part of a batch, and so the time for which it holds the write lock.
const votesPerBatch = 500

// A batch is one transaction of the counter. It gathers changes in memory, and writes each table in bulk.
type batch struct {
	tx          *store.Tx
	dialect     string
	retirements *retirement.Service
	experiments *experiment.Service
	// ratings dates from before these votes.
	ratings  *board.Board
	backfill *ent.Backfill

	changes []change
	// attributed holds the votes of format 1 whose voters this batch adds to the counts.
	attributed []board.Vote
	// refit is set when a recount or the backfill ends, since those also move the ratings of the retired.
	refit bool
	// moreVotes and moreUpkeep say that the batch has left votes, or a recount or the backfill, to the next.
	moreVotes, moreUpkeep bool
}

// A change adds a vote to the counts, or takes it out.
type change struct {
	vote *ent.Battle
	// unrated is the reason under which it is counted, or empty for a rated vote.
	unrated record.UnratedReason
	// sign is 1 or -1.
	sign int
}

// Enqueue hands votes to the counter, in the transaction that records them. It needs no write lock.
func Enqueue(ctx context.Context, tx *store.Tx, votes []*ent.Battle) error {
	err := tx.UncountedVote.MapCreateBulk(votes, func(create *ent.UncountedVoteCreate, i int) { create.SetBattleID(votes[i].ID) }).Exec(ctx)
	if err != nil {
		return fmt.Errorf("queue votes for counting: %w", err)
	}
	return nil
}

// counted matches the battles whose votes are in the counts, with one of these reasons to be unrated.
func counted(reason record.UnratedReason) predicate.Battle {
	notQueued := func(s *sql.Selector) {
		s.Where(sql.NotIn(s.C(battle.FieldID), sql.Select(uncountedvote.FieldBattleID).From(sql.Table(uncountedvote.Table))))
	}
	return battle.And(battle.StatusEQ(battle.StatusVOTED), battle.UnratedReason(reason), notQueued)
}

func (b *batch) run(ctx context.Context) error {
	if err := b.advanceBackfill(ctx); err != nil {
		return fmt.Errorf("attribute old votes to their voters: %w", err)
	}
	if err := b.advanceRecount(ctx); err != nil {
		return fmt.Errorf("recount a voter: %w", err)
	}
	if err := b.countQueued(ctx); err != nil {
		return fmt.Errorf("count votes: %w", err)
	}
	if err := b.writeStandings(ctx); err != nil {
		return fmt.Errorf("write the submissions' counters: %w", err)
	}
	if err := b.writeBoard(ctx); err != nil {
		return fmt.Errorf("write the counts of the leaderboard: %w", err)
	}
	return nil
}

func (b *batch) countQueued(ctx context.Context) error {
	votes, err := b.dequeue(ctx)
	if err != nil || len(votes) == 0 {
		return err
	}
	var forRetirement, forExperiments []*ent.Battle
	newReasons := map[record.UnratedReason][]string{}
	for _, vote := range votes {
		if vote.UnratedReason == "" || vote.UnratedReason == record.Voided {
			forRetirement, forExperiments = append(forRetirement, vote), append(forExperiments, vote)
			// The voter may have been voided or restored since the vote was recorded.
			if reason := reasonFor(vote.Edges.Voter); reason != vote.UnratedReason {
				vote.UnratedReason = reason
				newReasons[reason] = append(newReasons[reason], vote.ID)
			}
		}
		if vote.UnratedReason == record.Unlisted {
			// To an experiment it is a vote like any other.
			asListed := *vote
			asListed.UnratedReason = reasonFor(vote.Edges.Voter)
			forExperiments = append(forExperiments, &asListed)
		}
		b.changes = append(b.changes, change{vote, vote.UnratedReason, 1})
	}
	for reason, ids := range newReasons {
		if err := b.tx.Battle.Update().Where(battle.IDIn(ids...)).SetUnratedReason(reason).Exec(ctx); err != nil {
			return err
		}
	}
	if err := b.retirements.Observe(ctx, b.tx, b.ratings, forRetirement); err != nil {
		return err
	}
	return b.experiments.Count(ctx, b.tx, forExperiments)
}

// reasonFor returns the unrated reason of the voter's votes that have no other.
func reasonFor(v *ent.Voter) record.UnratedReason {
	if v.VoidedAt != nil {
		return record.Voided
	}
	return ""
}

// dequeue takes the oldest votes off the queue, and returns them in order with their voters.
func (b *batch) dequeue(ctx context.Context) ([]*ent.Battle, error) {
	ids, err := b.tx.UncountedVote.Query().Order(uncountedvote.ByID()).Limit(votesPerBatch).Select(uncountedvote.FieldBattleID).Strings(ctx)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	b.moreVotes = len(ids) == votesPerBatch
	if _, err := b.tx.UncountedVote.Delete().Where(uncountedvote.BattleIDIn(ids...)).Exec(ctx); err != nil {
		return nil, err
	}
	votes, err := b.tx.Battle.Query().Where(battle.IDIn(ids...)).WithVoter().All(ctx)
	if err != nil {
		return nil, err
	}
	place := make(map[string]int, len(ids))
	for i, battleID := range ids {
		place[battleID] = i
	}
	slices.SortFunc(votes, func(x, y *ent.Battle) int { return place[x.ID] - place[y.ID] })
	return votes, nil
}

// writeBoard writes the ledger also when nothing has changed. That tells this process's board to look again,
// should another process have counted its votes.
func (b *batch) writeBoard(ctx context.Context) error {
	ledger, err := board.ReadLedger(ctx, b.tx.Client)
	if err != nil {
		return err
	}
	if len(b.changes) > 0 || len(b.attributed) > 0 {
		ledger.Version++
	}
	bySign := map[int][]board.Vote{}
	for _, c := range b.changes {
		if c.unrated != "" {
			ledger.Unrated = addUnrated(ledger.Unrated, c)
			continue
		}
		ledger.Rated += c.sign
		bySign[c.sign] = append(bySign[c.sign], b.boardVote(c.vote))
	}
	if err := board.AttributeVotes(ctx, b.tx, ledger.Version, b.attributed); err != nil {
		return err
	}
	if err := board.AddVotes(ctx, b.tx, ledger.Version, bySign[1]); err != nil {
		return err
	}
	if err := board.RemoveVotes(ctx, b.tx, ledger.Version, bySign[-1]); err != nil {
		return err
	}
	if err := board.WriteLedger(ctx, b.tx, ledger); err != nil {
		return err
	}
	if !b.refit {
		return nil
	}
	return board.Invalidate(ctx, b.tx)
}

// boardVote leaves out the voter of a battle that the backfill has yet to come to.
func (b *batch) boardVote(vote *ent.Battle) board.Vote {
	v := board.Vote{AID: vote.AID, BID: vote.BID, Bucket: rating.LengthBucket(vote.LengthA, vote.LengthB), Score: vote.Outcome.Score()}
	if b.backfill.Done || vote.ID <= b.backfill.LastBattleID {
		v.VoterID = vote.VoterID
	}
	return v
}

func addUnrated(counts record.Unrated, c change) record.Unrated {
	if counts == nil {
		counts = record.Unrated{}
	}
	counts[c.unrated] += c.sign
	if counts[c.unrated] == 0 {
		delete(counts, c.unrated)
	}
	return counts
}
