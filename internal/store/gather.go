package store

import (
	"context"
	"maps"
	"sync"

	"github.com/tiltyard/tiltyard/ent"
)

// A gathering notes the rows that a query loads, so that what belongs to them is read for many at once.
type gathering struct {
	// loaded has a lock of its own, since rows are loaded while more is read for others.
	loadedMu sync.Mutex
	loaded   []ent.Value

	mu sync.Mutex
	// read holds, for each field, a map from a row's id to its value.
	read map[any]any
}

type gatheringKey struct{}

// Gathering returns a context for one query, in which Gathered reads ahead.
func Gathering(ctx context.Context) context.Context {
	return context.WithValue(ctx, gatheringKey{}, &gathering{read: map[any]any{}})
}

// Gather is the interceptor for each type of row that Gathered is used on.
func Gather(next ent.Querier) ent.Querier {
	return ent.QuerierFunc(func(ctx context.Context, query ent.Query) (ent.Value, error) {
		value, err := next.Query(ctx, query)
		if g, ok := ctx.Value(gatheringKey{}).(*gathering); ok {
			g.loadedMu.Lock()
			defer g.loadedMu.Unlock()
			g.loaded = append(g.loaded, value)
		}
		return value, err
	})
}

// A Field is something that a query reads for each of its rows, other than an edge of ent's.
type Field[Row, Value any] struct {
	// Key tells the field from others, and from itself with other arguments. It must be comparable.
	Key any
	ID  func(Row) string
	// Read returns values by id, for the first row and for as many of the others as it cares to.
	Read func(rows []Row) (map[string]Value, error)
}

// Gathered returns the field's value for the row. Under Gathering, Read is also offered the other rows
// that the query has loaded, and is not asked again for a row that it has answered.
func (f Field[Row, Value]) Gathered(ctx context.Context, row Row) (Value, error) {
	g, ok := ctx.Value(gatheringKey{}).(*gathering)
	if !ok {
		values, err := f.Read([]Row{row})
		return values[f.ID(row)], err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	known, ok := g.read[f.Key].(map[string]Value)
	if !ok {
		known = map[string]Value{}
		g.read[f.Key] = known
	}
	if value, ok := known[f.ID(row)]; ok {
		return value, nil
	}
	values, err := f.Read(f.unread(g, known, row))
	if err == nil {
		maps.Copy(known, values)
	}
	return values[f.ID(row)], err
}

func (f Field[Row, Value]) unread(g *gathering, known map[string]Value, first Row) []Row {
	g.loadedMu.Lock()
	defer g.loadedMu.Unlock()
	rows, taken := []Row{first}, map[string]bool{f.ID(first): true}
	for _, value := range g.loaded {
		loaded, _ := value.([]Row)
		for _, row := range loaded {
			id := f.ID(row)
			if _, read := known[id]; !read && !taken[id] {
				rows, taken[id] = append(rows, row), true
			}
		}
	}
	return rows
}
