package training

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"
	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/uploadedpair"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	// maxFiles is how many uploaded files of an account may wait for their training.
	maxFiles = 8
	// keepFile leaves time to retry a training that has failed.
	keepFile = 24 * time.Hour
	// bytesPerWrite keeps an upload's transactions short, and its memory small.
	bytesPerWrite = 1 << 20
)

// File is an uploaded file of pairs.
type File struct {
	ID       string   `json:"id"`
	Pairs    int      `json:"pairs"`
	Warnings []string `json:"warnings"`
}

// An upload is a file on its way into the table.
type upload struct {
	db      *store.DB
	file    File
	owner   string
	pending []preference.Pair
	bytes   int
	erased  int
}

// Upload keeps a file of pairs for a training of the viewer's. A file with a fault leaves nothing.
func (s *Service) Upload(ctx context.Context, file io.Reader) (*File, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	u := &upload{db: s.db, file: File{ID: id.New("prs")}, owner: viewer.From(ctx).DeveloperID}
	warnings, err := preference.EachPair(file, func(p preference.Pair) error { return u.add(ctx, p) })
	if err == nil {
		err = u.flush(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.db.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *store.Tx) error { return deleteFile(ctx, tx, u.file.ID) }))
	}
	u.file.Warnings = append([]string{}, warnings...)
	if u.erased > 0 {
		u.file.Warnings = append(u.file.Warnings, fmt.Sprintf("Left out %s of voters who have been erased.", english.Plural(u.erased, "pair", "")))
	}
	return &u.file, nil
}

func (u *upload) add(ctx context.Context, p preference.Pair) error {
	u.pending, u.bytes = append(u.pending, p), u.bytes+textBytes(p.Conversation)+len(p.Chosen)+len(p.Rejected)
	if len(u.pending) < rowsPerStatement && u.bytes < bytesPerWrite {
		return nil
	}
	return u.flush(ctx)
}

func (u *upload) flush(ctx context.Context) error {
	if len(u.pending) == 0 {
		return nil
	}
	stored, err := store.Transact(ctx, u.db, u.storePending)
	if err != nil {
		return fmt.Errorf("store uploaded pairs: %w", err)
	}
	u.file.Pairs += stored
	u.erased += len(u.pending) - stored
	u.pending, u.bytes = nil, 0
	return nil
}

// storePending ties each pair to its voter, so that erasure and voiding reach it.
func (u *upload) storePending(ctx context.Context, tx *store.Tx) (stored int, err error) {
	if u.file.Pairs == 0 {
		if err := checkFileQuota(ctx, tx, u.owner); err != nil {
			return 0, err
		}
	}
	voters, err := findVoters(ctx, tx.Client, u.owner, u.pending)
	if err != nil {
		return 0, err
	}
	var rows []*ent.UploadedPairCreate
	for _, p := range u.pending {
		row := tx.UploadedPair.Create().SetFileID(u.file.ID).SetDeveloperID(u.owner)
		if v, named := voters.of(p); v != nil {
			if v.ErasedAt != nil {
				continue
			}
			row.SetVoterID(v.ID)
			// Otherwise the report's count of voters would tell the uploader which pairs are one person's.
			if named {
				p.Voter = v.ID
			}
		}
		encoded, err := json.Marshal(p)
		if err != nil {
			return 0, err
		}
		rows = append(rows, row.SetPair(encoded))
	}
	return len(rows), tx.UploadedPair.CreateBulk(rows...).Exec(ctx)
}

func checkFileQuota(ctx context.Context, tx *store.Tx, owner string) error {
	files, err := tx.UploadedPair.Query().Where(uploadedpair.DeveloperID(owner)).Unique(true).Select(uploadedpair.FieldFileID).Strings(ctx)
	if err != nil {
		return err
	}
	if len(files) >= maxFiles && !viewer.From(ctx).IsAdmin() {
		return fault.New(fault.QuotaExceeded, "You have %d files of pairs that have given no reward, which is the limit.", len(files)).
			WithHint("Each goes after a day, or when you delete a reward that was trained on it.")
	}
	return nil
}

func deleteFile(ctx context.Context, tx *store.Tx, fileID string) error {
	if _, err := tx.UploadedPair.Delete().Where(uploadedpair.FileID(fileID)).Exec(ctx); err != nil {
		return fmt.Errorf("delete a file of pairs: %w", err)
	}
	return nil
}

// deleteFileUnlessInUse keeps a file that a run is still to read.
func deleteFileUnlessInUse(ctx context.Context, tx *store.Tx, fileID string) error {
	if fileID == "" {
		return nil
	}
	inUse, err := tx.LearnedReward.Query().Where(learnedreward.HasRunWith(run.Unfinished()), learnedreward.StatusEQ(learnedreward.StatusTRAINING), func(s *sql.Selector) {
		s.Where(sqljson.ValueEQ(s.C(learnedreward.FieldRequest), fileID, sqljson.Path("pairsFile")))
	}).Exist(ctx)
	if err != nil {
		return fmt.Errorf("find the trainings of a file: %w", err)
	}
	if inUse {
		return nil
	}
	return deleteFile(ctx, tx, fileID)
}

func (s *Service) deleteOldFiles(ctx context.Context) error {
	keep := keepFile
	if s.config.KeepText > 0 {
		keep = min(keep, s.config.KeepText)
	}
	old, err := s.db.Read.UploadedPair.Query().Where(uploadedpair.CreatedAtLT(time.Now().Add(-keep))).Unique(true).Select(uploadedpair.FieldFileID).Strings(ctx)
	if err != nil {
		return fmt.Errorf("find old files of pairs: %w", err)
	}
	for _, fileID := range old {
		err = errors.Join(err, s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return deleteFileUnlessInUse(ctx, tx, fileID) }))
	}
	return err
}
