package hub_test

import (
	"context"
	"io"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
)

func checkPeeks(t *testing.T, source model.Source) {
	t.Helper()
	all := weights()
	for _, span := range [][2]int64{{0, 8}, {8, 100}, {5, 0}, {weightsSize - 3, 100}, {weightsSize, 1}, {weightsSize + 9, 1}, {0, math.MaxInt64}} {
		got, err := source.Peek(t.Context(), weightsFile, span[0], span[1])
		require.NoError(t, err, span)
		rest := all[min(span[0], weightsSize):]
		assert.Equal(t, rest[:min(span[1], int64(len(rest)))], string(got), span)
	}
	got, err := source.Peek(t.Context(), "empty", 0, 8)
	require.NoError(t, err)
	assert.Empty(t, got)
	requireContent(t, source, "empty", "")
	_, err = source.Peek(t.Context(), "missing.json", 0, 8)
	_ = requireFault(t, err, fault.FileNotFound, "")
}

func TestPeekFetchesOnlyItsRange(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	source := resolve(t, server.Config(), hub.Ref{Repo: repo}).Source
	server.Script(repo, weightsFile, hubtest.CutShort(10).OnPeeks())
	got, err := source.Peek(t.Context(), weightsFile, 8, 100)
	require.NoError(t, err)
	assert.Equal(t, weights()[8:108], string(got))
	assert.EqualValues(t, 100, server.Bytes(repo, weightsFile))
	checkPeeks(t, source)
	assert.Zero(t, server.Downloads(repo, weightsFile))
}

func TestAFileTooLargeForOneAnswerComesInRanges(t *testing.T) {
	t.Parallel()
	for _, mirror := range []*hubtest.Mirror{nil, {}} {
		server, _ := setup(t)
		if mirror != nil {
			server.SetMirror(*mirror)
		}
		server.SetLargestAnswer(weightsSize / 3)
		cfg := server.Config()
		cfg.RangeBytes = weightsSize / 7
		source := resolve(t, cfg, hub.Ref{Repo: repo}).Source
		server.Script(repo, weightsFile, hubtest.Fault{}, hubtest.CutShort(10).OnPeeks())

		requireContent(t, source, weightsFile, weights())
		assert.EqualValues(t, weightsSize, server.Bytes(repo, weightsFile), "no byte is fetched twice")
		checkPeeks(t, source)
	}
}

func TestARangeThatIsDamagedFailsTheWholeFile(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	server.SetLargestAnswer(weightsSize - 1)
	cfg := server.Config()
	cfg.RangeBytes = weightsSize - 100
	source := resolve(t, cfg, hub.Ref{Repo: repo}).Source
	server.Script(repo, weightsFile, slices.Repeat([]hubtest.Fault{hubtest.Corrupt().OnPeeks()}, 3)...)
	file, err := source.Open(t.Context(), weightsFile)
	require.NoError(t, err)
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	assert.True(t, fault.Is(err, fault.DownloadCorrupt), err)
}

func TestOpenResumesAsLongAsItGetsFurther(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	source := resolve(t, server.Config(), hub.Ref{Repo: repo}).Source
	server.Script(repo, weightsFile, slices.Repeat([]hubtest.Fault{hubtest.CutShort(9_000)}, 12)...)
	server.Script(repo, weightsFile, hubtest.Status(http.StatusBadGateway), hubtest.Status(http.StatusForbidden), hubtest.RateLimit(0))
	var reasons []string
	ctx := hub.WithWaiting(t.Context(), func(reason string, wait time.Duration) {
		assert.Positive(t, wait)
		reasons = append(reasons, reason)
	})
	got, err := download(ctx, source, weightsFile)
	require.NoError(t, err)
	assert.Equal(t, weights(), got)
	assert.Equal(t, 1, server.Downloads(repo, weightsFile))
	assert.EqualValues(t, weightsSize, server.Bytes(repo, weightsFile))
	require.Len(t, reasons, 15)
	assert.Contains(t, reasons[14], "rate")
}

func TestOpenGivesUpWithoutProgress(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	server.SetMirror(hubtest.Mirror{NoRanges: true})
	source := resolve(t, server.Config(), hub.Ref{Repo: repo}).Source
	server.Script(repo, weightsFile, slices.Repeat([]hubtest.Fault{hubtest.CutShort(9_000)}, 5)...)
	_, err := download(t.Context(), source, weightsFile)
	assert.True(t, requireFault(t, err, fault.HubUnavailable, "").Passing)
}

func TestOpenResumesAfterAStall(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	cfg := server.Config()
	cfg.StallTimeout, cfg.Attempts = 100*time.Millisecond, 50
	hold, _ := hubtest.Hold(50_000)
	server.Script(repo, weightsFile, hold)
	requireContent(t, resolve(t, cfg, hub.Ref{Repo: repo}).Source, weightsFile, weights())
	assert.Equal(t, 1, server.Downloads(repo, weightsFile))
}

func TestHeldDownloadGoesOnOrIsCanceled(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	source := resolve(t, server.Config(), hub.Ref{Repo: repo}).Source
	hold, holder := hubtest.Hold(50_000)
	server.Script(repo, weightsFile, hold)
	go func() { <-holder.Held(); holder.Release() }()
	requireContent(t, source, weightsFile, weights())

	hold, second := hubtest.Hold(50_000)
	server.Script(repo, weightsFile, hold)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-second.Held(); cancel() }()
	_, err := download(ctx, source, weightsFile)
	require.ErrorIs(t, err, context.Canceled)
	assert.Nil(t, fault.As(err))
}

func TestOpenVerifiesBothKindsOfHash(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	source := resolve(t, server.Config(), hub.Ref{Repo: repo}).Source
	for name, content := range map[string]string{weightsFile: weights(), "config.json": config} {
		server.Script(repo, name, hubtest.Corrupt())
		r, err := source.Open(t.Context(), name)
		require.NoError(t, err)
		_, err = io.ReadFull(r, make([]byte, len(content)))
		assert.True(t, requireFault(t, err, fault.DownloadCorrupt, "").Passing)
		require.NoError(t, r.Close())
		requireContent(t, source, name, content)
	}
}

func TestWaitPastTheDeadlineIsHandedBack(t *testing.T) {
	t.Parallel()
	server, _ := setup(t)
	server.Script(repo, hubtest.Metadata, hubtest.RateLimit(300*time.Second))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Second)
	defer cancel()
	_, err := newClient(t, server.Config()).Resolve(ctx, hub.Ref{Repo: repo}, "")
	f := requireFault(t, err, fault.RateLimited, "")
	assert.True(t, f.Passing)
	assert.Equal(t, 300*time.Second, f.RetryAfter)
}
