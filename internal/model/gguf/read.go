package gguf

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// maxString is far above any token, so that a damaged length is refused before it is allocated.
const maxString = 1 << 20

// ReadMetadata returns the metadata of a file that this package wrote, and reads little past it.
// A value is a uint32, float32, bool, string, []string, []int32 or []float32.
func ReadMetadata(r io.Reader) (map[string]any, error) {
	d := &decoder{r: bufio.NewReaderSize(r, 64<<10)}
	if opening := string(d.raw(4)); opening != "GGUF" || d.uint32() != version {
		d.fail(errors.New("it is no GGUF file of version 3"))
	}
	d.uint64() // The number of tensors.
	metadata := map[string]any{}
	for n := d.uint64(); n > 0 && d.err == nil; n-- {
		key := d.string()
		metadata[key] = d.value()
	}
	if d.err != nil {
		return nil, fmt.Errorf("reading a model's metadata: %w", d.err)
	}
	return metadata, nil
}

// decoder keeps its first error. What it returns after that means nothing.
type decoder struct {
	r   *bufio.Reader
	err error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) raw(size uint64) []byte {
	data := make([]byte, size)
	_, err := io.ReadFull(d.r, data)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	d.fail(err)
	return data
}

func (d *decoder) uint32() uint32   { return binary.LittleEndian.Uint32(d.raw(4)) }
func (d *decoder) uint64() uint64   { return binary.LittleEndian.Uint64(d.raw(8)) }
func (d *decoder) int32() int32     { return int32(d.uint32()) }
func (d *decoder) float32() float32 { return math.Float32frombits(d.uint32()) }

func (d *decoder) string() string {
	size := d.uint64()
	if size > maxString {
		d.fail(fmt.Errorf("a text has %d bytes, and the limit is %d", size, maxString))
		return ""
	}
	return string(d.raw(size))
}

func (d *decoder) value() any {
	kind := d.uint32()
	switch kind {
	case kindUint32:
		return d.uint32()
	case kindFloat32:
		return d.float32()
	case kindBool:
		return d.raw(1)[0] != 0
	case kindString:
		return d.string()
	case kindArray:
		switch kind = d.uint32(); kind {
		case kindString:
			return list(d, d.string)
		case kindInt32:
			return list(d, d.int32)
		case kindFloat32:
			return list(d, d.float32)
		}
	}
	d.fail(fmt.Errorf("a value has the unknown type %d", kind))
	return nil
}

func list[T any](d *decoder, read func() T) []T {
	var values []T
	for n := d.uint64(); n > 0 && d.err == nil; n-- {
		values = append(values, read())
	}
	return values
}
