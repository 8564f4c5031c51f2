package hub_test

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
)

const (
	repo        = "Acme/Tiny"
	weightsFile = "model.safetensors"
	weightsSize = 200_000
	config      = `{"model_type": "llama"}`
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func weights() string {
	data := make([]byte, weightsSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func setup(t *testing.T) (server *hubtest.Server, commit string) {
	t.Helper()
	server = hubtest.New(t)
	return server, server.Add(repo, writeFiles(t, t.TempDir(), map[string]string{"config.json": config, weightsFile: weights(), "empty": ""}))
}

func newClient(t *testing.T, cfg hub.Config) *hub.Client {
	t.Helper()
	client, err := hub.New(cfg)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func resolve(t *testing.T, cfg hub.Config, ref hub.Ref) *hub.Checkpoint {
	t.Helper()
	checkpoint, err := newClient(t, cfg).Resolve(t.Context(), ref, "")
	require.NoError(t, err)
	return checkpoint
}

func download(ctx context.Context, source model.Source, name string) (string, error) {
	r, err := source.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	return string(data), err
}

func requireContent(t *testing.T, source model.Source, name, want string) {
	t.Helper()
	got, err := download(t.Context(), source, name)
	require.NoError(t, err)
	if got != want {
		t.Fatalf("%s differs: got %d bytes, want %d", name, len(got), len(want))
	}
}

func requireFault(t *testing.T, err error, code fault.Code, field string) *fault.Error {
	t.Helper()
	f := fault.As(err)
	require.NotNil(t, f, "want a %s, got %v", code, err)
	require.Equal(t, code, f.Code, f.Error())
	assert.Equal(t, field, f.Field)
	assert.NotContains(t, f.Error(), "127.0.0.1")
	return f
}

func TestRealHubServesDistilGPT2(t *testing.T) {
	t.Parallel()
	cfg, err := hub.ConfigFromEnv(os.Getenv)
	require.NoError(t, err)
	cfg.Attempts = 1
	client := newClient(t, cfg)
	checkpoint, err := client.Resolve(t.Context(), hub.Ref{Repo: "https://huggingface.co/distilbert/distilgpt2/tree/main"}, "")
	if f := fault.As(err); f != nil && (f.Passing || f.Code == fault.Forbidden) {
		t.Skipf("the Hub does not answer: %v", err)
	}
	require.NoError(t, err)
	assert.Equal(t, "distilbert/distilgpt2", checkpoint.Repo)
	assert.Len(t, checkpoint.Revision, 40)

	pinned, err := client.Resolve(t.Context(), checkpoint.Ref, "")
	require.NoError(t, err)
	text, err := download(t.Context(), pinned.Source, "config.json")
	require.NoError(t, err)
	assert.Contains(t, text, "GPT2LMHeadModel")
	header, err := pinned.Source.Peek(t.Context(), weightsFile, 8, 2)
	require.NoError(t, err)
	assert.Equal(t, `{"`, string(header))

	_, err = client.Resolve(t.Context(), hub.Ref{Repo: checkpoint.Repo, Revision: "no-such-branch"}, "")
	_ = requireFault(t, err, fault.RevisionNotFound, hub.FieldRevision)
}
