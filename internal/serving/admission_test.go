package serving

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

// asking is a request that has entered or waits.
type asking struct {
	ticket *ticket
	cancel context.CancelFunc
}

func ask(t *testing.T, a *admission, tokens int) *asking {
	ctx, cancel := context.WithCancel(t.Context())
	request := &asking{cancel: cancel}
	go func() { request.ticket, _ = a.enter(ctx, tokens) }()
	synctest.Wait()
	return request
}

func admitted(requests ...*asking) (in []bool) {
	synctest.Wait()
	for _, request := range requests {
		in = append(in, request.ticket != nil)
	}
	return in
}

func TestAdmissionGoesInOrderAndLetsTheOversizedInAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &admission{}
		a.resize(100, 1)
		first, impatient, huge, small := ask(t, a, 60), ask(t, a, 60), ask(t, a, 500), ask(t, a, 10)
		assert.Equal(t, []bool{true, false, false, false}, admitted(first, impatient, huge, small))
		impatient.cancel()
		synctest.Wait()
		a.leave(first.ticket, false)
		assert.Equal(t, []bool{false, true, false}, admitted(impatient, huge, small))
		a.leave(huge.ticket, false)
		assert.Equal(t, []bool{true}, admitted(small))
		assert.Equal(t, []int{10, 100}, []int{a.held, a.budget})
	})
}

func TestAnOverflowHalvesTheBudgetOnceAndSuccessRaisesItToAllCopies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &admission{}
		a.resize(1000, 3)
		for _, request := range []*asking{ask(t, a, 300), ask(t, a, 300), ask(t, a, 300)} {
			a.leave(request.ticket, true)
		}
		assert.Equal(t, 500, a.budget)
		for range 200 {
			a.leave(ask(t, a, 300).ticket, false)
		}
		assert.Equal(t, 3000, a.budget)
		a.resize(1000, 1)
		assert.Equal(t, 1000, a.budget)
	})
}
