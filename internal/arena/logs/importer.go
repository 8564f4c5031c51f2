package logs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battleimport"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	// rowsPerWrite keeps a transaction short, so that votes pass in between.
	rowsPerWrite = 500
	// namesPerWrite is lower, since each new name takes several statements.
	namesPerWrite = 50
)

// An importer writes one tally.
type importer struct {
	db    *store.DB
	id    string
	tally *battlelog.Tally

	// ids and records have an entry for each name, and known lists those that an earlier import has brought.
	ids     []string
	records []rating.Record
	known   []int
}

func (im *importer) run(ctx context.Context) error {
	if err := im.stage(ctx); err != nil {
		return err
	}
	return im.write(ctx, im.finish)
}

// stage writes all that stays hidden until finish.
func (im *importer) stage(ctx context.Context) error {
	im.records = make([]rating.Record, len(im.tally.Names))
	for _, c := range im.tally.Counts {
		im.records[c.A] = im.records[c.A].Plus(rating.Record{Wins: c.AWins, Losses: c.BWins, Ties: c.Ties})
		im.records[c.B] = im.records[c.B].Plus(rating.Record{Wins: c.BWins, Losses: c.AWins, Ties: c.Ties})
	}
	for names := range slices.Chunk(im.tally.Names, namesPerWrite) {
		if err := im.write(ctx, func(ctx context.Context, tx *store.Tx) error { return im.addNames(ctx, tx, names) }); err != nil {
			return err
		}
	}
	for counts := range slices.Chunk(im.tally.Counts, rowsPerWrite) {
		err := im.write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.PairCount.MapCreateBulk(counts, func(create *ent.PairCountCreate, i int) {
				c := counts[i]
				create.SetImportID(im.id).SetAID(im.ids[c.A]).SetBID(im.ids[c.B]).SetBucket(c.Bucket).SetAWins(c.AWins).SetBWins(c.BWins).SetTies(c.Ties)
			}).Exec(ctx)
		})
		if err != nil {
			return err
		}
	}
	return im.stageVoters(ctx)
}

// voterCount is a row of voter counts, small enough to hold millions.
type voterCount struct {
	voter                            battlelog.VoterKey
	a, b, bucket, aWins, bWins, ties int32
}

// stageVoters keys a voter by the name alone, so that one who is in two logs counts as one, as a model does.
func (im *importer) stageVoters(ctx context.Context) error {
	var all []voterCount
	for voter, counts := range im.tally.Voters() {
		for _, c := range counts {
			all = append(all, voterCount{voter, int32(c.A), int32(c.B), int32(c.Bucket), int32(c.AWins), int32(c.BWins), int32(c.Ties)})
		}
	}
	// In the order of the table's key a write touches a few pages of its index, and otherwise one for each row.
	slices.SortFunc(all, func(x, y voterCount) int {
		return cmp.Or(int(x.a-y.a), int(x.b-y.b), int(x.bucket-y.bucket), cmp.Compare(x.voter, y.voter))
	})
	for rows := range slices.Chunk(all, rowsPerWrite) {
		err := im.write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.VoterCount.MapCreateBulk(rows, func(create *ent.VoterCountCreate, i int) {
				c := rows[i]
				create.SetImportID(im.id).SetVoterID(fmt.Sprintf("log_%012x", c.voter)).SetAID(im.ids[c.a]).SetBID(im.ids[c.b]).
					SetBucket(int(c.bucket)).SetAWins(int(c.aWins)).SetBWins(int(c.bWins)).SetTies(int(c.ties))
			}).Exec(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// write runs a transaction, unless the sweep has taken the import for abandoned.
func (im *importer) write(ctx context.Context, fn func(context.Context, *store.Tx) error) error {
	return im.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		n, err := tx.BattleImport.Update().Where(battleimport.ID(im.id), battleimport.StatusEQ(battleimport.StatusWRITING)).SetTouchedAt(time.Now()).Save(ctx)
		if err != nil {
			return err
		}
		if n == 0 {
			return fault.New(fault.Timeout, "The import stood still for %s, and was undone.", abandonedAfter).WithHint("Send the file again.")
		}
		return fn(ctx, tx)
	})
}

// addNames matches a name to imported submissions only, so that no file can move the rating of a real one.
func (im *importer) addNames(ctx context.Context, tx *store.Tx, names []string) error {
	earlier, err := tx.Submission.Query().Where(entsub.KindEQ(entsub.KindIMPORTED), entsub.ModelNameIn(names...)).Select(entsub.FieldModelName).All(ctx)
	if err != nil {
		return err
	}
	v := viewer.From(ctx)
	for _, name := range names {
		if i := slices.IndexFunc(earlier, func(sub *ent.Submission) bool { return sub.ModelName == name }); i >= 0 {
			im.known, im.ids = append(im.known, len(im.ids)), append(im.ids, earlier[i].ID)
			continue
		}
		slug, err := submission.NextName(ctx, tx.Client, slugBase(name))
		if err != nil {
			return err
		}
		r := im.records[len(im.ids)]
		sub, err := slug.Set(tx.Submission.Create()).SetDeveloperID(v.DeveloperID).SetKind(entsub.KindIMPORTED).SetStatus(entsub.StatusINACTIVE).
			SetPrivate(true).SetModelName(name).SetDisplayName(name).SetModelGroup(name).
			SetNumBattles(r.Battles()).SetNumWins(r.Wins).SetNumTies(r.Ties).Save(ctx)
		if err != nil {
			return err
		}
		im.ids = append(im.ids, sub.ID)
		if err := submission.RecordFirstStatus(ctx, tx, sub, submission.Cause{Reason: statuschange.ReasonImport, Actor: v.UID}); err != nil {
			return err
		}
	}
	return nil
}

// slugBase keeps a name from taking a version number of the repo that it may be. Names in other scripts
// would all have a slug of hyphens, so they share one base and are numbered.
func slugBase(name string) string {
	return strings.TrimRight("log "+strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), " "), " ")
}

func (im *importer) finish(ctx context.Context, tx *store.Tx) error {
	for _, i := range im.known {
		if err := addRecord(ctx, tx, im.ids[i], im.records[i], +1); err != nil {
			return err
		}
	}
	if err := tx.Submission.Update().Where(entsub.KindEQ(entsub.KindIMPORTED), entsub.Private(true)).SetPrivate(false).Exec(ctx); err != nil {
		return err
	}
	if err := tx.BattleImport.Update().Where(battleimport.ID(im.id)).SetStatus(battleimport.StatusDONE).Exec(ctx); err != nil {
		return err
	}
	tx.Notify(submission.ChangeTopic)
	return board.Invalidate(ctx, tx)
}

func addRecord(ctx context.Context, tx *store.Tx, id string, r rating.Record, sign int) error {
	return tx.Submission.Update().Where(entsub.ID(id)).AddNumBattles(sign * r.Battles()).AddNumWins(sign * r.Wins).AddNumTies(sign * r.Ties).Exec(ctx)
}
