package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battleimport"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Import adds a battle log to the history, whole or not at all, and returns when the board shows it.
// A file that has been imported before changes nothing, and is reported as a repeat. It is for admins.
//
// The file is added up and rated with the history before anything is written. Its new names are then written as
// private submissions, and its counts under the id of an unfinished import, so that nothing shows until one last write.
func (s *Service) Import(ctx context.Context, name string, file io.Reader) (row *ent.BattleImport, repeat bool, err error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, false, err
	}
	if err := arena.CheckName("name", name); err != nil {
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
	if err := s.deleteAbandoned(ctx); err != nil {
		return nil, false, err
	}
	history, err := board.DoneImports(ctx, s.db.Read)
	if err != nil {
		return nil, false, err
	}
	earlier, err := s.db.Read.BattleImport.Query().Where(battleimport.Sha256(summary.SHA256), battleimport.IDIn(history...)).Only(ctx)
	if err == nil {
		return earlier, true, nil
	}
	if !ent.IsNotFound(err) {
		return nil, false, fmt.Errorf("look for the same file: %w", err)
	}
	if err := s.tryRefit(ctx, tally); err != nil {
		return nil, false, err
	}

	row, err = store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*ent.BattleImport, error) {
		if err := requireHistory(ctx, tx, history); err != nil {
			return nil, err
		}
		return tx.BattleImport.Create().SetName(name).SetSha256(summary.SHA256).SetSource(string(summary.Source)).
			SetWarnings(append(summary.Warnings, tally.Warnings...)).
			SetBattles(summary.Battles).SetModels(len(tally.Names)).SetSkipped(summary.Skipped()).Save(ctx)
	})
	if err != nil {
		return nil, false, fmt.Errorf("begin an import: %w", err)
	}
	if err := (&importer{db: s.db, id: row.ID, tally: tally}).run(ctx); err != nil {
		return nil, false, errors.Join(fmt.Errorf("write an import: %w", err), s.purge(context.WithoutCancel(ctx), row.ID))
	}
	return row, false, s.refit(ctx)
}

func (s *Service) readLog(ctx context.Context, file io.Reader) (*battlelog.Tally, battlelog.Summary, error) {
	options := s.limits
	options.Hash, options.Lengths = true, true
	reader, err := battlelog.NewReader(ctx, file, options)
	if err != nil {
		return nil, battlelog.Summary{}, withLineHint(err)
	}
	tally, err := reader.Tally()
	if err != nil {
		return nil, battlelog.Summary{}, withLineHint(err)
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

func withLineHint(err error) error {
	if errors.Is(err, battlelog.ErrLineTooLong) {
		return fault.As(err).WithHint("The operator can raise --import-max-line-bytes.")
	}
	return err
}

// tryRefit refuses a log that cannot be rated together with the history, which would stop every refit after it.
func (s *Service) tryRefit(ctx context.Context, tally *battlelog.Tally) error {
	imported, err := s.db.Read.Submission.Query().Where(entsub.KindEQ(entsub.KindIMPORTED)).Select(entsub.FieldModelName).All(ctx)
	if err != nil {
		return fmt.Errorf("list imported names: %w", err)
	}
	known := make(map[string]string, len(imported))
	for _, sub := range imported {
		known[sub.ModelName] = sub.ID
	}
	ids := make([]string, len(tally.Names))
	for i, name := range tally.Names {
		ids[i] = cmp.Or(known[name], "new "+name)
	}
	return s.boards.TryRefit(ctx, ids, tally.Counts)
}

// refit returns when this process's board has followed a change of the imports.
func (s *Service) refit(ctx context.Context) error {
	if err := s.boards.RefitIfDue(ctx); err != nil {
		return err
	}
	_, err := s.boards.Fresh(ctx)
	return err
}

func errImporting() error {
	return fault.New(fault.Conflict, "Another import is under way.").WithHint("Try again when it has ended.").Retry(5 * time.Second)
}

// requireHistory fails if another process has begun, finished or deleted an import since history was read.
func requireHistory(ctx context.Context, tx *store.Tx, history []string) error {
	all, err := tx.BattleImport.Query().Order(battleimport.ByID()).All(ctx)
	if err != nil {
		return err
	}
	unchanged := func(row *ent.BattleImport, id string) bool {
		return row.ID == id && row.Status == battleimport.StatusDONE
	}
	if !slices.EqualFunc(all, history, unchanged) {
		return errImporting()
	}
	return nil
}
