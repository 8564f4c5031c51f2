package arena

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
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

// namesPerWrite is lower than rowsPerWrite, since each new name takes several statements.
const namesPerWrite = 50

// Import adds a battle log to the history, whole or not at all, and returns when the board shows it.
// A file that has been imported before changes nothing, and is reported as a repeat. It is for admins.
//
// The file is added up before anything is written. Its new names are then written as private submissions,
// and its counts under the id of an unfinished import, so that nothing shows until one last write.
func (s *Service) Import(ctx context.Context, name string, file io.Reader) (row *ent.BattleImport, repeat bool, err error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, false, err
	}
	if err := checkName("name", name); err != nil {
		return nil, false, err
	}
	if !s.importing.TryLock() {
		return nil, false, errImporting()
	}
	defer s.importing.Unlock()

	tally, summary, err := s.readLog(ctx, file)
	if err != nil {
		return nil, false, err
	}
	if err := s.tidyImports(ctx); err != nil {
		return nil, false, err
	}
	row, err = store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*ent.BattleImport, error) {
		earlier, err := tx.BattleImport.Query().Where(battleimport.Sha256(summary.SHA256), battleimport.StatusEQ(battleimport.StatusDONE)).Only(ctx)
		if repeat = err == nil; !ent.IsNotFound(err) {
			return earlier, err
		}
		if err := requireNoImport(ctx, tx); err != nil {
			return nil, err
		}
		return tx.BattleImport.Create().SetName(name).SetSha256(summary.SHA256).SetSource(string(summary.Source)).SetWarnings(summary.Warnings).
			SetBattles(summary.Battles).SetModels(len(tally.Names)).SetSkipped(summary.SelfBattles + summary.Unpaired + summary.Mirrored).Save(ctx)
	})
	if err != nil || repeat {
		return row, repeat, err
	}
	if err := (&importer{db: s.db, id: row.ID, tally: tally}).run(ctx); err != nil {
		return nil, false, errors.Join(err, s.purge(context.WithoutCancel(ctx), row.ID))
	}
	return row, false, s.showImports(ctx)
}

func (s *Service) readLog(ctx context.Context, file io.Reader) (*battlelog.Tally, battlelog.Summary, error) {
	options := s.config.Import
	options.Hash, options.Lengths = true, true
	reader, err := battlelog.NewReader(ctx, file, options)
	var tally *battlelog.Tally
	if err == nil {
		tally, err = reader.Tally()
	}
	if errors.Is(err, battlelog.ErrLineTooLong) {
		err = fault.As(err).WithHint("The operator can raise --import-max-line-bytes.")
	}
	if err == nil {
		// A log that cannot be rated would stop every refit after it.
		_, err = rating.Fit(ctx, tally.Counts, rating.Options{Prior: s.config.Board.Prior, Live: []rating.ID{}})
	}
	if err != nil {
		return nil, battlelog.Summary{}, err
	}
	for i, name := range tally.Names {
		// Names reach terminals.
		if strings.ContainsFunc(name, unicode.IsControl) {
			tally.Names[i] = strconv.QuoteToGraphic(name)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(tally.Names)))) < len(tally.Names) {
		return nil, battlelog.Summary{}, fault.New(fault.InvalidInput, "Two names differ only in how a control character is written.").WithHint("Rename one.")
	}
	return tally, reader.Summary(), nil
}

func (s *Service) showImports(ctx context.Context) error {
	if err := s.Boards.RefitIfDue(ctx); err != nil {
		return err
	}
	_, err := s.Boards.Fresh(ctx)
	return err
}

func errImporting() error {
	return fault.New(fault.Conflict, "Another import is under way.").WithHint("Try again when it has ended.").Retry(5 * time.Second)
}

func requireNoImport(ctx context.Context, tx *store.Tx) error {
	busy, err := tx.BattleImport.Query().Where(battleimport.StatusNEQ(battleimport.StatusDONE)).Exist(ctx)
	if busy {
		return errImporting()
	}
	return err
}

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
