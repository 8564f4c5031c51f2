package hub_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/hub"
)

func TestConfigFromEnv(t *testing.T) {
	t.Parallel()
	env := map[string]string{"HF_ENDPOINT": "http://127.0.0.1:1/hub", "HF_HUB_ETAG_TIMEOUT": "1e30", "HF_HUB_DOWNLOAD_TIMEOUT": "2.5"}
	getenv := func(name string) string { return env[name] }
	cfg, err := hub.ConfigFromEnv(getenv)
	require.NoError(t, err)
	assert.Equal(t, hub.Config{Endpoint: env["HF_ENDPOINT"], MetadataTimeout: 365 * 24 * time.Hour, StallTimeout: 2500 * time.Millisecond}, cfg)

	env["HF_HUB_DOWNLOAD_TIMEOUT"] = "soon"
	_, err = hub.ConfigFromEnv(getenv)
	require.ErrorContains(t, err, "HF_HUB_DOWNLOAD_TIMEOUT")
}

func TestNewChecksItsConfig(t *testing.T) {
	t.Parallel()
	_, err := hub.New(hub.Config{Endpoint: "mirror.example"})
	require.ErrorContains(t, err, "HF_ENDPOINT")
	_, err = hub.New(hub.Config{ModelsDir: t.TempDir() + "/missing"})
	require.ErrorContains(t, err, "models folder")
}
