package manifest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var one, other = Part{10, strings.Repeat("a", 64)}, Part{10, strings.Repeat("b", 64)}

func TestNoNameLeavesTheFolder(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../config.json", "/etc/passwd", "a/b", `..\a`, "a\x00", "a\n", ".hidden", "\xff", strings.Repeat("a", 256)} {
		require.ErrorContains(t, Manifest{{Name: name}}.Check(), "is not the name of a file in the folder", "%q", name)
	}
	require.NoError(t, Manifest{{"modèle (1).gguf", []Part{one, one}}, {Name: "empty"}}.Check())
}

func TestAManifestIsBounded(t *testing.T) {
	for want, m := range map[string]Manifest{
		"has 0 files":        {},
		"has 1025 files":     make(Manifest, MaxFiles+1),
		"lists a twice":      {{Name: "a"}, {Name: "a"}},
		"is no SHA-256":      {{"a", []Part{{1, "../" + one.SHA256[3:]}}}},
		"has -1 bytes":       {{"a", []Part{{-1, one.SHA256}}}},
		"268435457 bytes":    {{"a", []Part{{MaxPartBytes + 1, one.SHA256}}}},
		"of different sizes": {{"a", []Part{one, {11, one.SHA256}}}},
		"has 10001 parts":    {{"a", slices.Repeat([]Part{one}, MaxParts+1)}},
	} {
		require.ErrorContains(t, m.Check(), want)
	}
}

func TestARevisionStandsForNamesAndContent(t *testing.T) {
	a, b := File{"a", []Part{one, other}}, File{"b", []Part{one}}
	revision := Manifest{a, b}.Revision()
	assert.Equal(t, revision, Manifest{b, a}.Revision())
	for _, changed := range []Manifest{{a}, {a, {"c", b.Parts}}, {{"a", []Part{other, one}}, b}} {
		assert.NotEqual(t, revision, changed.Revision())
	}
	assert.Equal(t, []Part{one, other}, Manifest{a, b}.Parts())
	assert.Equal(t, int64(30), Manifest{a, b}.Bytes())
}
