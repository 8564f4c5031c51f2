package store

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/tiltyard/tiltyard/ent"
)

// Batch is the batch loader. It knows the keys of one result, such as the battles of a page, so that
// when a field is asked for one of them, Load reads it for all in one statement. DataLoader libraries
// instead collect keys for a few milliseconds, which delays every answer, and on a busy machine splits
// a page into any number of statements.
//
// A Batch is safe for concurrent use. Loads take turns, so a value is read at most once unless its
// read fails. Keys may be added at any time, also by a read. The zero value is an empty batch.
type Batch[Key comparable] struct {
	keysMu sync.Mutex
	keys   []Key

	loadMu sync.Mutex
	// fields holds a map[Key]Value for each field.
	fields map[any]any
}

// Add makes keys known to later loads.
func (b *Batch[Key]) Add(keys ...Key) {
	b.keysMu.Lock()
	defer b.keysMu.Unlock()
	b.keys = append(b.keys, keys...)
}

// Load returns a field's value for the key. field is any comparable value that tells it from other
// fields, and from itself with other arguments.
//
// read gets the key, followed by the batch's others whose value is unknown. It returns their values in
// that order, and may stop after any of them. It must not load from the same batch.
func Load[Key comparable, Value any](b *Batch[Key], field any, key Key, read func([]Key) ([]Value, error)) (Value, error) {
	b.loadMu.Lock()
	defer b.loadMu.Unlock()
	if b.fields == nil {
		b.fields = map[any]any{}
	}
	if b.fields[field] == nil {
		b.fields[field] = map[Key]Value{}
	}
	known := b.fields[field].(map[Key]Value)
	if value, ok := known[key]; ok {
		return value, nil
	}

	b.keysMu.Lock()
	candidates := slices.Concat([]Key{key}, b.keys)
	b.keysMu.Unlock()
	var keys []Key
	listed := map[Key]bool{}
	for _, k := range candidates {
		if _, ok := known[k]; !ok && !listed[k] {
			keys = append(keys, k)
			listed[k] = true
		}
	}
	values, err := read(keys)
	if err != nil {
		return known[key], err
	}
	for i, value := range values {
		known[keys[i]] = value
	}
	return known[key], nil
}

// InOrder lists the row of each id, for a read to return. An id without a row gets the zero value.
func InOrder[Row any](ids []string, rows []Row, idOf func(Row) string) []Row {
	byID := make(map[string]Row, len(rows))
	for _, row := range rows {
		byID[idOf(row)] = row
	}
	ordered := make([]Row, len(ids))
	for i, id := range ids {
		ordered[i] = byID[id]
	}
	return ordered
}

type batchesKey struct{}

// WithBatches returns a context for one query, in which the rows of each type share a batch.
func WithBatches(ctx context.Context) context.Context {
	return context.WithValue(ctx, batchesKey{}, &sync.Map{})
}

// BatchOf returns the context's batch for a type of row, or outside WithBatches a new one.
func BatchOf[Row comparable](ctx context.Context) *Batch[Row] {
	byType, ok := ctx.Value(batchesKey{}).(*sync.Map)
	if !ok {
		return &Batch[Row]{}
	}
	b, _ := byType.LoadOrStore(reflect.TypeFor[Row](), &Batch[Row]{})
	return b.(*Batch[Row])
}

// batching has a new client add to their batches the rows whose fields are loaded through BatchOf. ent's lists of
// interceptors have no lock, so they are filled before any goroutine can query.
func batching(client *ent.Client) *ent.Client {
	client.ABTest.Intercept(ent.InterceptFunc(AddToBatch[*ent.ABTest]))
	client.Artifact.Intercept(ent.InterceptFunc(AddToBatch[*ent.Artifact]))
	client.Comparison.Intercept(ent.InterceptFunc(AddToBatch[*ent.Comparison]))
	client.PipelineRun.Intercept(ent.InterceptFunc(AddToBatch[*ent.PipelineRun]))
	client.Submission.Intercept(ent.InterceptFunc(AddToBatch[*ent.Submission]))
	client.SubmissionAlias.Intercept(ent.InterceptFunc(AddToBatch[*ent.SubmissionAlias]))
	return client
}

// AddToBatch is an ent interceptor that adds the rows of each query to BatchOf.
func AddToBatch[Row comparable](next ent.Querier) ent.Querier {
	return ent.QuerierFunc(func(ctx context.Context, query ent.Query) (ent.Value, error) {
		value, err := next.Query(ctx, query)
		if rows, ok := value.([]Row); ok {
			BatchOf[Row](ctx).Add(rows...)
		}
		return value, err
	})
}
