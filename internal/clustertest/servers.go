//go:build cluster

// Package clustertest starts the servers of a cluster on loopback: PostgreSQL, MinIO, and etcd with
// kube-apiserver. It takes the programs from the PATH, to which `make test-cluster` adds its own.
package clustertest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Servers starts servers, and stops them all at Close. It is safe for concurrent use.
type Servers struct {
	dir       string
	mu        sync.Mutex
	processes []*Process
}

// New returns an empty set of servers.
func New() (*Servers, error) {
	dir, err := os.MkdirTemp("", "tiltyard-cluster-")
	if err != nil {
		return nil, err
	}
	// PostgreSQL may run as another user, who must get through to its folder.
	return &Servers{dir: dir}, os.Chmod(dir, 0o711)
}

// For returns servers that last as long as a test.
func For(t testing.TB) *Servers {
	t.Helper()
	servers, err := New()
	require.NoError(t, err)
	t.Cleanup(servers.Close)
	return servers
}

// Main is a TestMain whose tests share the servers that start brings up.
func Main(m *testing.M, start func(*Servers) error) {
	servers, err := New()
	if err == nil {
		defer servers.Close()
		err = errors.Join(isolateAWS(), start(servers))
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// isolateAWS keeps the AWS SDK, here and in child processes, from this machine's own accounts and
// from the metadata service.
func isolateAWS() (err error) {
	for _, name := range []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"} {
		err = errors.Join(err, os.Unsetenv(name))
	}
	for name, value := range AWSEnvironment {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// Close stops the servers and removes their data.
func (s *Servers) Close() {
	for _, p := range slices.Backward(s.processes) {
		p.Stop()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Servers) folder(name string) (string, error) { return os.MkdirTemp(s.dir, name) }

func (s *Servers) start(p *Process, dir string) error {
	p.log = filepath.Join(dir, p.program+".log")
	s.mu.Lock()
	s.processes = append(s.processes, p)
	s.mu.Unlock()
	return p.Start()
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}
