package convert

import (
	"errors"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/dequant"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// The sizes that bound a conversion's memory.
const (
	// chunkBytes is how much of the source a chunk takes: little enough to stay in a core's cache.
	chunkBytes = 512 << 10
	// maxChunkBytes bounds a chunk that has to be larger, as F32: the rows of one attention head.
	maxChunkBytes = 16 << 20
	// poolBytes bounds the buffers of all chunks together.
	poolBytes = 64 << 20
	// stripBytes bounds what is held of a matrix that is stored by column. The largest of GPT-2 XL has 39 MiB.
	stripBytes = 40 << 20
	// maxTableBytes bounds the scales and the adapter's factors of all matrices on their way.
	maxTableBytes = 96 << 20

	// A chunk whose weights must be computed is worked through in batches that stay in the cache as floats. They
	// have a multiple of batchRows, which suits AWQ's words and the kernel that adds an adapter.
	batchRows, batchWeights = 8, 16 << 10
)

// matrix is a tensor whose tables have been read. Its chunks share it, and do not change it.
type matrix struct {
	*tensor
	to      quant.Type
	decoder *dequant.Decoder
	delta   *lora.Delta
	// padding is the zeros that follow it, and room the part of the scratch file that is free after it.
	padding int64
	room    *extent
}

// chunk is a run of a matrix's rows on its way through the pipeline. One with no matrix only carries its position.
// Chunks are recycled.
type chunk struct {
	*matrix
	first, rows int64
	// last is set on the chunk that ends its matrix.
	last bool
	// source, if it has a file, is where the worker finds the rows. Otherwise they are in the input.
	source place
	// position is how far all shards together have been read after this chunk.
	position int64

	input, output []byte
	// done receives the result of encode.
	done chan error
}

// workspace holds a worker's own buffers, which stay in its cache.
type workspace struct {
	input  []byte
	values []float32
}

// chunkRows returns the rows in each of the tensor's chunks but the last: always whole attention heads.
func (t *tensor) chunkRows() int64 {
	_, columns := t.size()
	head := int64(max(t.interleave, 1))
	unit := head
	for unit%t.rowsTogether() != 0 {
		unit += head
	}
	// Quantized weights count as 16 bits, since they grow on their way.
	return unit * max(chunkBytes/max(t.storedBytes(unit), 2*unit*columns), 1)
}

// resize returns a buffer of size bytes, with room for padding.
func resize(buffer []byte, size int64) []byte {
	if int64(cap(buffer)) < size+gguf.Alignment {
		return make([]byte, size, max(size, chunkBytes)+gguf.Alignment)
	}
	return buffer[:size]
}

// encode fills the output.
func (c *chunk) encode(w *workspace) error {
	if c.matrix == nil {
		return nil
	}
	input := c.input
	if c.source.file != nil {
		w.input = resize(w.input, c.storedBytes(c.rows))
		input = w.input
		if _, err := c.source.file.ReadAt(input, c.source.offset); err != nil {
			return err
		}
	}
	_, columns := c.size()
	c.output = resize(c.output, c.to.RowBytes(c.rows*columns))
	var err error
	if c.decoder != nil || c.delta != nil || c.adjust != nil {
		err = c.encodeComputed(input, w)
	} else {
		stride := c.storedBytes(1)
		err = c.place(0, c.rows, func(dst []byte, from, to int64) error {
			return quant.Encode(dst, c.to, input[from*stride:to*stride], c.from)
		})
	}
	if c.last {
		c.output = append(c.output, make([]byte, c.padding)...)
	}
	return c.blame(err)
}

func (c *chunk) encodeComputed(input []byte, w *workspace) error {
	_, columns := c.size()
	batch := batchRows * max(batchWeights/(batchRows*columns), 1)
	for first := int64(0); first < c.rows; first += batch {
		rows := min(batch, c.rows-first)
		w.values = slices.Grow(w.values[:0], int(rows*columns))[:rows*columns]
		if err := c.compute(w.values, input[c.storedBytes(first):c.storedBytes(first+rows)], c.first+first); err != nil {
			return err
		}
		err := c.place(first, rows, func(dst []byte, from, to int64) error {
			return quant.EncodeFloats(dst, c.to, w.values[from*columns:to*columns])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// compute fills values with the matrix's rows from the first on, given their stored form.
func (m *matrix) compute(values []float32, stored []byte, first int64) error {
	if m.decoder != nil {
		m.decoder.Decode(values, stored, first)
	} else if err := quant.Decode(values, stored, m.from); err != nil {
		return err
	}
	if m.delta != nil {
		m.delta.Apply(values, first)
	}
	if m.adjust != nil {
		for i, value := range values {
			values[i] = m.adjust(value)
		}
	}
	return nil
}

// place has so many of the chunk's rows, from the first on, encoded where the engine reads them. Encode gets the
// rows that it is to write, counted from the first.
func (c *chunk) place(first, rows int64, encode func(dst []byte, from, to int64) error) error {
	_, columns := c.size()
	stride, head := c.to.RowBytes(columns), int64(c.interleave)
	if head == 0 {
		return encode(c.output[first*stride:][:rows*stride], 0, rows)
	}
	for i := range rows {
		within := (first + i) % head
		row := first + i - within + within%(head/2)*2 + within/(head/2)
		if err := encode(c.output[row*stride:][:stride], i, i+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) blame(err error) error {
	name := c.weights.Name
	if c.update != nil {
		name += ", with the adapter merged,"
	}
	switch {
	case errors.Is(err, quant.ErrNotFinite):
		return fault.New(fault.InvalidModel, "The tensor %s holds NaN or infinite weights.", name).
			WithHint("The training or the merge diverged: use an earlier checkpoint.").WithCause(err)
	case errors.Is(err, quant.ErrOverflow):
		return fault.New(fault.InvalidModel, "The tensor %s holds weights too large for %s.", name, c.to).
			WithHint("The training or the merge may have diverged: use an earlier checkpoint.").WithCause(err)
	}
	return err
}
