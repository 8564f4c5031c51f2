// Package hubtest is a stand-in for the Hugging Face Hub on loopback. It serves folders as repos,
// misbehaves on request and counts what it sends.
package hubtest

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/hub"
)

// Server is a Hub with a second origin for large files. Its methods may be called while it serves.
type Server struct {
	// URL is the value for HF_ENDPOINT.
	URL string

	t       testing.TB
	cdnURL  string
	closing chan struct{}
	// largestAnswer is zero for no limit.
	largestAnswer atomic.Int64

	mu      sync.Mutex
	repos   map[string]*repo // by lower-case id
	tokens  map[string]bool
	mirror  *Mirror
	scripts map[fileKey][]Fault
	counts  map[fileKey]*count
}

// Access says who may read a repo. The zero value is a public repo.
type Access struct {
	// Private hides the repo from all but its readers.
	Private bool
	// Gated shows the listing to anyone and the files to the readers.
	Gated bool
	// Readers are tokens.
	Readers []string
}

// Mirror is a partial Hub. Every mirror sends no sizes, hashes, redirects or error codes, and answers
// 403 for a repo that it does not serve.
type Mirror struct {
	// NoRanges answers every request for a file with all of it.
	NoRanges bool
	// NoListing leaves everything but the id out of the metadata. The commit is then in a header of the files.
	NoListing bool
	// NoCommits serves branches and tags only.
	NoCommits bool
}

type repo struct {
	id      string
	access  Access
	refs    map[string]string
	commits map[string]map[string]file
}

type file struct {
	data []byte
	// hash is the SHA-256 of a large file, else the SHA-1 of the git blob.
	hash  string
	large bool
}

type fileKey struct{ repo, name string }

type count struct {
	downloads int
	bytes     int64
}

// New starts a server that stops with the test. A token that reaches the second origin fails the test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, closing: make(chan struct{}),
		repos: map[string]*repo{}, tokens: map[string]bool{}, scripts: map[fileKey][]Fault{}, counts: map[fileKey]*count{},
	}
	front, cdn := httptest.NewUnstartedServer(http.HandlerFunc(s.serveHub)), httptest.NewServer(http.HandlerFunc(s.serveCDN))
	s.cdnURL = cdn.URL
	front.Start()
	s.URL = front.URL
	t.Cleanup(func() {
		close(s.closing)
		for _, server := range []*httptest.Server{front, cdn} {
			server.CloseClientConnections()
			server.Close()
		}
	})
	return s
}

// Config points a client at this server, with short waits between attempts.
func (s *Server) Config() hub.Config { return hub.Config{Endpoint: s.URL, Backoff: time.Millisecond} }

// Add commits the present content of a folder to a repo's main branch and returns the commit.
// The first call for an id makes a public repo.
func (s *Server) Add(id, dir string) (commit string) {
	s.t.Helper()
	files := map[string]file{}
	folder := os.DirFS(dir)
	require.NoError(s.t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		files[name] = newFile(name, data)
		return err
	}))

	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.repos[strings.ToLower(id)]
	if r == nil {
		r = &repo{id: id, refs: map[string]string{}, commits: map[string]map[string]file{}}
		s.repos[strings.ToLower(id)] = r
	}
	digest := sha1.New()
	fmt.Fprintln(digest, id, r.refs["main"])
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(digest, name, files[name].hash)
	}
	commit = fmt.Sprintf("%x", digest.Sum(nil))
	r.commits[commit], r.refs["main"] = files, commit
	return commit
}

func newFile(name string, data []byte) file {
	if strings.HasSuffix(name, ".safetensors") || strings.HasSuffix(name, ".bin") {
		return file{data: data, hash: fmt.Sprintf("%x", sha256.Sum256(data)), large: true}
	}
	return file{data: data, hash: fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(data), data)))}
}

// Tag points a branch or tag of an added repo at a commit.
func (s *Server) Tag(id, name, commit string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos[strings.ToLower(id)].refs[name] = commit
}

// SetAccess changes who may read an added repo. Its readers become valid tokens.
func (s *Server) SetAccess(id string, access Access) {
	s.AddTokens(access.Readers...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos[strings.ToLower(id)].access = access
}

// AddTokens makes tokens valid without giving them access to anything. Any other token gets a 401.
func (s *Server) AddTokens(tokens ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range tokens {
		s.tokens[token] = true
	}
}

// SetMirror turns the server into a mirror.
func (s *Server) SetMirror(mirror Mirror) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mirror = &mirror
}

// Downloads counts the requests for all of a file that were answered with content. Peeks and resumed
// downloads do not count.
func (s *Server) Downloads(id, name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count(key(id, name)).downloads
}

// Bytes counts all bytes of a file that were sent.
func (s *Server) Bytes(id, name string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count(key(id, name)).bytes
}

func key(id, name string) fileKey { return fileKey{strings.ToLower(id), name} }

func (s *Server) count(k fileKey) *count {
	if s.counts[k] == nil {
		s.counts[k] = &count{}
	}
	return s.counts[k]
}
