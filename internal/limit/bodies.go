package limit

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const (
	// smallBody is never refused for want of memory, so that large requests cannot shut out the rest.
	smallBody = 64 << 10
	// callerShares is how many callers it takes to use up the memory.
	callerShares = 4
)

// Bodies reads requests into bounded memory. It is safe for concurrent use. A body counts as it arrives, so
// a client that announces a large one and sends nothing takes nothing.
type Bodies struct {
	// Largest bounds one body. Memory bounds all large ones that are arriving or being answered.
	Largest, Memory int
	held            pool
}

// TooLarge is the refusal of a body that is larger than Largest.
func (b *Bodies) TooLarge() error {
	return exceeded("The request has more than %d bytes (--max-body).", b.Largest)
}

// Read returns a whole body. The caller calls release once it has answered, also after an error.
func (b *Bodies) Read(ctx context.Context, r io.Reader) (body []byte, release func(), err error) {
	c, held := callerOf(ctx), 0
	release = sync.OnceFunc(func() {
		if held > 0 {
			b.held.giveBack(c, held)
		}
	})
	for {
		if len(body) == cap(body) {
			body = slices.Grow(body, max(512, len(body)/2))
		}
		n, err := r.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if len(body) > b.Largest {
			return nil, release, b.TooLarge()
		}
		if more := len(body) - smallBody - held; more > 0 {
			if b.held.take(c, more, max(b.Largest, b.Memory/callerShares), b.Memory) != noBound {
				return nil, release, fault.New(fault.Overloaded, "Too many large requests are under way (--max-body-memory).").
					WithHint("Try again shortly.").Retry(time.Second)
			}
			held += more
		}
		if errors.Is(err, io.EOF) {
			return body, release, nil
		}
		if err != nil {
			return nil, release, err
		}
	}
}
