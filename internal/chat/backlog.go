package chat

import (
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// backlog sheds load where no engine's queue does: before an endpoint, and while an engine wakes.
type backlog struct {
	mu        sync.Mutex
	bySpeaker map[string]*line
}

type line struct {
	replies int
	// moved is when a reply last ended, and pause the time between the last two.
	moved time.Time
	pause time.Duration
}

// enter takes a place among a speaker's replies. A refusal expects one to free up at the recent pace.
func (b *backlog) enter(speaker string, most int) (leave func(), err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bySpeaker == nil {
		b.bySpeaker = map[string]*line{}
	}
	l := b.bySpeaker[speaker]
	if l == nil {
		l = &line{moved: time.Now()}
		b.bySpeaker[speaker] = l
	}
	if most > 0 && l.replies >= most {
		return nil, fault.New(fault.Overloaded, "The model has %d replies under way (--max-replies).", most).
			WithHint("Try again shortly.").Retry(min(max(l.pause, time.Since(l.moved)), time.Minute))
	}
	l.replies++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		l.moved, l.pause = time.Now(), time.Since(l.moved)
		if l.replies--; l.replies == 0 {
			delete(b.bySpeaker, speaker)
		}
	}, nil
}
