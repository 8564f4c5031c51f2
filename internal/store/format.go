package store

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"

	"github.com/tiltyard/tiltyard/ent/migrations"
)

const storedFormatQuery = "SELECT max(version_id) FROM goose_db_version"

// Format is the number of this release's newest migration, which is the same for both databases.
func Format() int64 {
	files, _ := fs.Glob(migrations.Files, "sqlite/*.sql") // Only a bad pattern fails.
	format, _ := goose.NumericComponent(files[len(files)-1])
	return format
}

func refuseNewer(stored int64) error {
	if known := Format(); stored > known {
		return fmt.Errorf("the database has format %d and this release reads up to %d: run the newer release, or restore a backup", stored, known)
	}
	return nil
}

// CheckSQLiteFormat refuses a database that a newer release has migrated, and changes no byte on the
// disk: an ordinary connection would fold a killed server's log into the file. What cannot be read in
// this way passes, and is left to OpenSQLite.
func CheckSQLiteFormat(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	ways := []string{"mode=ro&immutable=1"} // This one ignores the log, and so creates none.
	if _, err := os.Stat(path + "-wal"); err == nil {
		ways = append(ways, "mode=ro&readonly_shm=1")
	}
	var newest int64
	for _, way := range ways {
		db, err := openSQLite(path, way, 1)
		if err != nil {
			return err
		}
		var stored int64
		_ = db.QueryRowContext(ctx, storedFormatQuery).Scan(&stored)
		if err := db.Close(); err != nil {
			return err
		}
		newest = max(newest, stored)
	}
	return refuseNewer(newest)
}
