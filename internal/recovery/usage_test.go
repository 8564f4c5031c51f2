package recovery

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outsideTheServer matches tests and their support, the command line's packages, and child processes.
var outsideTheServer = regexp.MustCompile(`(_test\.go|test/|/(client|demo|doctor|terminal|serving/engine|prompt/chattemplate)/)`)

func TestEveryGoroutineOfTheServerRecoversOrSaysWhyNot(t *testing.T) {
	found := 0
	for _, root := range []string{"gpu", "internal", "jobs", "resolvers"} {
		require.NoError(t, filepath.WalkDir(filepath.Join("..", "..", root), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || outsideTheServer.MatchString(filepath.ToSlash(path)) {
				return err
			}
			for _, text := range goroutinesIn(t, path) {
				found++
				firstLine, _, _ := strings.Cut(text, "\n")
				assert.True(t, strings.Contains(text, "recovery.") || regexp.MustCompile(`//.*panic`).MatchString(firstLine),
					"%s: %s\nuse package recovery in it, or say in a comment on that line why a panic is no danger", path, firstLine)
			}
			return nil
		}))
	}
	assert.Greater(t, found, 20)
}

// goroutinesIn returns the source of each go statement and each call of a group's Go, to the end of its line.
func goroutinesIn(t *testing.T, path string) (texts []string) {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		_, starts := node.(*ast.GoStmt)
		if call, ok := node.(*ast.CallExpr); ok {
			method, ok := call.Fun.(*ast.SelectorExpr)
			starts = ok && method.Sel.Name == "Go"
		}
		if starts {
			start, end := node.Pos()-file.FileStart, node.End()-file.FileStart
			rest, _, _ := strings.Cut(string(source[end:]), "\n")
			texts = append(texts, string(source[start:end])+rest)
		}
	}
	return texts
}
