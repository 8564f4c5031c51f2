package sample

import (
	"archive/zip"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// NotesFile holds the Sample of a stored data folder. The folders of released formats are never made again.
const NotesFile = "sample.json"

// Unpack writes a stored data folder to the path given, and returns its Sample.
func Unpack(t testing.TB, fixture, data string) (stored Sample) {
	t.Helper()
	archive, err := zip.OpenReader(fixture)
	require.NoError(t, err, "run make fixture")
	defer archive.Close()
	require.NoError(t, os.CopyFS(data, archive))
	notes, err := os.ReadFile(filepath.Join(data, NotesFile))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(notes, &stored))
	return stored
}
