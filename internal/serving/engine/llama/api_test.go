package llama

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ourHeaders  = "#include \"api_graph.h\"\n"
	realHeaders = "#include \"llama.h\"\n#include \"gguf.h\"\n#include \"ggml-backend-impl.h\"\n#include \"ggml-cpu-impl.h\"\n"
)

func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func moduleDir(t *testing.T) string {
	return output(t, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/ollama/ollama")
}

// runC compiles a program that may include our headers or the real ones, and returns what it prints.
func runC(t *testing.T, source string) string {
	t.Helper()
	dir, module := t.TempDir(), moduleDir(t)
	file, program := filepath.Join(dir, "main.c"), filepath.Join(dir, "main")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
	compiler := strings.Fields(output(t, "go", "env", "CC"))
	ggml := module + "/ml/backend/ggml/ggml"
	output(t, compiler[0], append(compiler[1:], "-O1", "-o", program, file, "-I.", "-I"+module+"/llama/llama.cpp/include",
		"-I"+ggml+"/include", "-I"+ggml+"/src", "-I"+ggml+"/src/ggml-cpu")...)
	return output(t, program)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestTypesMatchTheRealHeaders(t *testing.T) {
	t.Parallel()
	ours := read(t, "api_types.h") + read(t, "api_graph.h")
	var facts []string
	for _, constant := range regexp.MustCompile(`(\w+) = \d+`).FindAllStringSubmatch(ours, -1) {
		facts = append(facts, constant[1])
	}
	fieldName := regexp.MustCompile(`(\w+)(?:\[\d+\]|\)\(.*\))?;`)
	for _, definition := range regexp.MustCompile(`(struct \w+) \{([^}]*)\}`).FindAllStringSubmatch(ours, -1) {
		name := definition[1]
		facts = append(facts, fmt.Sprintf("sizeof(%s)", name))
		for _, field := range fieldName.FindAllStringSubmatch(definition[2], -1) {
			facts = append(facts, fmt.Sprintf("offsetof(%s, %s)", name, field[1]), fmt.Sprintf("sizeof(((%s *)0)->%s)", name, field[1]))
		}
	}
	var program strings.Builder
	program.WriteString("#include <stdio.h>\nint main(void) {\n")
	for _, fact := range facts {
		fmt.Fprintf(&program, "printf(\"%s = %%d\\n\", (int)%[1]s);\n", fact)
	}
	program.WriteString("}\n")

	want := runC(t, realHeaders+program.String())

	assert.Contains(t, want, "offsetof(struct llama_context_params, kv_unified)")
	assert.Equal(t, want, runC(t, ourHeaders+program.String()))
}

func TestFunctionsMatchTheRealHeaders(t *testing.T) {
	t.Parallel()
	// A second declaration that differs from the first does not compile.
	assert.Empty(t, runC(t, realHeaders+"#include \"api_functions.h\"\nint main(void) {}\n"))
}

func TestVirtualFunctionsMatchTheRealHeader(t *testing.T) {
	t.Parallel()
	order := func(path string) (names []string) {
		for _, match := range regexp.MustCompile(`virtual [^(]*?(~?\w+)\(`).FindAllStringSubmatch(read(t, path), -1) {
			names = append(names, match[1])
		}
		return names
	}
	want := order(moduleDir(t) + "/ml/backend/ggml/ggml/src/ggml-cpu/traits.h")
	require.NotEmpty(t, want)
	assert.Equal(t, want, order("dispatcher.cpp"))
}

func TestSequenceIDsMatchesTheRealLimit(t *testing.T) {
	t.Parallel()
	assert.Contains(t, read(t, moduleDir(t)+"/llama/llama.cpp/src/llama-cparams.h"), fmt.Sprintf("#define LLAMA_MAX_SEQ %d\n", SequenceIDs))
}
