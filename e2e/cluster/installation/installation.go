//go:build cluster

// Package installation runs several servers on one database and one bucket.
package installation

import (
	"database/sql"
	"slices"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // Registers the driver.
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/blob/s3"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
)

// SecretKey is the one that the replicas share.
const SecretKey = "the secret key of the cluster tests"

// Installation is what its replicas have in common.
type Installation struct {
	Database string
	Tables   *sql.DB
	// Storage is nil for an installation that runs no models.
	Storage *clustertest.MinIO
	Bucket  s3.Location
	Hub     *hubtest.Server
	// Args go to every replica.
	Args []string

	t testing.TB
}

// New returns an installation with a bucket that does not exist yet.
func New(t testing.TB, database string, storage *clustertest.MinIO, args ...string) *Installation {
	tables, err := sql.Open("pgx", database)
	require.NoError(t, err)
	tables.SetMaxIdleConns(0) // None would outlive a crash of the database.
	return &Installation{Database: database, Tables: tables, Storage: storage, Bucket: s3test.NewLocation(), Hub: hubtest.New(t), Args: args, t: t}
}

// StorageFlags name the database and the bucket.
func (in *Installation) StorageFlags() []string {
	if in.Storage == nil {
		return []string{"--database", in.Database}
	}
	return []string{"--database", in.Database, "--artifacts", in.Bucket.String(), "--s3-endpoint", in.Storage.URL}
}

// Replica starts a server with a data folder of its own.
func (in *Installation) Replica(role string) *harness.Server {
	in.t.Helper()
	s := harness.New(in.t, slices.Concat(in.StorageFlags(), []string{"--role", role}, in.Args)...)
	s.Hub, s.Env = in.Hub, []string{"TILTYARD_SECRET_KEY=" + SecretKey}
	s.Start()
	return s
}

// Count returns the number that a query selects.
func (in *Installation) Count(query string) (count int) {
	in.t.Helper()
	require.NoError(in.t, in.Tables.QueryRowContext(in.t.Context(), query).Scan(&count))
	return count
}
