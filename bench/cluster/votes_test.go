//go:build bench && cluster

// Package cluster_test times battles and votes over HTTP on PostgreSQL, with SQLite and an earlier release as the peers.
package cluster_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

var (
	battles = flag.Int("battles", 3000, "battles in a round")
	rounds  = flag.Int("rounds", 3, "rounds, of which the median is reported")
	clients = flag.Int("clients", 64, "requests at once")
)

const submissions = 10

// A setup is an installation with its results, one for each round.
type setup struct {
	name               string
	servers            []*harness.Server
	opened, voted, p99 []float64
}

func TestVotesASecond(t *testing.T) {
	// The settings are PostgreSQL's own, so every commit waits for the disk, as SQLite's does.
	postgres, err := clustertest.For(t).Postgres()
	require.NoError(t, err)
	alone := installation.New(t, storetest.NewBlankPostgres(t, postgres.URL), nil, "--runtime=none")
	pair := installation.New(t, storetest.NewBlankPostgres(t, postgres.URL), nil, "--runtime=none")
	local := harness.New(t, "--runtime=none")
	local.Database = ""
	local.Start()
	setups := []*setup{
		{name: "SQLite", servers: []*harness.Server{local}},
		{name: "PostgreSQL, 1 replica", servers: []*harness.Server{alone.Replica("all")}},
		{name: "PostgreSQL, 2 replicas", servers: []*harness.Server{pair.Replica("all"), pair.Replica("all")}},
	}
	compare(t, setups, *battles, alone, pair)
	fmt.Printf("A battle takes %d bytes of PostgreSQL's tables and indexes, without its text.\n",
		alone.Count("SELECT pg_total_relation_size('battles') / count(*) FROM battles"))
}

// compare plays the rounds on each setup in turn, checks the installations' tables, and prints the rates against the first setup's.
func compare(t *testing.T, setups []*setup, battles int, check ...*installation.Installation) {
	for _, s := range setups {
		traffic.Endpoints(s.servers[0], submissions)
	}
	for round := range *rounds {
		for _, s := range setups {
			s.play(t, round, battles)
		}
	}
	for _, in := range check {
		assert.Equal(t, battles**rounds, in.Count("SELECT rated FROM ledgers"))
		traffic.AssertConsistent(t, in.Tables)
	}

	fmt.Printf("%d clients, %d submissions, the median of %d rounds of %d, all on %d processors\n", *clients, submissions, *rounds, battles, runtime.NumCPU())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tvotes/s\trange\tof the first\tvote p99\tbattles opened/s\trange\tof the first")
	rates := func(own, first []float64) string {
		return fmt.Sprintf("%.0f\t%.0f to %.0f\t%.2f", median(own), slices.Min(own), slices.Max(own), median(own)/median(first))
	}
	for _, s := range setups {
		fmt.Fprintf(table, "%s\t%s\t%.0f ms\t%s\n", s.name, rates(s.voted, setups[0].voted), median(s.p99), rates(s.opened, setups[0].opened))
	}
	require.NoError(t, table.Flush())
}

func (s *setup) play(t *testing.T, round, battles int) {
	ids := make([]string, battles)
	voter := func(i int) string { return fmt.Sprint("voter-", round, "-", i) }
	rate, _ := s.drive(t, "battleCreate", ids, func(i int) harness.M {
		return harness.M{"voter": voter(i), "conversation": harness.Conversation("hello")}
	})
	s.opened = append(s.opened, rate)
	rate, p99 := s.drive(t, "battleVote", ids, func(i int) harness.M {
		return harness.M{"voter": voter(i), "battle": ids[i], "outcome": []string{"A", "B", "TIE"}[i%3]}
	})
	s.voted, s.p99 = append(s.voted, rate), append(s.p99, p99.Seconds()*1000)
}

// drive sends one mutation for each of ids, and fills that with the battles' ids. The rate includes the counting of votes.
func (s *setup) drive(t *testing.T, name string, ids []string, input func(int) harness.M) (perSecond float64, p99 time.Duration) {
	mutation, took, start := harness.Mutation(name, "battle { id }"), make([]time.Duration, len(ids)), time.Now()
	var next atomic.Int64
	var group errgroup.Group
	for client := range *clients {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < len(ids); i = int(next.Add(1)) - 1 {
				sent := time.Now()
				response, err := s.servers[client%len(s.servers)].Admin.Post(mutation, harness.M{"input": input(i)})
				if took[i], ids[i] = time.Since(sent), response.Get("data.result.battle.id").String(); ids[i] == "" {
					return errors.Join(err, fmt.Errorf("%s on %s: %s", name, s.name, response.Raw))
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	for _, server := range s.servers {
		server.Admin.Do("{ __typename }", nil) // A query waits for the counter.
	}
	perSecond = float64(len(ids)) / time.Since(start).Seconds()
	slices.Sort(took)
	return perSecond, took[len(took)*99/100]
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
