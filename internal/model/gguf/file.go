package gguf

import (
	"cmp"
	"crypto/sha256"
	"io"
	"math/bits"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// MaxTensors bounds the tensors of a model.
const MaxTensors = 1 << 14

const (
	// ggml has room for so much.
	maxNameBytes  = 63
	maxDimensions = 4
	maxAlignment  = 1 << 20
	// maxSize bounds a tensor's weights and its offset, so that no sum of sizes can overflow.
	maxSize = 1 << 44
)

// File is the header of a GGUF file that anyone may have written.
type File struct {
	Metadata Metadata
	// Tensors are in the order of their data, and do not overlap.
	Tensors []Stored
	// HeaderBytes is where the list of tensors ends, and Digest is the hash of all before it.
	HeaderBytes int64
	Digest      [sha256.Size]byte
	// Size is where the last tensor ends.
	Size int64
}

// Stored is a tensor with the place of its data, counted from the start of the file.
type Stored struct {
	Tensor
	Offset int64
}

// Read reads a header of at most limit bytes. It fails with a FormatError, ErrTooLarge, io.ErrUnexpectedEOF or the reader's error.
func Read(r io.Reader, limit int64) (*File, error) {
	d := newDecoder(r, limit)
	count, metadata := d.metadata()
	if count > MaxTensors {
		d.malformed("it has %d tensors, and the limit is %d", count, MaxTensors)
	}
	f := &File{Metadata: metadata}
	for ; count > 0 && d.err == nil; count-- {
		f.Tensors = append(f.Tensors, d.tensor())
	}
	if d.err == nil {
		d.place(f)
	}
	if d.err != nil {
		return nil, d.err
	}
	return f, nil
}

func (d *decoder) tensor() (t Stored) {
	t.Name = d.string()
	dimensions := d.uint32()
	if t.Name == "" || len(t.Name) > maxNameBytes {
		d.malformed("a tensor has the name %.80q", t.Name)
	}
	if dimensions < 1 || dimensions > maxDimensions {
		d.malformed("the tensor %q has %d dimensions", t.Name, dimensions)
		return t
	}
	weights := uint64(1)
	for range dimensions {
		n := d.uint64()
		if n < 1 || n > maxSize/weights {
			d.malformed("the tensor %q has an impossible size", t.Name)
			return t
		}
		t.Shape, weights = append(t.Shape, int64(n)), weights*n
	}
	t.Type, t.Offset = quant.Type(d.uint32()), d.int64()
	switch format := FormatOf(t.Type); {
	case format.Weights == 0:
		d.malformed("the tensor %q has the type %d, in which llama.cpp reads no weights", t.Name, uint32(t.Type))
	case t.Shape[0]%format.Weights != 0:
		d.malformed("the rows of the tensor %q, of %d weights, do not fill the blocks of %s", t.Name, t.Shape[0], format.Name)
	case t.Offset < 0 || t.Offset > maxSize:
		d.malformed("the tensor %q has an impossible offset", t.Name)
	}
	return t
}

// place turns the offsets into those of the file, and checks that each tensor has bytes of its own.
func (d *decoder) place(f *File) {
	alignment := int64(Alignment)
	if stated, given := f.Metadata["general.alignment"]; given {
		n, _ := stated.(uint32)
		if bits.OnesCount32(n) != 1 || n > maxAlignment {
			d.malformed("its alignment is no power of two up to %d", maxAlignment)
			return
		}
		alignment = int64(n)
	}
	f.HeaderBytes, f.Size, f.Digest = d.position, d.position, [sha256.Size]byte(d.digest.Sum(nil))
	start := d.position + -d.position&(alignment-1)
	slices.SortStableFunc(f.Tensors, func(a, b Stored) int { return cmp.Compare(a.Offset, b.Offset) })
	for i := range f.Tensors {
		t := &f.Tensors[i]
		t.Offset += start
		if t.Offset%alignment != 0 || t.Offset < f.Size {
			d.malformed("the tensor %q is out of alignment, or overlaps another", t.Name)
		}
		f.Size = t.Offset + t.Bytes()
	}
}

// Weights returns the number of the tensor's values.
func (t Tensor) Weights() int64 {
	weights := int64(1)
	for _, n := range t.Shape {
		weights *= n
	}
	return weights
}
