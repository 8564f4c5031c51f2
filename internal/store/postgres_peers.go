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
	badgePrefix = "tiltyard listener"
	// leavingTime is how long a process that has just stopped may still show on the server.
	leavingTime = time.Second
)

// Setting is a name with a value that may be secret.
type Setting struct{ Name, Value string }

// badge names a process's listening connection, which lets others compare their settings with those of
// the living. Nothing is stored, so a setting can change once all processes have stopped. The digests
// are too short to confirm a guess.
func badge(shared []Setting) string {
	name := badgePrefix
	for _, setting := range shared {
		sum := sha256.Sum256([]byte(setting.Name + "=" + setting.Value))
		name += fmt.Sprintf(" %x", sum[:2])
	}
	return name
}

func checkPeers(ctx context.Context, conn *pgx.Conn, shared []Setting) error {
	differing, err := disagreement(ctx, conn, shared)
	if differing != "" {
		time.Sleep(leavingTime)
		differing, err = disagreement(ctx, conn, shared)
	}
	if differing != "" {
		return fmt.Errorf("another server is running on this database with a different %s: give all replicas the same, or stop them all to change it", differing)
	}
	return err
}

// disagreement returns the name of a setting in which another process differs.
func disagreement(ctx context.Context, conn *pgx.Conn, shared []Setting) (string, error) {
	rows, _ := conn.Query(ctx, "SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database() AND starts_with(application_name, $1)", badgePrefix)
	badges, err := pgx.CollectRows(rows, pgx.RowTo[string])
	digests := func(badge string) []string { return strings.Fields(strings.TrimPrefix(badge, badgePrefix)) }
	ours := digests(badge(shared))
	for _, other := range badges {
		for i, digest := range digests(other) {
			if i < len(ours) && digest != ours[i] {
				return shared[i].Name, nil
			}
		}
	}
	return "", err
}
