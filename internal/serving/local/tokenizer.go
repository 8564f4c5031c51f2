package local

import (
	"context"
	"errors"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

const tokenizerStart = time.Minute

// Tokenizer starts the built-in engine on a GGUF file that need hold only a vocabulary. It runs until
// release is called or ctx ends. Beyond Config.MaxTokenizers, callers wait their turn. Such an engine
// is small and short-lived, and is not in the ledger.
func (r *Runtime) Tokenizer(ctx context.Context, vocabularyFile string) (tokenizer model.Tokenizer, release func(), err error) {
	r.mu.Lock()
	if r.ctx.Err() != nil {
		r.mu.Unlock()
		return nil, nil, closed()
	}
	r.running.Add(1)
	r.mu.Unlock()

	life, end := context.WithCancel(ctx)
	detach := context.AfterFunc(r.ctx, end)
	p, err := r.startTokenizer(life, vocabularyFile)
	gone := make(chan struct{})
	context.AfterFunc(life, func() {
		if p != nil {
			p.Stop()
			<-r.tokenizers
		}
		detach()
		close(gone)
		r.running.Done()
	})
	release = func() {
		end()
		<-gone
	}
	if err != nil {
		release()
		return nil, nil, r.tokenizerFault(err)
	}
	return p, release, nil
}

// startTokenizer takes a place among the tokenizers, and keeps it only if it succeeds.
func (r *Runtime) startTokenizer(ctx context.Context, file string) (*process, error) {
	select {
	case r.tokenizers <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p, err := startProcess(ctx, r.builtInCommand(file, []string{"--vocab-only", "--threads", "1"}), tokenizerStart)
	if err != nil {
		<-r.tokenizers
	}
	return p, err
}

func (r *Runtime) tokenizerFault(err error) error {
	switch {
	case r.ctx.Err() != nil:
		return closed()
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Overloaded, "No tokenizer was ready in time; %d can run at once.", r.cfg.MaxTokenizers).
			WithHint("Try again shortly.").WithCause(err).Retry(0)
	}
	return err
}
