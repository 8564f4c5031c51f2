package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/tiltyard/tiltyard/internal/recovery"
)

// pipeline carries chunks from one goroutine that reads, over workers that encode, to the caller's
// goroutine, which writes them in order.
//
// A chunk has one owner at a time and changes hands only over a channel, so none is locked. Progress and the
// head's data belong to the caller's goroutine, and the strip to the reading one. After a failure the caller
// still takes back every chunk, and convert returns only once all its goroutines have ended.
type pipeline struct {
	plan    *Plan
	w       io.Writer
	options Options
	// free holds the idle chunks. Their fixed number makes reading wait for writing.
	free     chan *chunk
	progress Progress
	headData map[string][]byte
	strip    strip
	scratch  scratch
	// tables is taken by the reading goroutine for each matrix, and given back with its last chunk.
	tables *semaphore.Weighted
	// files are the shards that are plain files. They stay open, since a later shard may complete their tensors.
	files []io.Closer
}

// errStopped ends the reading of a shard after a failure further down.
var errStopped = errors.New("the conversion has stopped")

func newPipeline(plan *Plan, w io.Writer, options Options) *pipeline {
	p := &pipeline{plan: plan, w: w, options: options, headData: map[string][]byte{}, tables: semaphore.NewWeighted(maxTableBytes)}
	p.scratch.dir = options.Scratch
	p.progress.TotalSourceBytes = plan.SourceBytes()
	input, output, transposed := int64(chunkBytes), int64(chunkBytes), int64(0)
	for _, o := range plan.outputs {
		p.progress.TotalTensors += len(o)
		to := plan.target(o, options.Scheme).Type
		for _, t := range o {
			rows, columns := t.size()
			rows = min(rows, t.chunkRows())
			input, output = max(input, t.storedBytes(rows)), max(output, to.RowBytes(rows*columns))
			if t.byColumn() {
				transposed = max(transposed, min(t.weights.Bytes, stripBytes))
			}
		}
	}
	p.strip.data = make([]byte, transposed)
	chunks := max(min(4*min(options.Threads, poolBytes)+4, int(poolBytes/(input+output))), 2)
	p.options.Threads = min(options.Threads, chunks)
	p.free = make(chan *chunk, chunks)
	for range chunks {
		p.free <- &chunk{done: make(chan error, 1)}
	}
	return p
}

func (p *pipeline) close() {
	p.scratch.close()
	for _, file := range p.files {
		_ = file.Close()
	}
}

// convert passes one shard through.
func (p *pipeline) convert(ctx context.Context, s *shard, steps []*step) error {
	reading, abort := context.WithCancel(ctx)
	defer abort()
	r, err := openShard(reading, s)
	if err != nil {
		return err
	}
	if r.file != nil {
		p.files = append(p.files, r)
	} else {
		defer r.Close()
	}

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
		readErr = recovery.Call(func() error { return (&cutter{p, r, send}).run(reading, steps) })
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
		if c.last {
			p.tables.Release(c.tableBytes())
			p.scratch.release(c.room)
		}
		p.free <- c
	}
	group.Wait()
	if writeErr != nil {
		return writeErr
	}
	if errors.Is(readErr, errScratch) {
		return readErr
	}
	if err := r.finish(reading, cmp.Or(encodeErr, readErr), func(read int64) { p.report(start + read) }); err != nil {
		return err
	}
	p.report(start + s.header.Size)
	return nil
}

func encodeAll(work <-chan *chunk) {
	var w workspace
	for c := range work {
		c.done <- recovery.Call(func() error { return c.encode(&w) })
	}
}

func (p *pipeline) write(c *chunk) error {
	if c.matrix == nil {
		p.report(c.position)
		return nil
	}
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
