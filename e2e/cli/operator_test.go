package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestKeysAreMadeListedAndRevoked(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	admin := s.CLI(harness.AdminKey)
	assert.Contains(t, admin.Fails("keys", "create", "alice"), "add --role")
	// The key keeps its line end, as it does when it is read from a file.
	alice := s.CLI(admin.Run("keys", "create", "alice", "--role", "developer"))
	second := s.CLI(alice.JSON("keys", "create", "--name", "laptop").Get("apiKey").String())

	assert.Equal(t, []string{"admin", "alice"}, harness.Strings(admin.JSON("keys").Get("#.uid")))
	assert.Regexp(t, `alice +DEVELOPER .* laptop\n$`, second.Run("keys"))
	assert.Contains(t, alice.Fails("keys", "list", "admin"), "whose keys you may see")
	alice.Run("keys", "revoke", alice.JSON("keys").Get("0.keys.1.id").String())
	assert.Contains(t, second.Fails("list"), "revoked")
	assert.Contains(t, s.CLI("").Fails("keys"), "TILTYARD_API_KEY")
}

func TestDoctorNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel(distil, modeltest.Options{})
	cli := s.CLI(harness.AdminKey)
	findings := cli.With("TILTYARD_URL=" + s.URL + "/graphql").JSON("doctor")
	for _, check := range []string{"hub", "server", "key"} {
		assert.Equal(t, "ok", findings.Get(fmt.Sprintf("#(check==%q).status", check)).String(), check)
	}

	output, _, code := cli.With("TILTYARD_API_KEY=wrong", "HF_ENDPOINT="+unreachable(t)).Try("doctor", "--data", save(t, cli, "file", ""))
	assert.Equal(t, 1, code)
	assert.Regexp(t, `(?s)failed +data +file cannot be written.*warning +hub +it cannot be reached.*failed +key`, output)

	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	assert.Contains(t, cli.Fails("list", "--url", other.URL), "the address of a Tiltyard server")
	assert.Contains(t, cli.Fails("list", "--url", unreachable(t)), "cannot be reached")
	assert.Equal(t, s.Admin.Do(`{ server { version } }`, nil).Get("server.version").String(), cli.JSON("version").Get("version").String())
}

func TestServeReadsAndChecksItsConfigFile(t *testing.T) {
	t.Parallel()
	cli := harness.NewCLI(t)
	file := save(t, cli, "tiltyard.yaml", "\ufeffmax_page: 7\r\nvisitors: yes\r\nsecret-key: a secret of the tests\r\n")

	output, warnings, code := cli.With("TILTYARD_CONFIG="+file, "TILTYARD_THREADS=3", "TILTYARD_MAX_LIVES=1", "TILTYARD_LISTEN=").Try("serve", "--check", "--max-body=1MiB")
	assert.Zero(t, code, warnings)
	assert.Equal(t, "secret-key (set) file threads 3 TILTYARD_THREADS visitors true file max-body 1.0 MiB flag max-page 7 file The settings are valid.",
		strings.Join(strings.Fields(output), " "))
	assert.Contains(t, warnings, "TILTYARD_MAX_LIVES sets nothing: did you mean TILTYARD_MAX_LIVE?")
	assert.NoDirExists(t, filepath.Join(cli.Dir, "data"))
	assert.Regexp(t, `--listen: .*\n.*--threads: `, cli.Fails("serve", "--check", "--listen", "8080", "--threads", "-1"))

	s := harness.Start(t, "--config", filepath.Join(cli.Dir, file))
	assert.JSONEq(t, `{"visitorsMayVote": true, "limits": {"pageSize": 7}}`, s.Admin.Do(`{ server { visitorsMayVote limits { pageSize } } }`, nil).Get("server").Raw)
}
