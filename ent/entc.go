//go:build ignore

// This program generates the ent client. The GraphQL schema is written in graph/, not generated:
// entgql supplies pagination, ordering, filters and eager loading, and only what the SDL names is exposed.
package main

import (
	"errors"
	"log"
	"os"
	"regexp"

	"entgo.io/contrib/entgql"
	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"
)

func main() {
	gql, err := entgql.NewExtension(entgql.WithTemplates(
		entgql.CollectionTemplate, entgql.EdgeTemplate, entgql.EnumTemplate,
		entgql.NodeTemplate, entgql.PaginationTemplate, entgql.WhereTemplate,
	))
	if err != nil {
		log.Fatal(err)
	}
	config := &gen.Config{Features: []gen.Feature{
		gen.FeaturePrivacy, gen.FeatureUpsert, gen.FeatureModifier, gen.FeatureExecQuery,
	}}
	if err := entc.Generate("./ent/schema", config, entc.Extensions(gql)); err != nil {
		log.Fatal(err)
	}
	if err := loadWholeRows("ent/gql_collection.go"); err != nil {
		log.Fatal(err)
	}
}

// loadWholeRows turns off entgql's choice of columns, for which it has no option. With it, a
// resolver may find a column empty that the query did not name, and so may the first of two aliases
// of one edge.
func loadWholeRows(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	declaration := regexp.MustCompile(`(unknownSeen +)bool`)
	if !declaration.Match(source) {
		return errors.New("entgql's collection template has changed: see whether it still chooses columns")
	}
	return os.WriteFile(path, declaration.ReplaceAll(source, []byte("${1}= true")), 0o644)
}
