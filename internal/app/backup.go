package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// BackupReport says what a backup holds.
type BackupReport struct {
	DatabaseBytes int64 `json:"databaseBytes"`
	Files         int   `json:"files"`
	FileBytes     int64 `json:"fileBytes"`
	SecretKey     bool  `json:"secretKey"`
	// Damaged names the repos whose weights the data folder has lost.
	Damaged []string `json:"damaged"`
}

// snapshotAttempts is ample: an attempt fails only if weights are both stored and deleted while it lasts.
const snapshotAttempts = 5

// Backup copies a data folder as of one instant, while its server may run. The target is itself a
// data folder, whose database appears last, so that no server can start from half a backup.
func Backup(ctx context.Context, dataPath, target string, withWeights bool) (_ *BackupReport, err error) {
	if _, err := os.Stat(filepath.Join(dataPath, DatabaseFile)); err != nil {
		return nil, fmt.Errorf("--data: %w: name the server's data folder, or use pg_dump if its database is PostgreSQL", err)
	}
	if entries, _ := os.ReadDir(target); slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }) {
		return nil, fmt.Errorf("%s is not empty: name a new folder for each backup", target)
	}
	if err := os.MkdirAll(target, 0o700); err != nil {
		return nil, err
	}
	b := &backup{from: dataPath, to: target, withWeights: withWeights, held: map[string]*os.File{}, report: BackupReport{Damaged: []string{}}}
	b.live, err = store.ReadSQLite(filepath.Join(dataPath, DatabaseFile))
	if err != nil {
		return nil, err
	}
	defer b.close()
	if err := b.run(viewer.System(ctx)); err != nil {
		for _, name := range []string{partialDatabase, ArtifactsFolder, AdminKeyFile, SecretKeyFile} {
			_ = os.RemoveAll(filepath.Join(target, name))
		}
		return nil, fmt.Errorf("no backup was written: %w", err)
	}
	return &b.report, nil
}

const partialDatabase = DatabaseFile + ".partial"

type backup struct {
	from, to    string
	withWeights bool
	live        *store.Reader
	// held has the files of weights by key. An open file outlives a teardown that deletes it.
	held   map[string]*os.File
	report BackupReport
}

// storedFile is a file of an artifact.
type storedFile struct {
	blob.Object
	repo string
}

func (b *backup) close() {
	_ = b.live.Close()
	for _, file := range b.held {
		_ = file.Close()
	}
}

func (b *backup) run(ctx context.Context) error {
	database := filepath.Join(b.to, partialDatabase)
	files, err := b.snapshot(ctx, database)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := b.copyWeights(ctx, file); err != nil {
			return err
		}
	}
	if err := b.copyUploads(ctx); err != nil {
		return err
	}
	if err := b.copyKeys(); err != nil {
		return err
	}
	info, err := os.Stat(database)
	if err != nil {
		return err
	}
	b.report.DatabaseBytes = info.Size()
	if err := errors.Join(os.Chmod(database, 0o600), syncAll(b.to)); err != nil {
		return err
	}
	return errors.Join(os.Rename(database, filepath.Join(b.to, DatabaseFile)), syncPath(b.to))
}

// snapshot copies the database, and returns the files that the copy names. Each is held, or else lost for good.
func (b *backup) snapshot(ctx context.Context, path string) ([]storedFile, error) {
	for range snapshotAttempts {
		if _, err := b.hold(ctx, b.live); err != nil {
			return nil, err
		}
		_ = os.Remove(path)
		if err := b.live.Snapshot(ctx, path); err != nil {
			return nil, err
		}
		copied, err := store.ReadSQLite(path)
		if err != nil {
			return nil, err
		}
		files, err := b.hold(ctx, copied)
		if err := errors.Join(err, copied.Close()); err != nil {
			return nil, err
		}
		now, err := b.hold(ctx, b.live)
		if err != nil {
			return nil, err
		}
		missed := func(f storedFile) bool { return b.held[f.Key] == nil && !slices.Contains(now, f) }
		if !slices.ContainsFunc(files, missed) {
			return files, nil
		}
	}
	return nil, errors.New("weights were deleted faster than they could be copied: try again")
}

// hold opens the files that a database names, where they exist.
func (b *backup) hold(ctx context.Context, db *store.Reader) (files []storedFile, err error) {
	if !b.withWeights {
		return nil, nil
	}
	// Naming the columns lets a newer binary back up a database that it has not migrated yet.
	built, err := db.Read.Artifact.Query().Where(artifact.StatusEQ(artifact.StatusREADY)).
		Select(artifact.FieldRepo, artifact.FieldWeights, artifact.FieldHead).All(ctx)
	if err != nil {
		return nil, err
	}
	for _, a := range built {
		files = append(files, storedFile{a.Weights, a.Repo})
		if a.Head != nil {
			files = append(files, storedFile{*a.Head, a.Repo})
		}
	}
	for _, f := range files {
		if b.held[f.Key] != nil {
			continue
		}
		file, err := os.Open(filepath.Join(b.from, ArtifactsFolder, f.Key))
		if err == nil {
			b.held[f.Key] = file
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func (b *backup) copyWeights(ctx context.Context, f storedFile) error {
	if source := b.held[f.Key]; source != nil {
		path := filepath.Join(b.to, ArtifactsFolder, f.Key)
		err := writeFile(path, blob.Verify(ctx, source, f.Object))
		if !fault.Is(err, fault.ArtifactCorrupt) {
			b.report.Files++
			b.report.FileBytes += f.Size
			return err
		}
		_ = os.Remove(path)
	}
	b.report.Damaged = append(b.report.Damaged, f.repo)
	return nil
}

// copyUploads copies the parts that are there now. One that is gone or damaged is merely missing after a restore,
// and its owner can send it again.
func (b *backup) copyUploads(ctx context.Context) error {
	if !b.withWeights {
		return nil
	}
	parts, err := uploadedParts(filepath.Join(b.from, ArtifactsFolder))
	if err != nil {
		return err
	}
	for _, part := range parts {
		source, err := os.Open(filepath.Join(b.from, ArtifactsFolder, part.Key))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		path := filepath.Join(b.to, ArtifactsFolder, part.Key)
		err = errors.Join(writeFile(path, blob.Verify(ctx, source, part)), source.Close())
		switch {
		case fault.Is(err, fault.ArtifactCorrupt):
			_ = os.Remove(path)
		case err != nil:
			return err
		default:
			b.report.Files++
			b.report.FileBytes += part.Size
		}
	}
	return nil
}

func (b *backup) copyKeys() error {
	for _, name := range []string{AdminKeyFile, SecretKeyFile} {
		key, err := os.Open(filepath.Join(b.from, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := errors.Join(writeFile(filepath.Join(b.to, name), key), key.Close()); err != nil {
			return err
		}
		b.report.SecretKey = name == SecretKeyFile
	}
	return nil
}

func writeFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// syncAll makes the files and folders under root durable.
func syncAll(root string) error {
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		switch {
		case filepath.Base(path) == "lost+found":
			return fs.SkipDir
		case err != nil:
			return err
		}
		return syncPath(path)
	})
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
