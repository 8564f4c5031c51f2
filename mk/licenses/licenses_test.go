package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// textOf returns the text of the files that match a pattern, of which there must be one at least.
func textOf(t *testing.T, out, pattern string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(out, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files, pattern)
	var all strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		all.Write(text)
	}
	return all.String()
}

func TestEveryLinkedModuleAndWhatItVendorsHasItsLicense(t *testing.T) {
	const program = "../../cmd/tiltyard"
	out := t.TempDir()
	require.NoError(t, writeGo(out, program))

	modules, err := output(".", "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}{{end}}{{end}}", program)
	require.NoError(t, err)
	require.Contains(t, string(modules), "github.com/riverqueue/river@")
	for module := range strings.FieldsSeq(string(modules)) {
		assert.DirExists(t, filepath.Join(out, "modules", module))
	}

	const ollama = "modules/github.com/ollama/ollama@*/"
	for pattern, words := range map[string]string{
		"go/LICENSE": "The Go Authors",
		"modules/github.com/riverqueue/river@*/LICENSE":                       "Mozilla Public License",
		"modules/github.com/aws/aws-sdk-go-v2@*/NOTICE.txt":                   "Amazon",
		"modules/gonum.org/v1/gonum@*/THIRD_PARTY_LICENSES/Cephes-LICENSE":    "Moshier",
		"modules/github.com/mattn/go-sqlite3@*/sqlite3-binding.c.NOTICE":      "The author disclaims copyright",
		ollama + "llama/llama.cpp/LICENSE":                                    "The ggml authors",
		ollama + "ml/backend/ggml/ggml/LICENSE":                               "The ggml authors",
		ollama + "ml/backend/ggml/ggml/src/ggml-cpu/llamafile/sgemm.*.NOTICE": "Mozilla Foundation",
		ollama + "ml/backend/ggml/ggml/src/ggml-cpu/ops.cpp.NOTICE":           "Jeffrey Quesnelle",
	} {
		assert.Contains(t, textOf(t, out, pattern), words, pattern)
	}
	assert.NoDirExists(t, filepath.Join(out, "modules", "github.com", "stretchr"), "only tests link it")
}

func TestCodeWithoutALicenseIsRefused(t *testing.T) {
	module := t.TempDir()
	require.NoError(t, writeFile(filepath.Join(module, "inner", "license.go"), nil))
	require.ErrorContains(t, writePackage(filepath.Join(module, "inner"), module, t.TempDir(), nil), "has no license")
	assert.ErrorContains(t, writeCXXRuntime(t.TempDir(), filepath.Join(module, "COPYING*")), "CXX_LICENSES")
}

func TestTheCXXRuntimeComesWithItsException(t *testing.T) {
	if _, err := os.Stat("/etc/debian_version"); runtime.GOOS != "linux" || err != nil {
		t.Skip("this is no Debian or Ubuntu")
	}
	out := t.TempDir()
	require.NoError(t, writeCXXRuntime(out, ""))
	text := textOf(t, out, "c++-runtime/*")
	assert.Contains(t, text, "GCC RUNTIME LIBRARY EXCEPTION")
	assert.Contains(t, text, "GNU GENERAL PUBLIC LICENSE")
}

func TestABinaryWithoutGraphiQLNeedsNoneOfItsLicenses(t *testing.T) {
	bundle, out := t.TempDir(), filepath.Join(t.TempDir(), "licenses")
	require.NoError(t, copyFile("../../internal/server/console/bundle/pins.json", filepath.Join(bundle, "pins.json")))
	require.NoError(t, writeBundle(out, bundle))
	assert.NoDirExists(t, out)
}
