package gql

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/recovery"
)

// A source sends the pages of a subscription, each of which replaces the one before.
type source func(ctx context.Context, send func(page []byte) error)

// broadcasts runs one source for all who have asked for the same.
//
// A source runs in a goroutine of its own, from its first member's arrival until its last one leaves.
// Each member sends from its own goroutine and takes only the newest page, so a slow one holds up
// nobody and never gets pages out of order. mu guards the map and every broadcast, and is never held
// while a page is made or sent.
type broadcasts[Topic comparable] struct {
	// fresh is how old a page may be when a newcomer is given it.
	fresh time.Duration

	mu      sync.Mutex
	byTopic map[Topic]*broadcast
}

// A broadcast's fields are guarded by the lock of all broadcasts.
type broadcast struct {
	members int
	stop    context.CancelFunc
	current *snapshot
}

// A snapshot is a broadcast at one moment, and never changes.
type snapshot struct {
	// page is nil until a source that has just started sends its first.
	page []byte
	made time.Time
	last bool
	// demand lets the source go on to the next page, and wanted is closed by it.
	demand func()
	wanted <-chan struct{}
	// replaced is closed when there is a newer snapshot.
	replaced chan struct{}
}

func (b *broadcast) replace(page []byte, last bool) *snapshot {
	if b.current != nil {
		close(b.current.replaced)
	}
	wanted := make(chan struct{})
	b.current = &snapshot{
		page: page, made: time.Now(), last: last,
		demand: sync.OnceFunc(func() { close(wanted) }), wanted: wanted, replaced: make(chan struct{}),
	}
	return b.current
}

// follow sends a topic's pages until they end, the context does, or send fails. It leaves out a page
// that equals the one before, and those that come while send is busy.
//
// A source goes on only when some member has paid for its next page. pay returns zero if this member
// has, and else how long until they can. So nobody has more pages made than they could ask for, and
// nobody who cannot pay holds up the others.
func (bs *broadcasts[Topic]) follow(ctx context.Context, topic Topic, from source, pay func() time.Duration, send func([]byte) error) error {
	b := bs.join(ctx, topic, from)
	defer bs.leave(topic, b)
	var sent []byte
	for {
		bs.mu.Lock()
		now := b.current
		bs.mu.Unlock()
		if now.page != nil && !bytes.Equal(now.page, sent) {
			if err := send(now.page); err != nil {
				return err
			}
			sent = now.page
		}
		if now.last {
			return nil
		}
		select {
		case <-now.replaced:
		case <-now.askForNext(pay):
		case <-ctx.Done():
			return nil
		}
	}
}

// askForNext says when to try again, if there is need to.
func (s *snapshot) askForNext(pay func() time.Duration) <-chan time.Time {
	if s.page == nil {
		return nil
	}
	select {
	case <-s.wanted:
		return nil
	default:
	}
	if wait := pay(); wait > 0 {
		return time.After(wait)
	}
	s.demand()
	return nil
}

func (bs *broadcasts[Topic]) join(ctx context.Context, topic Topic, from source) *broadcast {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if bs.byTopic == nil {
		bs.byTopic = map[Topic]*broadcast{}
	}
	b := bs.byTopic[topic]
	switch {
	case b == nil || b.current.last:
		b = &broadcast{}
		bs.byTopic[topic] = b
		bs.start(ctx, b, from)
	case b.current.page != nil && time.Since(b.current.made) > bs.fresh:
		// A page may show things whose change sends no new one.
		b.stop()
		bs.start(ctx, b, from)
	}
	b.members++
	return b
}

// start runs a source, which outlives the member who brought it. The caller holds the lock.
func (bs *broadcasts[Topic]) start(ctx context.Context, b *broadcast, from source) {
	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	b.replace(nil, false)
	publish := func(page []byte, last bool) (wanted <-chan struct{}) {
		bs.mu.Lock()
		defer bs.mu.Unlock()
		if ctx.Err() != nil {
			return nil
		}
		return b.replace(page, last).wanted
	}
	go recovery.Run(ctx, "broadcast pages", func() {
		var newest []byte
		defer func() { publish(newest, true) }()
		from(ctx, func(page []byte) error {
			newest = page
			select {
			case <-publish(page, false):
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
}

func (bs *broadcasts[Topic]) leave(topic Topic, b *broadcast) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b.members--
	if b.members > 0 {
		return
	}
	b.stop()
	if bs.byTopic[topic] == b {
		delete(bs.byTopic, topic)
	}
}
