package standalone_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/preference/standalone"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
	"github.com/tiltyard/tiltyard/internal/serving/local"
)

func TestMain(m *testing.M) {
	enginetest.RunIfEngine()
	m.Run()
}

var wanted = preference.Backbone{Repo: "test/tiny", Quantization: "Q8_0"}

type fixture struct {
	standalone.Config
	said []string
}

func connect(t *testing.T, url string) *hub.Client {
	client, err := hub.New(hub.Config{Endpoint: url, Attempts: 1})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func setup(t *testing.T) *fixture {
	f, models := &fixture{}, hubtest.New(t)
	models.Add(wanted.Repo, string(modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 5}})))
	f.Config = standalone.Config{
		Hub: connect(t, models.URL), Dir: t.TempDir(), Engine: local.Config{Program: local.BuiltIn, Threads: 1},
		Say:        func(text string) { f.said = append(f.said, text) },
		Converting: func(int64) (func(convert.Progress), func()) { return nil, func() {} },
	}
	return f
}

func (f *fixture) read(t *testing.T, b preference.Backbone, replies ...string) (preference.Backbone, [][]float32, error) {
	backbone, err := standalone.Open(t.Context(), f.Config, b)
	require.NoError(t, err)
	defer backbone.Close()
	states, err := backbone.States(t.Context(), prompt.Conversation{Messages: []prompt.Message{{Sender: prompt.User, Text: "hello"}}}, replies)
	return backbone.Backbone, states, err
}

func TestABackboneIsFetchedOnceAndAStateIsReadOnce(t *testing.T) {
	t.Parallel()
	f := setup(t)
	pinned, states, err := f.read(t, wanted, "good day", "")
	require.NoError(t, err)
	assert.Equal(t, preference.DefaultLayers(5), pinned.Layers)
	assert.Len(t, pinned.Revision, 40)
	assert.NotEqual(t, states[0], states[1])

	f.Engine.Command = []string{"false"}
	for _, b := range []preference.Backbone{wanted, pinned} {
		again, cached, err := f.read(t, b, "good day", "")
		require.NoError(t, err)
		assert.Equal(t, pinned, again)
		assert.Equal(t, states, cached)
	}
	assert.Len(t, f.said, 1)
	_, _, err = f.read(t, pinned, "new text")
	assert.True(t, fault.Is(err, fault.EngineFailed), err)
}

func TestWithoutTheHubOnlyACachedBackboneCanBeHad(t *testing.T) {
	t.Parallel()
	f := setup(t)
	pinned, _, err := f.read(t, wanted, "yes")
	require.NoError(t, err)
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer broken.Close()
	f.Hub = connect(t, broken.URL)

	again, _, err := f.read(t, wanted, "no")
	require.NoError(t, err)
	assert.Equal(t, pinned, again)
	assert.Contains(t, f.said[1], "cached copy")
	pinned.Layers++
	_, err = standalone.Open(t.Context(), f.Config, pinned)
	assert.True(t, fault.Is(err, fault.HubUnavailable), err)
}

func TestWhatIsDamagedInTheCacheIsMadeAgain(t *testing.T) {
	t.Parallel()
	f := setup(t)
	pinned, states, err := f.read(t, wanted, "yes")
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(f.Dir, "*", "*", "*"))
	require.NoError(t, err)
	require.Len(t, files, 2, "the weights and one state")
	for _, file := range files {
		require.NoError(t, os.Chmod(file, 0o600))
		require.NoError(t, os.Truncate(file, 12))
	}

	_, again, err := f.read(t, pinned, "yes")
	require.NoError(t, err)
	assert.Equal(t, states, again)
	assert.Equal(t, 2, strings.Count(strings.Join(f.said, " "), "Fetching"))
}
