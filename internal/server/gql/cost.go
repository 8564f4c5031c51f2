package gql

import (
	"context"
	"errors"
	"reflect"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
)

const bytesPerValue = 256

// A meter counts the values of one answer as they are made. An estimate from the document would have
// to take every list at its longest, and would refuse ordinary pages. The goroutines of all the
// answer's fields share it, and once it is spent every further field fails.
type meter struct{ left atomic.Int64 }

type meterKey struct{}

// meterOf returns nil while a subscription is being opened.
func meterOf(ctx context.Context) *meter {
	m, _ := ctx.Value(meterKey{}).(*meter)
	return m
}

func (m *meter) spent() bool { return m != nil && m.left.Load() < 0 }

func (m *meter) pay(values int) bool { return m == nil || m.left.Add(-int64(values)) >= 0 }

var errSpent = errors.New("the answer has grown too large")

// resolve stands around every field.
func resolve(ctx context.Context, next graphql.Resolver) (any, error) {
	m := meterOf(ctx)
	if !m.pay(1) {
		return nil, errSpent
	}
	result, err := next(ctx)
	if err != nil {
		return nil, internalError{err}
	}
	// A list is paid for before gqlgen starts a goroutine for each of its items.
	if !m.pay(extraCost(result)) {
		return nil, errSpent
	}
	return result, nil
}

func extraCost(result any) int {
	switch value := reflect.Indirect(reflect.ValueOf(result)); value.Kind() {
	case reflect.String:
		return value.Len() / bytesPerValue
	case reflect.Slice:
		cost := value.Len()
		texts, _ := result.([]string)
		for _, text := range texts {
			cost += len(text) / bytesPerValue
		}
		return cost
	}
	return 0
}
