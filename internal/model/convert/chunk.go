package convert

import (
	"errors"
	"io"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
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
	// maxTransposedBytes bounds a tensor that must be read whole before its first row is known.
	// The largest of GPT-2 XL has 39 MiB.
	maxTransposedBytes = 96 << 20
)

// chunk is a run of a target tensor's rows on its way through the pipeline. Chunks are recycled.
type chunk struct {
	*tensor
	to   quant.Type
	rows int64
	// last is set on the chunk that ends its tensor, and padding is the zeros that follow that.
	last    bool
	padding int64
	// file, if set, is where the worker finds the rows, at offset. Otherwise they are in the input.
	file   io.ReaderAt
	offset int64
	// position is how far all shards together have been read after this chunk.
	position int64

	input, output []byte
	// done receives the result of encode.
	done chan error
}

// rowLength returns the weights in a row of the target. A vector has one in each, so that a bias is
// reordered like the rows of its matrix.
func (t *tensor) rowLength() int64 {
	switch {
	case len(t.Shape) == 1:
		return 1
	case t.transposed:
		return t.Shape[0]
	}
	return t.Shape[1]
}

// chunkRows returns the rows in each of the tensor's chunks but the last: always whole attention heads.
func (t *tensor) chunkRows() int64 {
	unit := int64(max(t.interleave, 1))
	return unit * max(chunkBytes/t.from.RowBytes(unit*t.rowLength()), 1)
}

// resize returns a buffer of size bytes, with room for padding.
func resize(buffer []byte, size int64) []byte {
	if int64(cap(buffer)) < size+gguf.Alignment {
		return make([]byte, size, max(size, chunkBytes)+gguf.Alignment)
	}
	return buffer[:size]
}

func (c *chunk) inputBytes() int64 { return c.from.RowBytes(c.rows * c.rowLength()) }

// encode fills the output. A worker that reads for itself does so into its scratch, which stays in its cache.
func (c *chunk) encode(scratch *[]byte) error {
	input := c.input
	if c.file != nil {
		*scratch = resize(*scratch, c.inputBytes())
		input = *scratch
		if _, err := c.file.ReadAt(input, c.offset); err != nil {
			return err
		}
	}
	c.output = resize(c.output, c.to.RowBytes(c.rows*c.rowLength()))
	var err error
	switch {
	case c.interleave > 0:
		err = c.encodeInterleaved(input)
	case c.adjust != nil:
		err = c.encodeAdjusted(input)
	default:
		err = quant.Encode(c.output, c.to, input, c.from)
	}
	c.output = append(c.output, make([]byte, c.padding)...)
	return c.blame(err)
}

func (c *chunk) encodeInterleaved(input []byte) error {
	in, out := c.from.RowBytes(c.rowLength()), c.to.RowBytes(c.rowLength())
	size := int64(c.interleave)
	for row := range c.rows {
		within := row % size
		source := row - within + within/2 + within%2*size/2
		if err := quant.Encode(c.output[row*out:][:out], c.to, input[source*in:][:in], c.from); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) encodeAdjusted(input []byte) error {
	values := make([]float32, c.rows*c.rowLength())
	if err := quant.Decode(values, input, c.from); err != nil {
		return err
	}
	for i, value := range values {
		values[i] = c.adjust(value)
	}
	return quant.EncodeFloats(c.output, c.to, values)
}

func (c *chunk) blame(err error) error {
	switch {
	case errors.Is(err, quant.ErrNotFinite):
		return fault.New(fault.InvalidModel, "The tensor %s holds NaN or infinite weights.", c.Name).
			WithHint("The training or the merge diverged: use an earlier checkpoint.").WithCause(err)
	case errors.Is(err, quant.ErrOverflow):
		return fault.New(fault.InvalidModel, "The tensor %s holds weights too large for %s.", c.Name, c.to).
			WithHint("The training or the merge may have diverged: use an earlier checkpoint.").WithCause(err)
	}
	return err
}

// gatherColumns fills the input with columns of the whole source matrix, from the first on.
func (c *chunk) gatherColumns(matrix []byte, first int64) {
	if c.from.BlockBytes() == 2 {
		gather(c.input, matrix, c.Shape, first, 2, func(dst, src []byte) { *(*[2]byte)(dst) = [2]byte(src) })
	} else {
		gather(c.input, matrix, c.Shape, first, 4, func(dst, src []byte) { *(*[4]byte)(dst) = [4]byte(src) })
	}
}

func gather(dst, matrix []byte, shape []int64, first, size int64, move func(dst, src []byte)) {
	height, width := shape[0]*size, shape[1]*size
	for row := range shape[0] {
		from := row*width + first*size
		for to := row * size; to < int64(len(dst)); to += height {
			move(dst[to:], matrix[from:])
			from += size
		}
	}
}
