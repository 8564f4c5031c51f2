package cli_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

const (
	uploaded     = "upload:dev/checkpoint-500"
	uploadedSlug = "upload-dev-checkpoint-500_v1"
	// headerBytes is the size of a file's first part.
	headerBytes = 1 << 20
)

// train leaves a trainer's checkpoint in the command line's folder. Each of its two shards has two parts.
func train(t *testing.T, cli harness.CLI, name string, seed uint64) {
	t.Helper()
	options := modeltest.Options{Shape: tiny.Shape{Hidden: 256, FeedForward: 512, Heads: 4}, DType: "F32", Shards: 2, Seed: seed}
	require.NoError(t, modeltest.WriteTo(filepath.Join(cli.Dir, name), options))
	save(t, cli, filepath.Join(name, "optimizer.pt"), strings.Repeat("moments ", 1000))
}

// A wire is a proxy in front of a server, on which a test can spoil the parts of uploads.
type wire struct {
	URL string
	// server is where requests go, and nil while it is down.
	server atomic.Pointer[url.URL]
	// held counts the parts that holdWeights has stopped.
	held atomic.Int32

	mu sync.Mutex
	// spoil, unless nil, gives the body that the server gets for a part.
	spoil func(hash string, content []byte) io.Reader
	// stored counts the parts that the server has accepted, by hash.
	stored map[string]int
}

func newWire(t *testing.T, s *harness.Server) *wire {
	w := &wire{stored: map[string]int{}}
	w.connect(t, s)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			server := w.server.Load()
			if server == nil {
				panic(http.ErrAbortHandler)
			}
			r.SetURL(server)
			w.mu.Lock()
			spoil := w.spoil
			w.mu.Unlock()
			if r.In.Method == http.MethodPut && spoil != nil {
				content, _ := io.ReadAll(r.In.Body)
				r.Out.Body = io.NopCloser(spoil(filepath.Base(r.In.URL.Path), content))
			}
		},
		ModifyResponse: func(r *http.Response) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			if r.StatusCode == http.StatusNoContent {
				w.stored[filepath.Base(r.Request.URL.Path)]++
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	t.Cleanup(proxy.Close)
	w.URL = proxy.URL
	return w
}

func (w *wire) connect(t *testing.T, s *harness.Server) {
	address, err := url.Parse(s.URL)
	require.NoError(t, err)
	w.server.Store(address)
}

func (w *wire) spoilWith(spoil func(hash string, content []byte) io.Reader) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spoil = spoil
}

// sent returns how many parts the server has accepted, and checks that it got none twice.
func (w *wire) sent(t *testing.T) int {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for hash, times := range w.stored {
		assert.Equal(t, 1, times, hash)
	}
	return len(w.stored)
}

// holdWeights stops every part after a header in its middle, until release is called. It then breaks off.
func (w *wire) holdWeights(t *testing.T) (release func()) {
	gate, opener := io.Pipe()
	w.spoilWith(func(_ string, content []byte) io.Reader {
		if len(content) <= headerBytes {
			return bytes.NewReader(content)
		}
		w.held.Add(1)
		return io.MultiReader(bytes.NewReader(content[:len(content)/2]), gate)
	})
	release = func() {
		w.spoilWith(nil)
		opener.CloseWithError(io.ErrUnexpectedEOF)
	}
	t.Cleanup(release)
	return release
}

func uploadSetup(t *testing.T, args ...string) (*harness.Server, *wire, harness.CLI) {
	t.Helper()
	s := harness.Start(t, args...)
	w := newWire(t, s)
	cli := s.CLI(s.Developer("dev").Key).With("TILTYARD_URL=" + w.URL)
	train(t, cli, "checkpoint-500", 0)
	return s, w, cli
}

// unfinished counts the parts that the server is writing.
func unfinished(s *harness.Server) int {
	return len(slices.DeleteFunc(s.Files(), func(path string) bool { return !strings.HasPrefix(filepath.Base(path), ".") }))
}

