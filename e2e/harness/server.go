package harness

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

// AdminKey is the admin key of every Server.
const AdminKey = "ty_adminkeyoftheendtoendtests"

// Patience bounds every wait. It is long, so that only a hang fails a test on a busy machine.
const Patience = 2 * time.Minute

// Server is `tiltyard serve` in a process of its own, with a stand-in for the Hub.
type Server struct {
	// URL changes with every start, unless the arguments name a port.
	URL  string
	Data string
	// Database is a new one on the PostgreSQL server of `make test-cluster`, and otherwise empty for SQLite.
	Database string
	Hub      *hubtest.Server
	// Args and Env are added to the harness's own, and may be changed between starts.
	Args, Env []string
	// OpenFiles, unless zero, is the process's limit of open files.
	OpenFiles int
	Admin     *Client

	t       testing.TB
	command *exec.Cmd
	exited  chan error
	log     syncBuffer

	expectedErrors []string
	raceReports    string
}

// New returns a server that has not started. It measures nothing unless the arguments say so, and an
// ERROR line in its log fails the test.
func New(t testing.TB, args ...string) *Server {
	t.Helper()
	s := &Server{Data: filepath.Join(t.TempDir(), "data"), Hub: hubtest.New(t), Args: args, t: t, raceReports: t.TempDir()}
	s.Admin = s.Client(AdminKey)
	if server := os.Getenv(storetest.PostgresVariable); server != "" && !slices.Contains(args, "--database") {
		s.Database = storetest.NewPostgres(t, server)
	}
	t.Cleanup(func() {
		if s.command != nil {
			s.Kill()
		}
		if lines := s.UnexpectedErrors(); len(lines) > 0 {
			t.Errorf("the server logged errors that the test does not expect:\n%s", strings.Join(lines, "\n"))
		}
		if races := s.races(); races != "" {
			t.Errorf("the race detector has found:\n%s", races)
		}
		if t.Failed() {
			t.Logf("the server's log:\n%s", s.Log())
		}
	})
	return s
}

// Start returns a server that answers.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := New(t, args...)
	s.Start()
	return s
}

// Environment returns this process's environment without what would steer the binary.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "TILTYARD_") || strings.HasPrefix(entry, "HF_TOKEN=")
	})
}

// Command returns what Start runs, for a test of a start that is not to succeed.
func (s *Server) Command() *exec.Cmd {
	s.t.Helper()
	command := exec.Command(Binary(s.t), append([]string{"serve"}, s.Args...)...)
	if s.OpenFiles > 0 {
		command = exec.Command("sh", append([]string{"-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(s.OpenFiles)}, command.Args...)...)
	}
	command.Env = slices.Concat(Environment(), []string{
		"TILTYARD_LISTEN=127.0.0.1:0", "TILTYARD_DATA=" + s.Data, "TILTYARD_ADMIN_KEY=" + AdminKey, "HF_ENDPOINT=" + s.Hub.URL,
		"TILTYARD_MEASURE=none", "TILTYARD_SWEEP_INTERVAL=1s", "TILTYARD_ENGINE=built-in",
		"TILTYARD_RATE_LIMITS=false", "TILTYARD_DATABASE=" + s.Database,
		// Many servers share the machine, and the threads of an engine spin while they wait for each other.
		"TILTYARD_THREADS=1",
		// Times must come out the same in any zone.
		"TZ=Asia/Kathmandu",
		s.raceOptions(),
	}, s.Env)
	return command
}

// Start starts the process, and returns once it answers.
func (s *Server) Start() {
	s.t.Helper()
	command := s.Command()
	command.Stderr = &s.log
	output, err := command.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, command.Start())
	s.command, s.exited = command, make(chan error, 1)

	line, _ := bufio.NewReader(output).ReadString('\n')
	go func(exited chan<- error) {
		_, _ = io.Copy(io.Discard, output)
		exited <- command.Wait()
	}(s.exited)
	url, listening := strings.CutPrefix(strings.TrimSpace(line), "Tiltyard is at ")
	if !listening {
		s.Kill()
		s.t.Fatalf("the server did not start: %s", line)
	}
	s.URL = url
}

// PID is the id of the running process.
func (s *Server) PID() int { return s.command.Process.Pid }

// Kill ends the process as kill -9 does.
func (s *Server) Kill() { _ = s.end(syscall.SIGKILL) }

// Stop ends the process with SIGTERM, after which it must exit with success.
func (s *Server) Stop() {
	s.t.Helper()
	require.NoError(s.t, s.end(syscall.SIGTERM))
}

func (s *Server) end(signal syscall.Signal) error {
	_ = s.command.Process.Signal(signal)
	err := Receive(s.t, s.exited)
	s.command = nil
	return err
}

// Log returns all that the server has logged, over all its starts.
func (s *Server) Log() string { return s.log.String() }

// AddModel puts a tiny checkpoint on the Hub, and returns its commit.
func (s *Server) AddModel(repo string, options modeltest.Options) string {
	s.t.Helper()
	return s.Hub.Add(repo, string(modeltest.Write(s.t, options)))
}

// Files lists the files in the artifact store and the scratch folder.
func (s *Server) Files() (paths []string) {
	for _, folder := range []string{"artifacts", "scratch"} {
		_ = filepath.WalkDir(filepath.Join(s.Data, folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// Engines returns the ids of the live processes that serve a file of this server's data folder.
func (s *Server) Engines() (pids []int) {
	processes, err := process.Processes()
	require.NoError(s.t, err)
	for _, p := range processes {
		if line, _ := p.Cmdline(); strings.Contains(line, s.Data+string(filepath.Separator)) && strings.Contains(line, ".gguf") {
			pids = append(pids, int(p.Pid))
		}
	}
	return pids
}

// Receive waits for a channel's next value.
func Receive[T any](t testing.TB, channel <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(Patience):
		t.Fatal("nothing came")
	}
	return value
}

// Until waits for a condition that nothing signals. It runs it on the test's own goroutine.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
