package convert

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// cutter is the reading goroutine's part of a pipeline: it passes over one shard, and cuts each output into
// chunks as soon as all its pieces are at hand.
type cutter struct {
	*pipeline
	reader *shardReader
	send   func(*chunk) error
}

func (c *cutter) run(ctx context.Context, steps []*step) error {
	if err := c.reader.checkHeader(); err != nil {
		return err
	}
	for _, s := range steps {
		if err := c.pass(s); err != nil {
			return err
		}
		for _, t := range s.tasks {
			if t.last != s {
				continue
			}
			if err := c.cutTask(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// pass sees to it that a piece can be read later, unless it is converted at once.
func (c *cutter) pass(s *step) error {
	switch {
	case c.reader.file != nil:
		for _, t := range s.tasks {
			t.places[s.Tensor] = place{c.reader.file, s.Offset}
		}
		return nil
	case s.direct:
		return nil
	}
	for _, t := range s.tasks {
		if t.room == nil {
			room, err := c.scratch.reserve(t.waiting)
			if err != nil {
				return err
			}
			t.room = room
		}
		t.places[s.Tensor] = place{c.scratch.file, t.room.offset + t.used}
		t.used += s.Bytes
	}
	for done := int64(0); done < s.Bytes; done += chunkBytes {
		// An empty chunk lends its buffer, and then carries the progress.
		empty := <-c.free
		empty.matrix, empty.last, empty.position = nil, false, s.Offset+done
		empty.input = resize(empty.input, min(chunkBytes, s.Bytes-done))
		if err := c.setAside(s, empty.input, done); err != nil {
			c.free <- empty
			return err
		}
		if err := c.send(empty); err != nil {
			return err
		}
	}
	return nil
}

// setAside copies a part of a piece from the stream to its places in the scratch file.
func (c *cutter) setAside(s *step, buffer []byte, offset int64) error {
	if err := c.reader.readAt(buffer, s.Offset+offset); err != nil {
		return err
	}
	for _, t := range s.tasks {
		if err := c.scratch.writeAt(buffer, t.places[s.Tensor].offset+offset); err != nil {
			return err
		}
	}
	return nil
}

// read fills data from an offset within a piece. One that has no place is passing in the stream.
func (c *cutter) read(t *task, from *safetensors.Tensor, data []byte, offset int64) error {
	at, kept := t.places[from]
	if !kept {
		return c.reader.readAt(data, from.Offset+offset)
	}
	_, err := at.file.ReadAt(data, at.offset+offset)
	return err
}

func (c *cutter) cutTask(ctx context.Context, t *task) error {
	target := c.plan.target(t.output, c.options.Scheme)
	for i, each := range t.output {
		m := &matrix{tensor: each, to: target.Type}
		if i == len(t.output)-1 {
			m.room = t.room
		}
		if i == len(t.output)-1 && !each.inHead {
			m.padding = gguf.Padding(target.Bytes())
		}
		if err := c.load(ctx, t, m); err != nil {
			return err
		}
		if err := c.cutMatrix(t, m); err != nil {
			return err
		}
	}
	return nil
}

// load reads a matrix's tables, once those of earlier ones have made room.
func (c *cutter) load(ctx context.Context, t *task, m *matrix) (err error) {
	if err := c.tables.Acquire(ctx, m.tableBytes()); err != nil {
		return err
	}
	read := func(table *safetensors.Tensor) ([]byte, error) {
		data := make([]byte, table.Bytes)
		return data, c.read(t, table, data, 0)
	}
	if m.quantized != nil {
		m.decoder, err = m.quantized.Load(read)
		if err != nil {
			return err
		}
	}
	if m.update != nil {
		m.delta, err = m.update.Load(read)
	}
	return err
}

func (c *cutter) cutMatrix(t *task, m *matrix) error {
	rows, _ := m.size()
	c.strip.width = 0
	for first, step := int64(0), m.chunkRows(); first < rows; first += step {
		next := <-c.free
		next.matrix, next.first, next.rows, next.last = m, first, min(step, rows-first), first+step >= rows
		next.position = t.last.Offset + t.last.Bytes
		if t.last.direct {
			next.position = t.last.Offset + m.storedBytes(first+next.rows)
		}
		if err := c.fill(t, next); err != nil {
			c.free <- next
			return err
		}
		if err := c.send(next); err != nil {
			return err
		}
	}
	return nil
}

// fill gives a chunk its rows, or tells it where to find them.
func (c *cutter) fill(t *task, next *chunk) error {
	weights, start := next.weights.Tensor, next.storedBytes(next.first)
	next.source = place{}
	if at, kept := t.places[weights]; kept && !next.byColumn() {
		next.source = place{at.file, at.offset + start}
		return nil
	}
	next.input = resize(next.input, next.storedBytes(next.rows))
	if !next.byColumn() {
		return c.read(t, weights, next.input, start)
	}
	return c.strip.gather(next.input, weights, next.first/next.rowsTogether(), func(data []byte, offset int64) error {
		return c.read(t, weights, data, offset)
	})
}