// requireSameAsFromTheHub compares the artifact of an uploaded folder with the one that the same folder gives as a repo.
func requireSameAsFromTheHub(t *testing.T, s *harness.Server, cli harness.CLI, slug string) {
	t.Helper()
	s.Hub.Add(repo, filepath.Join(cli.Dir, "checkpoint-500"))
	hashOf := func(slug string) string {
		return s.Admin.Submission(slug, "holds { artifact { sha256 } }").Get("holds.0.artifact.sha256").String()
	}
	fromHub := s.Admin.Deploy(repo)
	require.Len(t, hashOf(slug), 64)
	require.Equal(t, hashOf(fromHub), hashOf(slug))
	s.Admin.Finish("submissionTeardown", M{"submission": fromHub})
}

func TestAFolderIsSentOnceAndStaysItsOwners(t *testing.T) {
	t.Parallel()
	s, w, cli := uploadSetup(t)
	assert.Contains(t, cli.Fails("submit", "checkpoint-500"), "To send the folder of that name, write ./checkpoint-500")
	assert.Contains(t, cli.Fails("submit", "./checkpoint-500", "--temperature", "9"), "temperature is 9")
	assert.Contains(t, cli.Run("submit", "./checkpoint-500", "--dry-run"), "Nothing was submitted.")
	assert.Empty(t, s.Files(), "a refusal and a dry run leave nothing")
	judged := len(w.stored)
	clear(w.stored)

	output := onTerminal(t, cli, quick("submit", "./checkpoint-500")...).end(0)
	assert.Regexp(t, `(?s)Not needed: optimizer.pt \(7.8 KiB\).*`+uploadedSlug+` is DEPLOYED`, output)
	assert.Equal(t, judged+2, w.sent(t), "the checks need no part after a header")
	assert.JSONEq(t, `[true, "`+uploaded+`"]`, cli.JSON("show", uploadedSlug).Get("[private,modelRepo]").Raw)
	assert.NotEmpty(t, s.Admin.Chat(uploadedSlug, "hello").Get("text").String())
	assert.NotContains(t, cli.JSON("uploads").Raw, "optimizer")
	requireSameAsFromTheHub(t, s, cli, uploadedSlug)

	first := cli.JSON("uploads").Get("0.revision").String()
	assert.Equal(t, first, cli.JSON(quick("submit", "./checkpoint-500/")...).Get("revision").String())
	assert.Equal(t, first, cli.JSON("resubmit", uploadedSlug, "--quantization", "f16").Get("revision").String())
	assert.Equal(t, judged+2, w.sent(t), "a repeat sends nothing")
	s.Developer("other").RefusedWith("REPO_NOT_FOUND", "submissionCreate", M{"modelRepo": uploaded})

	train(t, cli, "checkpoint-500", 1)
	later := cli.JSON("resubmit", uploadedSlug, "--repo", "./checkpoint-500")
	assert.NotEqual(t, first, later.Get("revision").String())
	assert.JSONEq(t, `["DEPLOYED", 2]`, later.Get("[status,generationParams.bestOf]").Raw)

	assert.Regexp(t, `^Deleted 2 uploads`, cli.Run("uploads", "delete", uploaded))
	assert.NotEmpty(t, s.Admin.Chat(later.Get("slug").String(), "hello").Get("text").String(), "what was built stays")
	cli.Run("teardown", later.Get("slug").String())
	assert.Contains(t, cli.Fails("redeploy", later.Get("slug").String()), "sent again with `tiltyard uploads send`")
	assert.Equal(t, uploaded+"\n", cli.Run("uploads", "send", "checkpoint-500"))
	assert.Contains(t, cli.Run("redeploy", later.Get("slug").String()), "is DEPLOYED")
}

