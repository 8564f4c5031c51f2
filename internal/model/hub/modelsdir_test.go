package hub_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

func setupFolder(t *testing.T) (cfg hub.Config, dir, commit string) {
	t.Helper()
	server, commit := setup(t)
	cfg = server.Config()
	cfg.ModelsDir = t.TempDir()
	return cfg, writeFiles(t, filepath.Join(cfg.ModelsDir, repo), map[string]string{"config.json": "{}", weightsFile: weights(), "empty": ""}), commit
}

func TestFolderComesBeforeTheHub(t *testing.T) {
	t.Parallel()
	cfg, dir, commit := setupFolder(t)
	local := resolve(t, cfg, hub.Ref{Repo: repo})
	assert.True(t, local.Local)
	requireContent(t, local.Source, "config.json", "{}")
	checkPeeks(t, local.Source)
	assert.False(t, resolve(t, cfg, hub.Ref{Repo: repo, Revision: commit}).Local, "a commit stays on the Hub")

	require.NoError(t, os.RemoveAll(dir))
	assert.False(t, resolve(t, cfg, hub.Ref{Repo: repo}).Local)
	_, err := newClient(t, cfg).Resolve(t.Context(), local.Ref, "")
	_ = requireFault(t, err, fault.RepoNotFound, hub.FieldRepo)
}

func TestFolderRevisionFollowsItsContent(t *testing.T) {
	t.Parallel()
	cfg, dir, _ := setupFolder(t)
	client := newClient(t, cfg)
	first, err := client.Resolve(t.Context(), hub.Ref{Repo: repo}, "")
	require.NoError(t, err)

	writeFiles(t, dir, map[string]string{".DS_Store": "x", "config.json": "{}"})
	_, err = client.Resolve(t.Context(), first.Ref, "")
	require.NoError(t, err, "neither a hidden file nor a new time changes the content")

	writeFiles(t, dir, map[string]string{"config.json": "[]"})
	require.NoError(t, os.Chtimes(filepath.Join(dir, "config.json"), time.Time{}, time.Unix(1, 0)))
	_, err = client.Resolve(t.Context(), first.Ref, "")
	_ = requireFault(t, err, fault.RevisionNotFound, hub.FieldRevision)
	_, err = download(t.Context(), first.Source, "config.json")
	_ = requireFault(t, err, fault.RevisionNotFound, hub.FieldRevision)
	assert.NotEqual(t, first.Revision, resolve(t, cfg, hub.Ref{Repo: repo}).Revision)
}

func TestNothingLeavesTheModelsFolder(t *testing.T) {
	t.Parallel()
	cfg, dir, _ := setupFolder(t)
	client, outside := newClient(t, cfg), writeFiles(t, t.TempDir(), map[string]string{"config.json": "{}"})
	require.NoError(t, os.Symlink("config.json", filepath.Join(dir, "inside.json")))
	source := resolve(t, cfg, hub.Ref{Repo: repo}).Source
	requireContent(t, source, "inside.json", "{}")
	_, err := source.Open(t.Context(), "../Tiny/config.json")
	_ = requireFault(t, err, fault.InvalidModel, "")
	_, err = client.Resolve(t.Context(), hub.Ref{Repo: repo, Subfolder: "none"}, "")
	_ = requireFault(t, err, fault.FileNotFound, hub.FieldSubfolder)

	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "out")))
	_, err = client.Resolve(t.Context(), hub.Ref{Repo: repo, Subfolder: "out"}, "")
	_ = requireFault(t, err, fault.Forbidden, hub.FieldRepo)
	require.NoError(t, os.Symlink(filepath.Join(outside, "config.json"), filepath.Join(dir, "outside.json")))
	_, err = client.Resolve(t.Context(), hub.Ref{Repo: repo}, "")
	assert.NotContains(t, requireFault(t, err, fault.Forbidden, hub.FieldRepo).Error(), outside)
}
