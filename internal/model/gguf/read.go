package gguf

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"math/bits"
	"slices"
)

// The limits of a header. All are far above any real file, and are applied before memory is taken.
const (
	maxString  = 1 << 20
	maxEntries = 1 << 12
	// maxValues bounds the elements of all arrays together. The largest vocabularies have a third as many.
	maxValues = 4_000_000
)

// ErrTooLarge marks a header that passes a limit.
var ErrTooLarge = errors.New("the header is too large")

// FormatError says, as a clause, how a file departs from the format.
type FormatError struct{ Reason string }

// Error returns the reason.
func (e *FormatError) Error() string { return e.Reason }

// Metadata holds a file's values by key. Each is a number of its exact type, a bool, a string, or a slice of one of these.
type Metadata map[string]any

// ReadMetadata returns the metadata of a file, and reads little past it.
func ReadMetadata(r io.Reader) (map[string]any, error) {
	d := newDecoder(r, math.MaxInt64)
	_, metadata := d.metadata()
	if d.err != nil {
		return nil, fmt.Errorf("reading a model's metadata: %w", d.err)
	}
	return metadata, nil
}

// decoder keeps its first error. What it returns after that means nothing.
type decoder struct {
	r *bufio.Reader
	// digest has all the bytes before position.
	digest          hash.Hash
	position, limit int64
	values          uint64
	scratch         []byte
	err             error
}

func newDecoder(r io.Reader, limit int64) *decoder {
	return &decoder{r: bufio.NewReaderSize(r, 64<<10), digest: sha256.New(), limit: limit}
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) malformed(format string, args ...any) {
	d.fail(&FormatError{fmt.Sprintf(format, args...)})
}

// raw returns bytes that last until the next call.
func (d *decoder) raw(size int) []byte {
	d.scratch = slices.Grow(d.scratch[:0], size)[:size]
	d.position += int64(size)
	if d.position > d.limit {
		d.fail(ErrTooLarge)
	}
	if d.err != nil {
		clear(d.scratch)
		return d.scratch
	}
	_, err := io.ReadFull(d.r, d.scratch)
	if err == io.EOF { // A wrapped one is a failure of the source.
		err = io.ErrUnexpectedEOF
	}
	d.fail(err)
	d.digest.Write(d.scratch)
	return d.scratch
}

func (d *decoder) uint8() uint8     { return d.raw(1)[0] }
func (d *decoder) uint16() uint16   { return binary.LittleEndian.Uint16(d.raw(2)) }
func (d *decoder) uint32() uint32   { return binary.LittleEndian.Uint32(d.raw(4)) }
func (d *decoder) uint64() uint64   { return binary.LittleEndian.Uint64(d.raw(8)) }
func (d *decoder) int8() int8       { return int8(d.uint8()) }
func (d *decoder) int16() int16     { return int16(d.uint16()) }
func (d *decoder) int32() int32     { return int32(d.uint32()) }
func (d *decoder) int64() int64     { return int64(d.uint64()) }
func (d *decoder) float32() float32 { return math.Float32frombits(d.uint32()) }
func (d *decoder) float64() float64 { return math.Float64frombits(d.uint64()) }
func (d *decoder) bool() bool       { return d.uint8() != 0 }

func (d *decoder) string() string {
	size := d.uint64()
	if size > maxString {
		d.malformed("a text has %d bytes, and the limit is %d", size, maxString)
		return ""
	}
	return string(d.raw(int(size)))
}

// metadata reads from the start of a file up to the list of its tensors, and returns their number too.
func (d *decoder) metadata() (tensors uint64, metadata Metadata) {
	switch opening := string(d.raw(4)); opening {
	case "GGUF":
	case "lmgg", "fmgg", "tjgg":
		d.malformed("it is in the GGML format, which GGUF replaced")
	default:
		d.malformed("it is no GGUF file")
	}
	// Version 3 added only big-endian files to version 2.
	switch v := d.uint32(); {
	case v == 2 || v == version:
	case bits.ReverseBytes32(v) == version:
		d.malformed("it was written for a big-endian processor")
	default:
		d.malformed("it has version %d of the format, not 2 or 3", v)
	}
	tensors = d.uint64()
	entries := d.uint64()
	if entries > maxEntries {
		d.malformed("it has %d keys, and the limit is %d", entries, maxEntries)
	}
	metadata = Metadata{}
	for ; entries > 0 && d.err == nil; entries-- {
		key := d.string()
		if _, repeated := metadata[key]; repeated {
			d.malformed("it has the key %.80q twice", key)
		}
		metadata[key] = d.value()
	}
	return tensors, metadata
}

func (d *decoder) value() any {
	kind := d.uint32()
	many := kind == kindArray
	if many {
		kind = d.uint32()
	}
	switch kind {
	case kindUint8:
		return oneOrMany(d, many, d.uint8)
	case kindInt8:
		return oneOrMany(d, many, d.int8)
	case kindUint16:
		return oneOrMany(d, many, d.uint16)
	case kindInt16:
		return oneOrMany(d, many, d.int16)
	case kindUint32:
		return oneOrMany(d, many, d.uint32)
	case kindInt32:
		return oneOrMany(d, many, d.int32)
	case kindFloat32:
		return oneOrMany(d, many, d.float32)
	case kindBool:
		return oneOrMany(d, many, d.bool)
	case kindString:
		return oneOrMany(d, many, d.string)
	case kindUint64:
		return oneOrMany(d, many, d.uint64)
	case kindInt64:
		return oneOrMany(d, many, d.int64)
	case kindFloat64:
		return oneOrMany(d, many, d.float64)
	}
	// Arrays of arrays end here too, as they do in llama.cpp.
	d.malformed("a value has the unknown type %d", kind)
	return nil
}

func oneOrMany[T any](d *decoder, many bool, read func() T) any {
	if !many {
		return read()
	}
	n := d.uint64()
	if n > maxValues-d.values {
		d.malformed("its arrays have more than %d values", maxValues)
		return nil
	}
	d.values += n
	// The slice grows with what is really there, whatever length the file claims.
	var values []T
	for ; n > 0 && d.err == nil; n-- {
		values = append(values, read())
	}
	return values
}
