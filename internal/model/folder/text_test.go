package folder

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestJSONTakesFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "{\"name\": \"é \\\" NaN\",\r\n\"loss\": null}"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, text := range []string{clean, "\uFEFF" + clean, utf16, `{"name": "é \" NaN", "loss": NaN}`, `{"loss": -Infinity, "name": "é \" NaN"}`} {
		var got map[string]any
		require.NoError(t, JSON("a.json", []byte(text), &got))
		require.Equal(t, map[string]any{"name": `é " NaN`, "loss": nil}, got)
	}
}

func TestJSONNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"size\": 1,\n}": "a.json is not valid JSON at line 3",
		"":                   "a.json is not valid JSON at line 1",
		`{"size": "big"}`:    `a.json has an unexpected string under "size"`,
		`[]`:                 "a.json has an unexpected array at line 1",
		"{\"caf\xe9\": 1}":   "a.json is not UTF-8",

		strings.Repeat("{},", maxObjects+1): "a.json holds more than",
	} {
		var v struct {
			Size int `json:"size"`
		}
		require.ErrorContains(t, JSON("a.json", []byte(text), &v), want)
	}
}

func TestLines(t *testing.T) {
	for _, text := range []string{"a\n\nb", "\uFEFFa\r\n\r\nb\r\n", "a\r\rb\r\r", "a\n\nb\n \t\n"} {
		lines, err := Lines("a.txt", []byte(text))
		require.NoError(t, err)
		require.Equal(t, []string{"a", "", "b"}, lines)
	}
	_, err := Lines("a.txt", []byte(strings.Repeat("a\n", maxValues+1)))
	require.ErrorContains(t, err, "a.txt has more than 4000000 lines")
}
