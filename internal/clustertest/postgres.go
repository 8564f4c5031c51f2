//go:build cluster

package clustertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// nobody is the user that PostgreSQL runs as when the tests run as root, which it refuses.
const nobody = 65534

// Postgres is a database server. Stop crashes it, so that the next Start recovers from its log.
type Postgres struct {
	*Process
	// URL names the maintenance database, as a superuser.
	URL string
}

// Postgres starts a new server. Its settings, as name=value, are the defaults unless given.
func (s *Servers) Postgres(settings ...string) (*Postgres, error) {
	dir, err := s.folder("postgres")
	if err != nil {
		return nil, err
	}
	var user *syscall.Credential
	if os.Geteuid() == 0 {
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	password := rand.Text()
	if err := initdb(dir, password, user); err != nil {
		return nil, err
	}

	port := FreePort()
	args := []string{"-D", filepath.Join(dir, "data"), "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "max_connections=300"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	url := fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%s/postgres?sslmode=disable", password, port)
	p := &Postgres{URL: url, Process: &Process{
		program: "postgres", args: args, user: user, quit: syscall.SIGQUIT,
		ready: func(ctx context.Context) error {
			conn, err := pgx.Connect(ctx, url)
			if err != nil {
				return err
			}
			return conn.Close(ctx)
		},
	}}
	return p, s.start(p.Process, dir)
}

func initdb(dir, password string, user *syscall.Credential) error {
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644); err != nil {
		return err
	}
	// The collation is a linguistic one, as on most servers, so that tests notice what depends on it.
	cmd, err := command("initdb", user, syscall.SIGKILL, "--pgdata=data", "--username=postgres", "--pwfile=password",
		"--auth=password", "--encoding=UTF8", "--locale-provider=icu", "--icu-locale=en-US", "--no-sync")
	if err != nil {
		return err
	}
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w (as root it runs as nobody, who must be able to reach the program)\n%s", err, output)
	}
	return nil
}
