package measure

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// loadMessages makes a conversation of a few hundred tokens, like a chat that is under way.
const loadMessages = 15

var errRoundOver = errors.New("the round is over")

// load keeps a subject busy with conversations that share no beginning. Its clients run at once: they
// only read benign, and serial gives each conversation its own seed.
type load struct {
	subject Subject
	benign  []probe.Probe
	serial  atomic.Uint32
}

func newLoad(s Subject) *load {
	// A hosted model might refuse the tempting probes, and a refusal is fast.
	l := &load{subject: s, benign: slices.DeleteFunc(probe.Builtin(), func(p probe.Probe) bool {
		return p.Category != "everyday" && p.Category != "adventure"
	})}
	// A random start also defeats a cache that the last profile filled.
	l.serial.Store(rand.Uint32())
	return l
}

func (l *load) conversation() prompt.Conversation {
	serial := l.serial.Add(1)
	draw := rand.New(rand.NewPCG(uint64(serial), 0))
	pick := func() prompt.Conversation { return l.benign[draw.IntN(len(l.benign))].Conversation }
	c := pick()
	// The memory comes first in a prompt, and is cut from its end.
	c.Memory = fmt.Sprintf("(%08x) %s", draw.Uint32(), c.Memory)
	texts := make([]string, loadMessages)
	for i := range texts {
		texts[i] = lastMessage(pick())
	}
	c.Messages = turns(texts...)
	return c
}

// round returns the latencies of a few requests by each of several clients, which ask without pause.
//
// Only requests under the full load are timed. A client's first request is not, and it asks on until
// every client is done: timing one burst would show a queue at about half its true latency.
func (l *load) round(ctx context.Context, clients int) ([]float64, error) {
	timed := max(2, 4/clients)
	seconds := make([]float64, clients*timed)
	var finished atomic.Int64
	_, err := parallel.Map(ctx, clients, func(ctx context.Context, client int) (struct{}, error) {
		for i := -1; ctx.Err() == nil; i++ {
			conversation := l.conversation()
			start := time.Now()
			if _, err := l.subject.Reply(ctx, conversation); err != nil {
				return struct{}{}, err
			}
			if i >= 0 && i < timed {
				seconds[client*timed+i] = time.Since(start).Seconds()
			}
			if i == timed-1 {
				finished.Add(1)
			}
			if finished.Load() == int64(clients) {
				return struct{}{}, errRoundOver
			}
		}
		return struct{}{}, ctx.Err()
	})
	if errors.Is(err, errRoundOver) {
		return seconds, nil
	}
	return nil, err
}

func lastMessage(c prompt.Conversation) string {
	if len(c.Messages) == 0 {
		return ""
	}
	return c.Messages[len(c.Messages)-1].Text
}
