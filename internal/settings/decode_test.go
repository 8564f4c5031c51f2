package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/tiltyard/tiltyard/internal/settings"
)

type sampling struct {
	TopP   *float64 `json:"topP"`
	BestOf *int     `json:"bestOf"`
	Tokens *int     `json:"maxOutputTokens"`
	Stops  []string `json:"stoppingWords"`
}

type file struct {
	Name     string    `json:"modelName"`
	Private  *bool     `json:"private"`
	Sampling *sampling `json:"generationParams"`
}

func read(t *testing.T, content string) (f file, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	err = settings.ReadInto(path, &f)
	return f, err
}

const clean = "modelName: 1.10\nprivate: true\ngenerationParams:\n  topP: 0.5\n  bestOf: 1000\n  stoppingWords: [\"\\n\", é]\n"

func TestEveryWayToSaveAFileReadsTheSame(t *testing.T) {
	t.Parallel()
	want := file{"1.10", new(true), &sampling{new(0.5), new(1000), nil, []string{"\n", "é"}}}
	encoded := func(text string, err error) string {
		require.NoError(t, err)
		return text
	}
	for name, content := range map[string]string{
		"clean":           clean,
		"tabs":            strings.ReplaceAll(clean, "  ", "\t"),
		"no-break spaces": strings.NewReplacer("  ", "\u00a0\u00a0", ": ", ":\u00a0").Replace(clean),
		"fenced":          "```yaml\n" + clean + "```\n",
		"old Mac":         strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16, no mark": encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)),
		"UTF-32":          encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder().String(clean)),
		"flow style":      `{modelName: 1.10, private: true, generationParams: {topP: .5, bestOf: 1000, stoppingWords: ["` + "\n\n" + `", é]}}`,
		"document marks":  "---\n" + clean + "---\n",
		"other spellings": strings.NewReplacer("modelName", "MODEL_NAME", "topP", "top-p", "true", "Yes", "1000", "1_000", "0.5", `".5"`).Replace(clean),
		"JSON":            `{"$schema": "", "modelName": 1.10, "private": true, "generationParams": {"topP": 5e-1, "bestOf": 1000.0, "stoppingWords": ["\n", "\u00e9"]}}`,
	} {
		got, err := read(t, content)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestAFileThatCouldBeMisreadIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"":                              "is empty",
		"\n\nmodelName: caf\xe9":        "Line 3 is not UTF-8",
		"topP: 1":                       `:1: unknown key "topP": it belongs under generationParams`,
		"modelName: a\nmodel_name: b":   ":2: model_name is already set on line 1",
		"modelName: a\n---\nprivate: 1": ":2: a second document",
		"modelName: “a”":                "curly quotes",
		"modelName: ####":               "# begins a comment",
		"modelName: {bot_name}: {text}": "put the value in double quotes",
		"modelName: {bot_name}":         "needs double quotes",
		"modelName: 'a\\n'":             `has \n outside double quotes`,
		"{'modelName': 'a\\n'}":         "use straight double quotes",
		"{\"private\": true\n\"a\": 1}": ":2: this is not valid JSON",
		"- modelName: a":                "not a list",
		"```\n\nprivate: perhaps\n```":  `:3: private: "perhaps" is neither`,
		"```yaml\nprivate: true":        "remove the lines of the Markdown fence",
		"{private:\u00a0true}":          ":1: this is not valid JSON",
		"\n\nprivate: perhaps":          `:3: private: "perhaps" is neither`,

		"generationParams:\n  bestOf: 1.000":                ":2: bestOf: \"1.000\" is not a whole number",
		"generationParams:\n  topP: 0,5":                    "write a point for decimals",
		"generationParams:\n\ttopP: 1\n  bestOf: 1":         ":2: this is not valid YAML (found character that cannot start any token): indent with spaces",
		"generationParams:\n  topP: 1\n  bestOf: 1\n - a":   ":4: this is not valid YAML",
		"generationParams:\n  stop: a\n  stopping_words: b": ":3: stopping_words is already set",
		"generationParams:\n  stoppingWords:\n  - You:\n":   ":3: stoppingWords takes one value",
		strings.Repeat(" ", settings.MaxBytes+1):            "larger than 4 MiB",
	} {
		_, err := read(t, content)
		require.ErrorContains(t, err, want, "%.60s", content)
	}
}

func TestATemplateKeepsItsSpaces(t *testing.T) {
	t.Parallel()
	got, err := read(t, "modelName: |\n  Note:\u00a0{message}\n  \u00a0-\u00a0a\n  \tb\n")
	require.NoError(t, err)
	assert.Equal(t, "Note:\u00a0{message}\n\u00a0-\u00a0a\n\tb\n", got.Name)
}

func TestOtherProgramsNamesForASetting(t *testing.T) {
	t.Parallel()
	for _, keys := range [][2]string{{"max_new_tokens", "stop_strings"}, {"max_tokens", "stop"}, {"num_predict", "stopSequences"}} {
		got, err := read(t, "generation_params:\n  "+keys[0]+": 80\n  "+keys[1]+": User")
		require.NoError(t, err)
		assert.Equal(t, &sampling{Tokens: new(80), Stops: []string{"User"}}, got.Sampling)
	}
}
