//go:build node

package main

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGraphiQLComesWithTheLicensesOfWhatIsBuiltIntoIt(t *testing.T) {
	const bundle = "../../internal/server/console/bundle"
	out := t.TempDir()
	require.NoError(t, writeBundle(out, bundle))
	for _, name := range []string{"graphiql", "react", "react-dom", "graphql", "codemirror", "markdown-it"} {
		assert.Contains(t, textOf(t, out, "graphiql/"+name+"@*/LICENSE*"), "Permission is hereby granted", name)
	}

	fontPackages := map[string]string{"Roboto": "roboto", "Fira Code": "fira-code"}
	faces := regexp.MustCompile(`@font-face\s*\{\s*font-family:\s*"?([^";]+)`).FindAllStringSubmatch(textOf(t, bundle, "graphiql.min.css"), -1)
	require.NotEmpty(t, faces)
	for _, face := range faces {
		require.Contains(t, fontPackages, face[1], "add this font's license to fonts")
		assert.Regexp(t, "Apache License|Open Font License", textOf(t, out, "graphiql/@fontsource/"+fontPackages[face[1]]+"@*/LICENSE*"))
	}
}
