package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// pipeline carries chunks from one goroutine that reads, over workers that encode, to the caller's
// goroutine, which writes them in order.
//
// A chunk has one owner at a time and changes hands only over a channel, so nothing is locked. Progress and the
// head's data belong to the caller's goroutine, and the matrix to the reading one. After a failure the caller
// still takes back every chunk, and convert returns only once all its goroutines have ended.
type pipeline struct {
	plan    *Plan
	w       io.Writer
	options Options
	// free holds the idle chunks. Their fixed number makes reading wait for writing.
	free     chan *chunk
	progress Progress
	// matrix holds the tensor that is being transposed.
	matrix   []byte
	headData map[string][]byte
}

// errStopped ends the reading of a shard after a failure further down.
var errStopped = errors.New("the conversion has stopped")

func newPipeline(plan *Plan, w io.Writer, options Options) *pipeline {
	p := &pipeline{plan: plan, w: w, options: options, headData: map[string][]byte{}}
	p.progress.TotalSourceBytes = plan.SourceBytes()
	input, output, matrix := int64(chunkBytes), int64(chunkBytes), int64(0)
	for _, s := range plan.shards {
		p.progress.TotalTensors += len(s.tensors)
		for _, t := range s.tensors {
			weights := min(t.chunkRows()*t.rowLength(), t.Elements())
			input = max(input, t.from.RowBytes(weights))
			output = max(output, plan.target(t, options.Scheme).Type.RowBytes(weights))
			if t.transposed {
				matrix = max(matrix, t.Bytes)
			}
		}
	}
	p.matrix = make([]byte, matrix)
	chunks := max(min(4*min(options.Threads, poolBytes)+4, int(poolBytes/(input+output))), 2)
	p.options.Threads = min(options.Threads, chunks)
	p.free = make(chan *chunk, chunks)
	for range chunks {
		p.free <- &chunk{done: make(chan error, 1)}
	}
	return p
}

// convert passes one shard through.
func (p *pipeline) convert(ctx context.Context, s *shard) error {
	reading, abort := context.WithCancel(ctx)
	defer abort()
	r, err := openShard(reading, p.plan.source, s)
	if err != nil {
		return err
	}
	defer r.Close()

	var (
		work, ordered = make(chan *chunk, cap(p.free)), make(chan *chunk, cap(p.free))
		stopped       atomic.Bool
		readErr       error
		group         sync.WaitGroup
		start         = p.progress.SourceBytes
	)
	group.Go(func() {
		defer close(work)
		defer close(ordered)
		send := func(c *chunk) error {
			c.position += start
			work <- c
			ordered <- c
			if stopped.Load() {
				return errStopped
			}
			return reading.Err()
		}
		readErr = recovery.Call(func() error { return p.read(r, send) })
	})
	for range p.options.Threads {
		group.Go(func() { encodeAll(work) }) // It turns a panic into its chunk's error.
	}
	var encodeErr, writeErr error
	for c := range ordered {
		err := <-c.done
		switch {
		case stopped.Load():
		case err != nil:
			encodeErr = err
		default:
			writeErr = p.write(c)
		}
		stopped.Store(encodeErr != nil || writeErr != nil)
		if writeErr != nil {
			abort()
		}
		p.free <- c
	}
	group.Wait()
	if writeErr != nil {
		return writeErr
	}
	if err := r.finish(reading, cmp.Or(encodeErr, readErr), func(read int64) { p.report(start + read) }); err != nil {
		return err
	}
	p.report(start + s.header.Size)
	return nil
}

func encodeAll(work <-chan *chunk) {
	var scratch []byte
	for c := range work {
		c.done <- recovery.Call(func() error { return c.encode(&scratch) })
	}
}

// read cuts a shard's tensors into chunks.
func (p *pipeline) read(r *shardReader, send func(*chunk) error) error {
	if err := r.checkHeader(); err != nil {
		return err
	}
	for _, t := range r.shard.tensors {
		if t.transposed {
			if err := r.readAt(p.matrix[:t.Bytes], t.Offset); err != nil {
				return err
			}
		}
		target := p.plan.target(t, p.options.Scheme)
		rows, step := t.Elements()/t.rowLength(), t.chunkRows()
		for first := int64(0); first < rows; first += step {
			c := <-p.free
			c.tensor, c.to, c.rows = t, target.Type, min(step, rows-first)
			c.last, c.padding = first+step >= rows, 0
			if c.last && !t.inHead {
				c.padding = gguf.Padding(target.Bytes())
			}
			if err := p.fill(c, r, first); err != nil {
				p.free <- c
				return err
			}
			if err := send(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill gives a chunk its rows, from the first on, or tells it where to find them.
func (p *pipeline) fill(c *chunk, r *shardReader, first int64) error {
	c.file, c.offset = nil, c.Offset+c.from.RowBytes(first*c.rowLength())
	c.position = c.offset + c.inputBytes()
	if r.file != nil && !c.transposed {
		c.file = r.file
		return nil
	}
	c.input = resize(c.input, c.inputBytes())
	if c.transposed {
		c.gatherColumns(p.matrix, first)
		return nil
	}
	return r.readAt(c.input, c.offset)
}

func (p *pipeline) write(c *chunk) error {
	if c.inHead {
		p.headData[c.target] = append(p.headData[c.target], c.output...)
	} else if _, err := p.w.Write(c.output); err != nil {
		return fmt.Errorf("write %s: %w", c.target, err)
	}
	if c.last {
		p.progress.Tensors++
	}
	p.report(c.position)
	return nil
}

func (p *pipeline) report(position int64) {
	p.progress.SourceBytes = max(p.progress.SourceBytes, position)
	p.options.Progress(p.progress)
}
