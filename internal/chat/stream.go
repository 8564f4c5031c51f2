package chat

import (
	"context"
	"strings"
	"sync"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// Event is a step of a streamed reply: a piece of its text, or at last the Reply or the error.
type Event struct {
	Text  string
	Reply *Reply
	Err   error
}

// Stream is Chat in pieces. The engine never waits for the receiver: what a slow one has not taken
// yet is joined into one piece.
func (s *Service) Stream(ctx context.Context, name string, c prompt.Conversation, options Options) <-chan *Event {
	var (
		mu      sync.Mutex
		pending strings.Builder
	)
	more, last, out := make(chan struct{}, 1), make(chan *Event, 1), make(chan *Event)
	go func() {
		options.OnText = func(piece string) {
			mu.Lock()
			defer mu.Unlock()
			pending.WriteString(piece)
			select {
			case more <- struct{}{}:
			default:
			}
		}
		var reply *Reply
		err := recovery.Call(func() (err error) {
			reply, err = s.Chat(ctx, name, c, options)
			return err
		})
		last <- &Event{Reply: reply, Err: err}
	}()

	send := func(e *Event) {
		select {
		case out <- e:
		case <-ctx.Done():
		}
	}
	go recovery.Run(ctx, "stream a reply", func() {
		defer close(out)
		var end *Event
		for end == nil {
			select {
			case <-more:
			case end = <-last:
			}
			mu.Lock()
			text := pending.String()
			pending.Reset()
			mu.Unlock()
			if text != "" {
				send(&Event{Text: text})
			}
		}
		send(end)
	})
	return out
}
