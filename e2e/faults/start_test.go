package faults_test

import (
	"database/sql"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAJobQueueThatDoesNotStartIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--database=")
	assert.Equal(t, http.StatusOK, s.Admin.Fetch("GET", "/healthz", "").Status)
	s.Stop()
	db, err := sql.Open("sqlite3", filepath.Join(s.Data, "tiltyard.db")+"?_busy_timeout=60000")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TRIGGER broken BEFORE INSERT ON river_queue BEGIN SELECT RAISE(FAIL, 'not now'); END")
	require.NoError(t, err)

	s.ExpectError("not now")
	s.Start()
	ready := s.Admin.Fetch("GET", "/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, ready.Status)
	assert.Contains(t, ready.Body, "job queue")
	assert.Equal(t, http.StatusOK, s.Admin.Fetch("GET", "/healthz", "").Status)
	_, run := s.Admin.Begin("endpointCreate", harness.M{"name": "far", "url": remotetest.New(t, remotetest.Say("Hello.")).URL, "model": "far"})

	_, err = db.Exec("DROP TRIGGER broken")
	require.NoError(t, err)
	s.Admin.Succeeds(run)
	harness.Until(t, "it is ready", func() bool { return s.Admin.Fetch("GET", "/readyz", "").Status == http.StatusOK })
}

func TestALostSecretKeyIsNeverReplacedInSilence(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--database=")
	file := filepath.Join(s.Data, "secret.key")
	doctor := func(args ...string) string {
		output, _, _ := s.CLI(harness.AdminKey).Try(append([]string{"doctor", "--data", s.Data}, args...)...)
		return output
	}
	s.Stop()
	require.NoError(t, os.Remove(file))
	s.Start()
	slug := s.Admin.Finish("endpointCreate", harness.M{"name": "far", "url": remotetest.New(t, remotetest.Say("Hello.")).URL, "model": "far", "apiKey": "sk-secret"})
	assert.Contains(t, s.Log(), "is replaced by a new one", "nothing was encrypted under the first")
	assert.Regexp(t, `ok +secret key`, doctor())
	s.Stop()

	key, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.Remove(file))
	refusal, err := s.Command().CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, "secret.key is missing.*"+slug+".*restore it", string(refusal))
	assert.NoFileExists(t, file)
	assert.Regexp(t, `failed +secret key +.*is missing.*restore it`, doctor())
	assert.Regexp(t, `ok +secret key`, doctor("--secret-key", strings.TrimSpace(string(key))))

	require.NoError(t, os.WriteFile(file, []byte("a new key, chosen by the operator"), 0o600))
	s.Start()
	s.Admin.RefusedWith("INVALID_STATE", "chat", chatInput(slug, "Hello."))
	assert.Contains(t, s.Log(), "the secret key has changed")
	assert.Regexp(t, `failed +secret key +.*does not decrypt.*`+slug, doctor())
	assert.Empty(t, failuresOf(s, slug), "it is not the model's doing")

	s.CLI(harness.AdminKey).Run("endpoint", "update", slug, "--key", "sk-secret")
	s.Admin.Chat(slug, "Hello.")
	assert.Regexp(t, `ok +secret key`, doctor())
}

func TestAWebhooksSecretAloneKeepsALostKeyFromBeingReplaced(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--database=")
	hook := s.Receiver("WEBHOOK_PING")
	s.Stop()
	require.NoError(t, os.Remove(filepath.Join(s.Data, "secret.key")))
	refusal, err := s.Command().CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, "secret.key is missing.*"+hook.ID, string(refusal))
}

func TestALostAdminKeyIsReplacedAtTheNextStart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--database=")
	s.Stop()
	file := filepath.Join(s.Data, "admin.key")
	require.NoError(t, os.Remove(file))
	s.Env = []string{"TILTYARD_ADMIN_KEY="}
	s.Start()

	key, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "ADMIN", s.Client(strings.TrimSpace(string(key))).Do("{ viewer { role } }", nil).Get("viewer.role").String())
	assert.Equal(t, http.StatusUnauthorized, s.Admin.Fetch("GET", "/metrics", "").Status, "the lost one is revoked")
}
