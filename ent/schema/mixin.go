// Package schema defines the tables.
//
// Privacy policies guard rows. A field that only its owner may read is annotated hidden, which keeps
// it out of entgql's filters, and has the @owner directive in the SDL.
package schema

import (
	"time"

	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/mixin"

	"github.com/tiltyard/tiltyard/ent/id"
)

// row gives a table its id and its time of creation.
type row struct {
	mixin.Schema
	prefix string
}

// Fields of every row.
func (r row) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").DefaultFunc(func() string { return id.New(r.prefix) }).Immutable(),
		field.Time("created_at").Default(now).Immutable().Annotations(entgql.OrderField("CREATED_AT")),
	}
}

// now has the precision that every database keeps, so that a cursor matches the stored time.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// hidden keeps a field, an edge or a table out of entgql altogether.
func hidden() entgql.Annotation { return entgql.Skip() }

// unfiltered lets a field or an edge be read but not filtered by. Every edge must be unfiltered or
// hidden, since an edge filter bypasses the privacy policy at its far end.
func unfiltered() entgql.Annotation { return entgql.Skip(entgql.SkipWhereInput) }
