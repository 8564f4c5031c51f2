package board

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/votercount"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Vote is a rated vote, as far as ratings depend on it.
type Vote struct {
	// VoterID is empty if the voter is not known. Such votes are taken as independent of all others.
	VoterID  string
	AID, BID string
	// Bucket is the rating.LengthBucket of the two replies.
	Bucket int
	// Score is that of the first seat: 1, 0.5 or 0.
	Score float64
}

// AddVotes adds votes to the counts that boards are fitted from. The caller raises the ledger to the given
// version in the same transaction, which is how other processes find the changed rows.
func AddVotes(ctx context.Context, tx *store.Tx, version int64, votes []Vote) error {
	return changeCounts(ctx, tx, version, votes, +1)
}

// RemoveVotes undoes AddVotes of the same votes. A row that reaches zero stays, so that other processes see the change.
func RemoveVotes(ctx context.Context, tx *store.Tx, version int64, votes []Vote) error {
	return changeCounts(ctx, tx, version, votes, -1)
}

// AttributeVotes names the voters of votes that were counted without them. It must see each such vote once,
// and before RemoveVotes does.
func AttributeVotes(ctx context.Context, tx *store.Tx, version int64, votes []Vote) error {
	return changeVoterCounts(ctx, tx, version, votes, +1)
}

// countKey names a row of counts. A pair count has no voter.
type countKey struct {
	voterID, aID, bID string
	bucket            int
}

func changeCounts(ctx context.Context, tx *store.Tx, version int64, votes []Vote, sign int) error {
	records := map[countKey]rating.Record{}
	for _, v := range votes {
		key := countKey{aID: v.AID, bID: v.BID, bucket: v.Bucket}
		records[key] = records[key].With(v.Score)
	}
	for keys := range slices.Chunk(slices.Collect(maps.Keys(records)), idsPerQuery) {
		err := tx.PairCount.MapCreateBulk(keys, func(create *ent.PairCountCreate, i int) {
			key, r := keys[i], records[keys[i]]
			create.SetAID(key.aID).SetBID(key.bID).SetBucket(key.bucket).
				SetAWins(sign * r.Wins).SetBWins(sign * r.Losses).SetTies(sign * r.Ties).SetVersion(version)
		}).OnConflict(addOnConflict(paircount.Table)...).Exec(ctx)
		if err != nil {
			return fmt.Errorf("write pair counts: %w", err)
		}
	}
	return changeVoterCounts(ctx, tx, version, votes, sign)
}

func changeVoterCounts(ctx context.Context, tx *store.Tx, version int64, votes []Vote, sign int) error {
	records := map[countKey]rating.Record{}
	for _, v := range votes {
		if v.VoterID != "" {
			key := countKey{v.VoterID, v.AID, v.BID, v.Bucket}
			records[key] = records[key].With(v.Score)
		}
	}
	for keys := range slices.Chunk(slices.Collect(maps.Keys(records)), idsPerQuery) {
		err := tx.VoterCount.MapCreateBulk(keys, func(create *ent.VoterCountCreate, i int) {
			key, r := keys[i], records[keys[i]]
			create.SetVoterID(key.voterID).SetAID(key.aID).SetBID(key.bID).SetBucket(key.bucket).
				SetAWins(sign * r.Wins).SetBWins(sign * r.Losses).SetTies(sign * r.Ties).SetVersion(version)
		}).OnConflict(addOnConflict(votercount.Table, votercount.FieldVoterID)...).Exec(ctx)
		if err != nil {
			return fmt.Errorf("write voter counts: %w", err)
		}
	}
	return nil
}

// addOnConflict makes an insert add to the row that exists. The two tables of counts name their columns alike.
func addOnConflict(table string, furtherKey ...string) []sql.ConflictOption {
	key := []string{paircount.FieldAID, paircount.FieldBID, paircount.FieldBucket, paircount.FieldImportID}
	return []sql.ConflictOption{
		sql.ConflictColumns(append(key, furtherKey...)...),
		sql.ResolveWith(func(u *sql.UpdateSet) {
			for _, column := range []string{paircount.FieldAWins, paircount.FieldBWins, paircount.FieldTies} {
				u.Set(column, sql.Expr(table+"."+column+" + excluded."+column))
			}
			u.SetExcluded(paircount.FieldVersion)
		}),
	}
}
