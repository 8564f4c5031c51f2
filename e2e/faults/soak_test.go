//go:build soak

package faults_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
)

var seed, kills = traffic.SoakFlags()

func TestSoak(t *testing.T) {
	t.Logf("seed %d", *seed)
	s := harness.New(t, traffic.Measuring()...)
	k := &killer{t: t, server: s, random: rand.New(rand.NewPCG(*seed, 0)), startup: 300 * time.Millisecond}
	temp := t.TempDir()
	s.Env = []string{"TMPDIR=" + temp}
	for range 5 {
		k.killWhileStarting() // These meet the first migration and the making of the keys.
	}
	k.start()
	k.crowd = busy(t, s, *seed)
	k.crowd.Chatter(s, "acme-resident-0_v1")
	for k.servers < *kills && !t.Failed() {
		k.round()
	}
	record := k.crowd.Finish()
	t.Logf("killed the server %d times under load and %d times at its start, and %d engines", k.servers, k.starts, k.engines)
	t.Log(record)

	db := traffic.Tables(t, s)
	record.AssertAll(t, db, s)
	assert.Equal(t, []string{"ok"}, traffic.Select(t, db, "PRAGMA integrity_check"))
	assert.Empty(t, traffic.Select(t, db, `SELECT "table" FROM pragma_foreign_key_check`))

	traffic.TearDownAll(t, db, s)
	assert.Empty(t, s.Engines())
	k.children.Note(s)
	s.Stop()
	k.children.AwaitGone(t)
	var left []string
	require.NoError(t, fs.WalkDir(os.DirFS(s.Data), ".", func(path string, _ fs.DirEntry, err error) error {
		left = append(left, path)
		return err
	}))
	assert.Equal(t, []string{".", "admin.key", "artifacts", "lock", "scratch", "secret.key", "tiltyard.db"}, left)
	temporary, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, temporary)
}

type killer struct {
	t        *testing.T
	server   *harness.Server
	crowd    *traffic.Traffic
	random   *rand.Rand
	children traffic.Offspring
	// startup is the time that the last start took.
	startup time.Duration

	servers, starts, engines int
}

func (k *killer) round() {
	for k.random.IntN(2) == 0 {
		k.crowd.AwaitRandomMoment(k.random)
		k.killEngine()
	}
	k.children.Note(k.server) // This takes longer than most stages.
	k.crowd.AwaitRandomMoment(k.random)
	k.crowd.Down(k.server)
	k.server.Kill()
	k.servers++
	if k.random.IntN(5) == 0 {
		k.killWhileStarting()
	}
	k.start()
	k.crowd.Up(k.server)
}

func (k *killer) start() {
	began := time.Now()
	k.server.Start()
	k.startup = time.Since(began)
}

func (k *killer) killEngine() {
	if pids := k.server.Engines(); len(pids) > 0 && syscall.Kill(pids[k.random.IntN(len(pids))], syscall.SIGKILL) == nil {
		k.engines++
	}
}

func (k *killer) killWhileStarting() {
	command := k.server.Command()
	require.NoError(k.t, command.Start())
	time.Sleep(time.Duration(k.random.Int64N(int64(k.startup))))
	require.NoError(k.t, command.Process.Kill())
	require.EqualError(k.t, command.Wait(), "signal: killed")
	k.starts++
}
