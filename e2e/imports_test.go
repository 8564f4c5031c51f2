package e2e_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tiltyard/tiltyard/"

// layers is the table in docs/architecture.md, from the top. Its last row knows nothing of ent or GraphQL.
var layers = [][]string{
	{"cmd"},
	{"internal/demo"},
	{"internal/doctor", "internal/terminal"},
	{"internal/client"},
	{"internal/app"},
	{"internal/server"},
	{"resolvers", "jobs"},
	{"graph"},
	{"internal/usage"},
	{"internal/arena"},
	{"internal/safety"},
	{"internal/measure"},
	{"internal/submission"},
	{"internal/chat"},
	{"internal/health"},
	{"internal/lookup"},
	{"internal/fleet"},
	{"internal/run"},
	{"internal/webhook"},
	{"internal/auth"},
	{"internal/store"},
	{"ent"},
	{
		"gpu",
		"internal/battlelog",
		"internal/blob",
		"internal/fault",
		"internal/limit",
		"internal/logging",
		"internal/model",
		"internal/parallel", "internal/periodic",
		"internal/preference",
		"internal/probe",
		"internal/prompt",
		"internal/rating",
		"internal/recovery",
		"internal/replytext",
		"internal/retry",
		"internal/serving",
		"internal/settings",
		"internal/tag",
		"internal/textfile",
		"internal/version",
		"internal/viewer",
	},
}

// placeOf returns the entry of layers that holds the package, or -1 for its layer.
func placeOf(path string) (entry string, layer int) {
	for i, row := range layers {
		for _, e := range row {
			if strings.HasPrefix(path+"/", e+"/") {
				return e, i
			}
		}
	}
	return "", -1
}

func TestNoFolderHoldsPackagesOfTwoLayers(t *testing.T) {
	t.Parallel()
	entries := slices.Concat(layers...)
	for _, outer := range entries {
		for _, inner := range entries {
			assert.False(t, strings.HasPrefix(inner, outer+"/"), "%s is inside %s", inner, outer)
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cmd/tiltyard").Output()
	require.NoError(t, err)
	bottom, checked := len(layers)-1, 0
	for line := range strings.Lines(string(listing)) {
		imports := strings.Fields(line)
		path, ours := strings.CutPrefix(imports[0], module)
		if !ours {
			continue
		}
		checked++
		entry, layer := placeOf(path)
		assert.NotEqual(t, -1, layer, "%s has no place in the layers", path)
		assert.False(t, slices.Contains(imports, "testing"), "%s is test support, and ships in the binary", path)
		for _, imported := range imports[1:] {
			if layer == bottom {
				assert.NotRegexp(t, `^entgo\.io/|/gqlgen`, imported, path)
			}
			if imported, ours := strings.CutPrefix(imported, module); ours {
				otherEntry, other := placeOf(imported)
				assert.True(t, other > layer || other == bottom || otherEntry == entry, "%s imports %s", path, imported)
			}
		}
	}
	assert.Greater(t, checked, 50)
}
