package graph_test

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/formatter"

	"github.com/tiltyard/tiltyard/graph"
)

var schema = graph.NewExecutableSchema(graph.Config{}).Schema()

func TestEverythingHasADescription(t *testing.T) {
	described := func(description string, path ...string) {
		assert.NotEmpty(t, strings.TrimSpace(description), "%s has no description", strings.Join(path, "."))
	}
	require.Contains(t, schema.Types, "Submission")
	for name, definition := range schema.Types {
		if definition.BuiltIn {
			continue
		}
		described(definition.Description, name)
		for _, value := range definition.EnumValues {
			described(value.Description, name, value.Name)
		}
		for _, field := range definition.Fields {
			if strings.HasPrefix(field.Name, "__") {
				continue
			}
			described(field.Description, name, field.Name)
			for _, argument := range field.Arguments {
				described(argument.Description, name, field.Name, argument.Name)
			}
		}
	}
}

// limit.Shape bounds filters before a document is validated, when it knows an argument only by its name.
func TestEveryFilterIsAnArgumentNamedWhere(t *testing.T) {
	filters := 0
	for name, definition := range schema.Types {
		for _, field := range definition.Fields {
			for _, argument := range field.Arguments {
				if input := argument.Type.Name(); strings.HasSuffix(input, "WhereInput") || strings.HasSuffix(input, "Filter") {
					filters++
					assert.Equal(t, "where", argument.Name, "--max-filter does not bound the %s of %s.%s", input, name, field.Name)
				}
			}
		}
	}
	assert.Positive(t, filters)
}

func TestErrorCodeListsTheCodesOfFaults(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "../internal/fault/code.go", nil, 0)
	require.NoError(t, err)
	var codes, values []string
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok {
			code, err := strconv.Unquote(literal.Value)
			require.NoError(t, err)
			codes = append(codes, code)
		}
	}
	for _, value := range schema.Types["ErrorCode"].EnumValues {
		values = append(values, value.Name)
	}
	assert.ElementsMatch(t, codes, values)
}

func TestTheSchemaFileIsCurrent(t *testing.T) {
	var served bytes.Buffer
	formatter.NewFormatter(&served, formatter.WithIndent("  ")).FormatSchema(schema)
	committed, err := os.ReadFile("schema.graphql")
	require.NoError(t, err)
	assert.True(t, bytes.HasSuffix(committed, served.Bytes()), "run make generate-graphql, or only go run graph/print.go")
}
