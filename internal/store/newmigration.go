//go:build ignore

// This program writes the migrations that the ent schema is ahead by. Run it as `make migration NAME=...`.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tiltyard/tiltyard/internal/store"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the migration a name, such as add_aliases")
	}
	if err := write(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(ctx context.Context, name string) error {
	sqlite, err := sqliteDrift(ctx)
	if err != nil {
		return err
	}
	postgres, err := postgresDrift(ctx, os.Getenv("TILTYARD_TEST_POSTGRES"))
	if err != nil {
		return err
	}
	if sqlite == "" && postgres == "" {
		return errors.New("the migrations already match the schema")
	}
	// Each dialect gets a file even if it needs no change, so that a number means one format in both.
	for dialect, drift := range map[string]string{"sqlite": sqlite, "postgres": postgres} {
		folder := filepath.Join("ent/migrations", dialect)
		earlier, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		file := filepath.Join(folder, fmt.Sprintf("%05d_%s.sql", len(earlier)+1, name))
		fmt.Println(file)
		if err := os.WriteFile(file, []byte("-- +goose Up\n"+cmp.Or(drift, "SELECT 1;\n")), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func sqliteDrift(ctx context.Context) (string, error) {
	scratch, err := os.MkdirTemp("", "migration")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	db, err := store.OpenSQLite(ctx, filepath.Join(scratch, "db"))
	if err != nil {
		return "", err
	}
	defer db.Close()
	return db.Drift(ctx)
}

func postgresDrift(ctx context.Context, server string) (string, error) {
	scratch, err := url.Parse(server)
	if err != nil || server == "" {
		return "", errors.New("TILTYARD_TEST_POSTGRES must hold the URL of a server; make migration starts one")
	}
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	name := "tiltyard_migration_" + strings.ToLower(rand.Text())
	if _, err := conn.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		return "", err
	}
	defer conn.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")

	scratch.Path = "/" + name
	db, err := store.OpenPostgres(ctx, store.PostgresConfig{URL: scratch.String()})
	if err != nil {
		return "", err
	}
	defer db.Close()
	return db.Drift(ctx)
}
