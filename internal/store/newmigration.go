//go:build ignore

// This program writes the migration that the ent schema is ahead by. Run it as `make migration NAME=...`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tiltyard/tiltyard/internal/store"
)

const folder = "ent/migrations/sqlite"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the migration a name, such as add_aliases")
	}
	if err := write(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(ctx context.Context, name string) error {
	scratch, err := os.MkdirTemp("", "migration")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	db, err := store.OpenSQLite(ctx, filepath.Join(scratch, "db"))
	if err != nil {
		return err
	}
	defer db.Close()

	drift, err := db.Drift(ctx)
	if err != nil {
		return err
	}
	if drift == "" {
		return errors.New("the migrations already match the schema")
	}
	earlier, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	file := filepath.Join(folder, fmt.Sprintf("%05d_%s.sql", len(earlier)+1, name))
	fmt.Println(file)
	return os.WriteFile(file, []byte("-- +goose Up\n"+drift), 0o644)
}
