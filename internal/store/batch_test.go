package store_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// upperCaser answers for at most limit keys of a read, and notes the keys that it is offered.
type upperCaser struct {
	limit   int
	offered [][]string
}

func (u *upperCaser) read(keys []string) (values []string, err error) {
	u.offered = append(u.offered, keys)
	for _, key := range keys[:min(u.limit, len(keys))] {
		values = append(values, strings.ToUpper(key))
	}
	return values, nil
}

func TestConcurrentLoadsOfAFieldShareOneRead(t *testing.T) {
	var batch store.Batch[string]
	keys := []string{"a", "b", "c", "a"}
	batch.Add(keys...)
	reader := upperCaser{limit: 10}
	values, err := parallel.Map(t.Context(), len(keys), func(_ context.Context, i int) (string, error) {
		return store.Load(&batch, "upper", keys[i], reader.read)
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"A", "B", "C", "A"}, values)
	require.Len(t, reader.offered, 1)
	assert.ElementsMatch(t, []string{"a", "b", "c"}, reader.offered[0])

	_, err = store.Load(&batch, "another field", "a", reader.read)
	require.NoError(t, err)
	assert.Len(t, reader.offered, 2)
}

func TestWhatAReadLeavesOrFailsAtIsReadLater(t *testing.T) {
	var batch store.Batch[string]
	batch.Add("a", "b", "c")
	_, err := store.Load(&batch, "upper", "c", func([]string) ([]string, error) { return []string{"wrong"}, assert.AnError })
	require.ErrorIs(t, err, assert.AnError)

	reader := upperCaser{limit: 2}
	for _, key := range []string{"c", "a", "never added", "b"} {
		value, err := store.Load(&batch, "upper", key, reader.read)
		require.NoError(t, err)
		assert.Equal(t, strings.ToUpper(key), value)
	}
	assert.Equal(t, [][]string{{"c", "a", "b"}, {"never added", "b"}}, reader.offered)
}

func TestTheRowsOfOneQueryShareABatch(t *testing.T) {
	db := storetest.Open(t)
	db.Read.Developer.Intercept(ent.InterceptFunc(store.AddToBatch[*ent.Developer]))
	storetest.Developer(t, db, "ada", viewer.Developer)
	storetest.Developer(t, db, "bob", viewer.Developer)
	offered := func(ctx context.Context) int {
		rows := db.Read.Developer.Query().AllX(ctx)
		n, err := store.Load(store.BatchOf[*ent.Developer](ctx), "offered", rows[0], func(rows []*ent.Developer) ([]int, error) { return []int{len(rows)}, nil })
		require.NoError(t, err)
		return n
	}
	assert.Equal(t, 2, offered(store.WithBatches(t.Context())))
	assert.Equal(t, 2, offered(store.WithBatches(t.Context())), "no query sees another's rows")
	assert.Equal(t, 1, offered(t.Context()))
}