func TestPartsThatAreCutOrCorruptedAreSentAgain(t *testing.T) {
	t.Parallel()
	s, w, cli := uploadSetup(t)
	var attempts sync.Map
	w.spoilWith(func(hash string, content []byte) io.Reader {
		count, _ := attempts.LoadOrStore(hash, new(atomic.Int32))
		switch count.(*atomic.Int32).Add(1) {
		case 1:
			content[len(content)/2]++
		case 2:
			return io.MultiReader(bytes.NewReader(content[:len(content)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
		}
		return bytes.NewReader(content)
	})
	assert.Contains(t, piped(t, cli, quick("submit", "./checkpoint-500")...).end(0), "Sending again: The part does not match its hash.")
	assert.Len(t, s.Files(), w.sent(t)+1, "the parts and the artifact")
	requireSameAsFromTheHub(t, s, cli, uploadedSlug)
}

func TestAnUploadOutlivesItsClientAndItsServer(t *testing.T) {
	t.Parallel()
	s, w, cli := uploadSetup(t)
	release := w.holdWeights(t)
	submit := piped(t, cli, quick("submit", "./checkpoint-500")...)
	harness.Until(t, "both shards are half written", func() bool { return w.held.Load() == 2 && unfinished(s) == 2 })
	require.NoError(t, submit.command.Process.Signal(os.Interrupt))
	assert.Contains(t, submit.end(130), "the same command goes on from there")
	release()
	harness.Until(t, "the halves are gone", func() bool { return unfinished(s) == 0 })
	assert.Contains(t, cli.Fails("submit", uploaded), "lacks 2 of its")

	release = w.holdWeights(t)
	submit = piped(t, cli, quick("submit", "./checkpoint-500")...)
	harness.Until(t, "both shards are half written", func() bool { return unfinished(s) == 2 })
	w.server.Store(nil)
	s.Kill()
	release()
	submit.await("Sending again")
	s.Start()
	w.connect(t, s)
	submit.end(0)
	assert.Len(t, s.Files(), w.sent(t)+1, "no part went twice, and no half is left")
	requireSameAsFromTheHub(t, s, cli, uploadedSlug)

	backup := harness.New(t)
	cli.Run("backup", "--data", s.Data, backup.Data)
	backup.Start()
	w.connect(t, backup)
	assert.Contains(t, cli.Run("resubmit", uploadedSlug, "--quantization", "f16"), "is DEPLOYED", "a backup holds the upload")
}

func TestUploadsAreHeldToAQuotaAndSweptOnceUnused(t *testing.T) {
	t.Parallel()
	s, w, cli := uploadSetup(t, "--upload-quota=8MiB", "--sweep-interval=100ms")
	cli.Run(quick("submit", "./checkpoint-500")...)
	files := s.Files()
	train(t, cli, "checkpoint-600", 1)
	assert.Contains(t, cli.Fails("submit", "./checkpoint-600"), "of your 8.0 MiB. `tiltyard uploads` lists yours")
	assert.Equal(t, files, s.Files())
	assert.Len(t, cli.JSON("uploads").Array(), 1)

	other := s.CLI(s.Developer("other").Key).With("TILTYARD_URL=" + w.URL)
	release := w.holdWeights(t)
	abandoned := piped(t, other, "uploads", "send", filepath.Join(cli.Dir, "checkpoint-600"))
	harness.Until(t, "it is under way", func() bool { return w.held.Load() > 0 && len(s.Files()) > len(files)+2 })
	require.NoError(t, abandoned.command.Process.Kill())
	abandoned.end(-1)
	release()

	s.Stop()
	s.Args = append(s.Args, "--upload-expiry=1s")
	s.Start()
	w.connect(t, s)
	harness.Until(t, "only the upload in use is left", func() bool { return slices.Equal(files, s.Files()) })
	assert.Empty(t, other.JSON("uploads").Array())
	cli.Run("teardown", uploadedSlug)
	harness.Until(t, "nothing is left", func() bool { return len(s.Files()) == 0 })
	assert.Empty(t, cli.JSON("uploads").Array())
}
