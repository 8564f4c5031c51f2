//go:build ignore

// This program generates the ent client. The GraphQL schema is written in graph/, not generated:
// entgql supplies pagination, ordering, filters and eager loading, and only what the SDL names is exposed.
package main

import (
	"log"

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
}
