//go:build cluster

package s3_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/blobtest"
	"github.com/tiltyard/tiltyard/internal/blob/s3"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/fault"
)

const threeParts = 17 << 20

var minio *clustertest.MinIO

func TestMain(m *testing.M) {
	clustertest.Main(m, func(servers *clustertest.Servers) (err error) {
		minio, err = servers.MinIO()
		return err
	})
}

// behind returns a store whose requests go to handle, which may pass them on to the server.
func behind(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) *s3.Store {
	target, err := url.Parse(minio.URL)
	require.NoError(t, err)
	server := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }))
	t.Cleanup(proxy.Close)
	cfg := s3test.Config(t, minio)
	cfg.Endpoint, cfg.StallTimeout = proxy.URL, 3*time.Second
	return s3test.Open(t, cfg)
}

func TestContract(t *testing.T) {
	blobtest.Run(t, func(t *testing.T) blob.Store { return s3test.Open(t, s3test.Config(t, minio)) })
}

func TestLargeObjectsGoInParts(t *testing.T) {
	t.Parallel()
	store := s3test.Open(t, s3test.Config(t, minio))
	content := make([]byte, threeParts)
	_, _ = rand.Read(content)
	object, err := store.Put(t.Context(), "a/model", bytes.NewReader(content), threeParts)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(content)), object.SHA256)

	head, err := s3test.Client(minio).HeadObject(t.Context(), &awss3.HeadObjectInput{Bucket: &store.Bucket, Key: aws.String(store.Prefix + "a/model")})
	require.NoError(t, err)
	assert.Regexp(t, `-3"$`, *head.ETag, "the ETag counts the parts")
	_, err = store.Path(t.Context(), object)
	require.NoError(t, err)
}

type readFunc func() error

func (f readFunc) Read([]byte) (int, error) { return 0, f() }

func TestFailedUploadsLeaveNoParts(t *testing.T) {
	t.Parallel()
	store := s3test.Open(t, s3test.Config(t, minio))
	broken := errors.New("the hash differs")
	// The content ends on a part's boundary, where an uploader could stop reading early.
	const size = 8 << 20
	then := func(end io.Reader) io.Reader { return io.MultiReader(bytes.NewReader(make([]byte, size)), end) }

	_, err := store.Put(t.Context(), "a/model", then(iotest.ErrReader(broken)), size)
	require.ErrorIs(t, err, broken)
	_, err = store.Put(t.Context(), "a/model", then(strings.NewReader("x")), size)
	require.ErrorContains(t, err, "announced")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = store.Put(ctx, "a/model", then(readFunc(func() error { cancel(); return io.EOF })), size)
	require.ErrorIs(t, err, context.Canceled)
	s3test.RequireEmpty(t, minio, store.Location)
}

func TestDeleteIsComplete(t *testing.T) {
	t.Parallel()
	store, client := s3test.Open(t, s3test.Config(t, minio)), s3test.Client(minio)
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range 1001 {
		puts.Go(func() error {
			_, err := store.Put(t.Context(), fmt.Sprint("x-v1/", i), strings.NewReader(""), 0)
			return err
		})
	}
	require.NoError(t, puts.Wait())
	for _, key := range []string{store.Prefix + "x-v1/abandoned", store.Prefix + "x-v10/abandoned"} {
		_, err := client.CreateMultipartUpload(t.Context(), &awss3.CreateMultipartUploadInput{Bucket: &store.Bucket, Key: &key})
		require.NoError(t, err)
	}
	_, err := client.PutObject(t.Context(), &awss3.PutObjectInput{Bucket: &store.Bucket, Key: aws.String("x-v1/another-program")})
	require.NoError(t, err)
	keys, err := store.List(t.Context(), "")
	require.NoError(t, err)
	assert.Len(t, keys, 1001)

	require.NoError(t, store.Delete(t.Context(), "x-v1"))
	objects, uploads, err := s3test.Contents(t.Context(), minio, store.Location)
	require.NoError(t, err)
	assert.Equal(t, []string{"x-v1/another-program"}, objects)
	assert.Equal(t, []string{store.Prefix + "x-v10/abandoned"}, uploads)
}

