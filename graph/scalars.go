package graph

import (
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// MarshalTime writes an instant in UTC, whatever the zone of the server or the database.
func MarshalTime(t time.Time) graphql.Marshaler { return graphql.MarshalTime(t.UTC()) }

// UnmarshalTime reads an instant in any zone.
func UnmarshalTime(v any) (time.Time, error) {
	text, _ := v.(string)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fault.New(fault.InvalidInput, "%.40q is not a time.", text).WithHint("Write it like 2026-01-31T17:05:00Z.")
	}
	return t.UTC(), nil
}
