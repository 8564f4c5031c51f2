//go:build cluster && soak

package cluster_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/clustertest"
)

var seed, kills = traffic.SoakFlags()

func TestSoak(t *testing.T) {
	t.Logf("seed %d", *seed)
	postgres, err := clustertest.For(t).Postgres()
	require.NoError(t, err)
	in := installation.New(t, postgres.URL, minio, append(traffic.Measuring(), "--lease=3s")...)
	replicas := []*harness.Server{in.Replica("all"), in.Replica("all")}
	for _, s := range replicas {
		s.ExpectDatabaseOutage()
	}
	residents := traffic.Residents(replicas[0], 2)
	crowd := traffic.New(t, *seed, replicas...)
	crowd.Voters(replicas[0], 4)
	crowd.Chatter(replicas[0], residents[0])
	crowd.Developers(replicas[0], 3)
	crowd.Spectator()

	random, killed := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	var children traffic.Offspring
	for i := 0; i < *kills && !t.Failed(); i++ {
		s := replicas[random.IntN(len(replicas))]
		children.Note(s)
		crowd.AwaitRandomMoment(random)
		victim := []string{"replica", "replica", "PostgreSQL", "MinIO"}[random.IntN(4)]
		killed[victim]++
		if server := map[string]*clustertest.Process{"PostgreSQL": postgres.Process, "MinIO": minio.Process}[victim]; server != nil {
			server.Stop()
			time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
			require.NoError(t, server.Start())
			continue
		}
		crowd.Down(s)
		s.Kill()
		s.Start()
		crowd.Up(s)
	}
	record := crowd.Finish()
	t.Log("killed:", killed)
	t.Log(record)
	record.AssertAll(t, in.Tables, replicas[0])
	for _, s := range replicas {
		s.Admin.Chat(residents[0], "hello")
	}

	traffic.TearDownAll(t, in.Tables, replicas[0])
	s3test.RequireEmpty(t, minio, in.Bucket)
	for _, s := range replicas {
		harness.Until(t, "the replica has freed its engines and files", func() bool {
			cached, _ := os.ReadDir(filepath.Join(s.Data, "cache"))
			return len(s.Engines())+len(s.Files())+len(cached) == 0
		})
		children.Note(s)
		s.Stop()
	}
	children.AwaitGone(t)
}