func TestFailureInsideASuccessfulDeleteIsReported(t *testing.T) {
	t.Parallel()
	store := behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Has("delete") {
			fmt.Fprint(w, "<DeleteResult><Error><Key>arena/a/model</Key><Code>AccessDenied</Code></Error></DeleteResult>")
			return
		}
		server.ServeHTTP(w, r)
	})
	blobtest.Put(t, store, "a/model", "weights")
	assert.ErrorContains(t, store.Delete(t.Context(), "a"), "did not delete 1 of 1 files (AccessDenied)")
}

// stalling sends the start of a response and then nothing, until the client gives up.
type stalling struct {
	http.ResponseWriter
	until <-chan struct{}
}

func (s stalling) Write(p []byte) (int, error) {
	n, _ := s.ResponseWriter.Write(p[:1000])
	_ = http.NewResponseController(s.ResponseWriter).Flush()
	<-s.until
	return n, io.ErrClosedPipe
}

func TestStalledDownloadGoesOnAndIsSharedByCallers(t *testing.T) {
	t.Parallel()
	var whole, resumed atomic.Int32
	store := behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("Range") == "bytes=1000-" {
			resumed.Add(1)
		} else if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/model") {
			whole.Add(1)
			w = stalling{w, r.Context().Done()}
		}
		server.ServeHTTP(w, r)
	})
	object := blobtest.Put(t, store, "a/model", strings.Repeat("0123456", 10_000))
	var callers errgroup.Group
	for range 3 {
		callers.Go(func() error {
			_, err := store.Path(t.Context(), object)
			return err
		})
	}
	require.NoError(t, callers.Wait())
	assert.Equal(t, [2]int32{1, 1}, [2]int32{whole.Load(), resumed.Load()})
}

func TestOutageIsPassingAndSparesCachedFiles(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	store := behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	object := blobtest.Put(t, store, "a/model", "weights")
	_, err := store.Path(t.Context(), object)
	require.NoError(t, err)

	down.Store(true)
	_, err = store.Path(t.Context(), object)
	require.NoError(t, err)
	_, err = store.Put(t.Context(), "b/model", strings.NewReader("x"), 1)
	require.True(t, fault.Is(err, fault.StorageFailed), "got %v", err)
	assert.True(t, fault.As(err).Passing)
	assert.NotContains(t, err.Error(), "127.0.0.1")
}

func TestCacheMendsItselfAndFollowsTheBucket(t *testing.T) {
	t.Parallel()
	cfg, otherCfg := s3test.Config(t, minio), s3test.Config(t, minio)
	otherCfg.Location = cfg.Location
	store, other := s3test.Open(t, cfg), s3test.Open(t, otherCfg)
	path := func(object blob.Object) string {
		file, err := store.Path(t.Context(), object)
		require.NoError(t, err)
		return file
	}
	kept, deleted := blobtest.Put(t, store, "a/model", "good"), blobtest.Put(t, store, "b/model", "good")

	require.NoError(t, os.WriteFile(path(kept), []byte("evil"), 0o600))
	content, err := os.ReadFile(path(kept))
	require.NoError(t, err)
	assert.Equal(t, "good", string(content))

	keptFile, deletedFile := path(kept), path(deleted)
	require.NoError(t, other.Delete(t.Context(), "b"))
	require.NoError(t, store.PruneCache(t.Context()))
	assert.FileExists(t, keptFile)
	assert.NoFileExists(t, deletedFile)
}

func TestWrongCredentialsAreRefusedAtOpen(t *testing.T) {
	t.Parallel()
	cfg := s3test.Config(t, minio)
	cfg.Credentials = credentials.NewStaticCredentialsProvider(clustertest.MinIOUser, "a wrong password", "")
	_, err := s3.Open(t.Context(), cfg)
	assert.ErrorContains(t, err, "SignatureDoesNotMatch")
}
