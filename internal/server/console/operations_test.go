package console

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

func loadSchema(t *testing.T) *ast.Schema {
	t.Helper()
	var sources []*ast.Source
	for _, name := range must(filepath.Glob("../../../graph/*.graphqls")) {
		sources = append(sources, &ast.Source{Name: name, Input: string(must(os.ReadFile(name)))})
	}
	schema, err := gqlparser.LoadSchema(sources...)
	require.NoError(t, err)
	return schema
}

// sources returns the embedded files with that extension, by name.
func sources(extension string) map[string]string {
	files := map[string]string{}
	must(0, fs.WalkDir(web, ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == extension {
			files[name] = string(must(web.ReadFile(name)))
		}
		return err
	}))
	return files
}

var (
	tagged    = regexp.MustCompile("(?:const (\\w+) = )?/\\* GraphQL \\*/ `([^`]*)`")
	inclusion = regexp.MustCompile(`\$\{(\w+)\}`)
	fragment  = regexp.MustCompile(`^\s*fragment `)
)

// The browser tests reach only some operations, and need Chromium. This notices any that the schema has left behind.
func TestEveryOperationFitsTheSchema(t *testing.T) {
	t.Parallel()
	schema := loadSchema(t)
	fragments, operations := map[string]string{}, sources(".graphql")
	for name, script := range sources(".js") {
		for _, match := range tagged.FindAllStringSubmatch(script, -1) {
			if fragment.MatchString(match[2]) {
				fragments[match[1]] = match[2]
			} else {
				operations[name+": "+match[2]] = match[2]
			}
		}
	}
	require.Greater(t, len(operations), 30)

	for name, operation := range operations {
		for inclusion.MatchString(operation) {
			operation = inclusion.ReplaceAllStringFunc(operation, func(use string) string { return fragments[use[2:len(use)-1]] })
		}
		_, faults := gqlparser.LoadQueryWithRules(schema, operation, nil)
		assert.Empty(t, faults, name)
	}
}
