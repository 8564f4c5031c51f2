package graph

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"time"

	"entgo.io/contrib/entgql"
	"github.com/99designs/gqlgen/graphql"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const maxCursorBytes = 2048

// place is what a cursor holds: a row's id, and at most one value that the list is ordered by.
// entgql's own cursor is MessagePack of any shape and depth, which it would hand to the database.
type place struct {
	ID    string     `json:"i"`
	Text  *string    `json:"s,omitempty"`
	Int   *int64     `json:"n,omitempty"`
	Float *float64   `json:"f,omitempty"`
	Time  *time.Time `json:"t,omitempty"`
}

// MarshalCursor writes a cursor that is safe in a URL.
func MarshalCursor(c entgql.Cursor[string]) graphql.Marshaler {
	p := place{ID: c.ID}
	switch value := reflect.Indirect(reflect.ValueOf(c.Value)); {
	case !value.IsValid():
	case value.Kind() == reflect.String:
		p.Text = new(value.String())
	case value.CanInt():
		p.Int = new(value.Int())
	case value.CanFloat():
		p.Float = new(value.Float())
	default:
		p.Time = new(value.Interface().(time.Time).UTC())
	}
	encoded, _ := json.Marshal(p) // No column that orders a list holds a NaN.
	return graphql.MarshalString(base64.RawURLEncoding.EncodeToString(encoded))
}

// ErrCursor refuses a cursor that the list did not give out.
var ErrCursor = fault.New(fault.InvalidInput, "The cursor marks no place in this list.").
	WithHint("Pass one from an earlier page with the same order, or none for the first page.")

// UnmarshalCursor reads what MarshalCursor wrote.
func UnmarshalCursor(v any) (c entgql.Cursor[string], err error) {
	text, _ := v.(string)
	if len(text) > maxCursorBytes {
		return c, ErrCursor
	}
	var p place
	if encoded, err := base64.RawURLEncoding.DecodeString(text); err != nil || json.Unmarshal(encoded, &p) != nil {
		return c, ErrCursor
	}
	switch c.ID = p.ID; {
	case p.Text != nil:
		c.Value = *p.Text
	case p.Int != nil:
		c.Value = *p.Int
	case p.Float != nil:
		c.Value = *p.Float
	case p.Time != nil && (p.Time.UTC().Year() < 1 || p.Time.UTC().Year() > 9999):
		return c, ErrCursor
	case p.Time != nil:
		c.Value = p.Time.UTC()
	case p.ID == "":
		return c, ErrCursor
	}
	return c, nil
}
