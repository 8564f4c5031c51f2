package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	listenerNamePrefix = "tiltyard listener"
	// disconnectDelay is how long a process that has just stopped may still show on the server.
	disconnectDelay = time.Second
)

// Setting is a name with a value that may be secret.
type Setting struct{ Name, Value string }

// listenerName is the application_name of a process's listening connection. It holds a digest of each
// setting, which lets other processes compare theirs. Nothing is stored, so a setting can change once all
// processes have stopped. The digests are too short to confirm a guess.
func listenerName(shared []Setting) string {
	name := listenerNamePrefix
	for _, setting := range shared {
		sum := sha256.Sum256([]byte(setting.Name + "=" + setting.Value))
		name += fmt.Sprintf(" %x", sum[:2])
	}
	return name
}

func checkPeers(ctx context.Context, conn *pgx.Conn, shared []Setting) error {
	differing, err := differingSetting(ctx, conn, shared)
	if differing != "" {
		time.Sleep(disconnectDelay)
		differing, err = differingSetting(ctx, conn, shared)
	}
	if differing != "" {
		return fmt.Errorf("another server is running on this database with a different %s: give all replicas the same, or stop them all to change it", differing)
	}
	return err
}

// differingSetting returns the name of a setting in which another process differs.
func differingSetting(ctx context.Context, conn *pgx.Conn, shared []Setting) (string, error) {
	rows, _ := conn.Query(ctx, "SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database() AND starts_with(application_name, $1)", listenerNamePrefix)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return "", fmt.Errorf("list the other servers on this database: %w", err)
	}
	digests := func(name string) []string { return strings.Fields(strings.TrimPrefix(name, listenerNamePrefix)) }
	ours := digests(listenerName(shared))
	for _, other := range names {
		for i, digest := range digests(other) {
			if i < len(ours) && digest != ours[i] {
				return shared[i].Name, nil
			}
		}
	}
	return "", nil
}
