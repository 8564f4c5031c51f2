package gql

import (
	"context"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// A station has sources that send its value at once, and again after each change.
type station struct {
	broadcasts[string]
	t       *testing.T
	changes chan bool
	value   atomic.Int64
	// started and running count the sources, and made their pages.
	started, running, made atomic.Int64
}

func onAir(t *testing.T, test func(*testing.T, *station)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &station{t: t, changes: make(chan bool, 1)}
		s.fresh = time.Second
		test(t, s)
	})
}

func (s *station) source(ctx context.Context, send func([]byte) error) {
	s.started.Add(1)
	s.running.Add(1)
	defer s.running.Add(-1)
	for more := true; more; {
		s.made.Add(1)
		if send(strconv.AppendInt(nil, s.value.Load(), 10)) != nil {
			return
		}
		select {
		case more = <-s.changes:
		case <-ctx.Done():
			return
		}
	}
}

func (s *station) change(value int64) {
	s.value.Store(value)
	select {
	case s.changes <- true:
	default:
	}
	synctest.Wait()
}

type member struct {
	leave context.CancelFunc
	ended atomic.Bool

	mu    sync.Mutex
	pages []string
}

func (m *member) got() []string {
	synctest.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pages
}

func free() time.Duration { return 0 }

// listen joins a topic. taking, unless nil, is called for each page.
func (s *station) listen(topic string, pay func() time.Duration, taking func() error) *member {
	ctx, leave := context.WithCancel(s.t.Context())
	m := &member{leave: leave}
	go func() {
		defer m.ended.Store(true)
		_ = s.follow(ctx, topic, s.source, pay, func(page []byte) error {
			m.mu.Lock()
			m.pages = append(m.pages, string(page))
			m.mu.Unlock()
			if taking == nil {
				return nil
			}
			return taking()
		})
	}()
	synctest.Wait()
	return m
}

func TestAPageIsMadeOnceForAllMembers(t *testing.T) {
	onAir(t, func(t *testing.T, s *station) {
		first, second := s.listen("a", free, nil), s.listen("a", free, nil)
		s.change(1)
		s.change(1)
		late := s.listen("a", free, nil)
		s.change(2)
		assert.Equal(t, []string{"0", "1", "2"}, first.got())
		assert.Equal(t, []string{"0", "1", "2"}, second.got())
		assert.Equal(t, []string{"1", "2"}, late.got())
		assert.EqualValues(t, 4, s.made.Load())

		s.listen("b", free, nil)
		assert.EqualValues(t, 2, s.started.Load())
	})
}

func TestASourceLastsAsLongAsItsLastMember(t *testing.T) {
	onAir(t, func(t *testing.T, s *station) {
		first, second := s.listen("a", free, nil), s.listen("a", free, nil)
		broken := s.listen("a", free, func() error { return io.ErrClosedPipe })
		first.leave()
		synctest.Wait()
		s.change(1)
		assert.Equal(t, []string{"0", "1"}, second.got())
		assert.True(t, first.ended.Load() && broken.ended.Load())

		second.leave()
		synctest.Wait()
		assert.Zero(t, s.running.Load())
		assert.Empty(t, s.byTopic)
	})
}

func TestANewcomerGetsNoOldPage(t *testing.T) {
	onAir(t, func(t *testing.T, s *station) {
		early := s.listen("a", free, nil)
		time.Sleep(2 * time.Second)
		assert.Equal(t, []string{"0"}, s.listen("a", free, nil).got())
		assert.Equal(t, []string{"0"}, early.got(), "the same page is not sent again")

		s.value.Store(1)
		time.Sleep(2 * time.Second)
		assert.Equal(t, []string{"1"}, s.listen("a", free, nil).got())
		s.change(2)
		assert.Equal(t, []string{"0", "1", "2"}, early.got())
		assert.EqualValues(t, 1, s.running.Load())
	})
}

func TestASlowMemberSkipsPagesAndHoldsUpNobody(t *testing.T) {
	onAir(t, func(t *testing.T, s *station) {
		ready := make(chan error)
		slow, quick := s.listen("a", free, func() error { return <-ready }), s.listen("a", free, nil)
		s.change(1)
		s.change(2)
		assert.Equal(t, []string{"0", "1", "2"}, quick.got())
		close(ready)
		assert.Equal(t, []string{"0", "2"}, slow.got())
	})
}

func TestAPageWaitsForSomeMemberToPay(t *testing.T) {
	onAir(t, func(t *testing.T, s *station) {
		payday := time.Now().Add(time.Minute)
		poor := s.listen("a", func() time.Duration { return max(0, time.Until(payday)) }, nil)
		s.change(1)
		assert.Equal(t, []string{"0"}, poor.got())
		assert.EqualValues(t, 1, s.made.Load())

		rich := s.listen("a", free, nil)
		assert.Equal(t, []string{"0", "1"}, poor.got())
		s.change(2)
		rich.leave()
		synctest.Wait()
		s.change(3) // The rich one has paid ahead.
		s.change(4)
		assert.Equal(t, []string{"0", "1", "2", "3"}, poor.got())
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"0", "1", "2", "3", "4"}, poor.got())
	})
}

func TestAnEndedSourceEndsItsMembersAfterItsLastPage(t *testing.T) {
	onAir(t, func(t *testing.T, s *station) {
		ready := make(chan error)
		slow, quick := s.listen("a", free, func() error { return <-ready }), s.listen("a", free, nil)
		s.change(1)
		s.changes <- false
		assert.Equal(t, []string{"0", "1"}, quick.got())
		assert.True(t, quick.ended.Load())

		next := s.listen("a", free, nil)
		close(ready)
		assert.Equal(t, []string{"0", "1"}, slow.got())
		assert.True(t, slow.ended.Load())
		s.listen("a", free, nil)
		s.change(2)
		assert.Equal(t, []string{"1", "2"}, next.got())
		assert.EqualValues(t, 2, s.started.Load(), "the one who left last took only the old broadcast away")
	})
}
