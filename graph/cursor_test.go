package graph_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
)

func written(c ent.Cursor) string {
	var text strings.Builder
	graph.MarshalCursor(c).MarshalGQL(&text)
	return strings.Trim(text.String(), `"`)
}

func TestACursorKeepsItsValue(t *testing.T) {
	at := time.Date(2026, 1, 31, 17, 5, 0, 123456789, time.FixedZone("", -5*3600))
	for _, c := range [][2]any{{nil, nil}, {"", ""}, {"a/b?", "a/b?"}, {0, int64(0)}, {new(int64(1<<62 + 1)), int64(1<<62 + 1)}, {0.1, 0.1}, {at, at.UTC()}} {
		read, err := graph.UnmarshalCursor(written(ent.Cursor{ID: "sub_1", Value: c[0]}))
		require.NoError(t, err)
		assert.Equal(t, ent.Cursor{ID: "sub_1", Value: c[1]}, read)
	}
	for _, bad := range []any{"", "page 2", 2, "e30", strings.Repeat("W1tb", 1000)} {
		_, err := graph.UnmarshalCursor(bad)
		assert.ErrorIs(t, err, graph.ErrCursor)
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{`{"i":"a"}`, `{"i":"a","s":"b"}`, `{"i":"a","n":-1}`, `{"i":"a","f":1e3}`, `{"i":"a","t":"2026-01-31T17:05:00.5+01:00"}`, `{"i":"a","t":"9999-12-31T23:00:00-02:00"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		c, err := graph.UnmarshalCursor(base64.RawURLEncoding.EncodeToString([]byte(content)))
		if err != nil {
			require.ErrorIs(t, err, graph.ErrCursor)
			return
		}
		// Writing may escape a text beyond the length that is read.
		if text := written(c); len(text) < 2000 {
			again, err := graph.UnmarshalCursor(text)
			require.NoError(t, err)
			require.Equal(t, c, again)
		}
	})
}
