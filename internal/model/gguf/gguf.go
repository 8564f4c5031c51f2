// Package gguf reads the header of any GGUF file, and writes one of version 3. In what it writes, the
// tensors' data follows in the order of the header, each tensor padded to the alignment.
package gguf

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Alignment is the multiple of bytes at which each tensor's data starts.
const Alignment = 32

const version = 3

// Padding returns the number of zero bytes that follow so many bytes of data.
func Padding(size int64) int64 { return -size & (Alignment - 1) }

// Tensor is an entry of the header.
type Tensor struct {
	Name string
	// Shape has the length of a row first, the reverse of safetensors' order.
	Shape []int64
	Type  quant.Type
}

// Bytes returns the size of the tensor's data without padding.
func (t Tensor) Bytes() int64 {
	format := FormatOf(t.Type)
	return t.Weights() / format.Weights * format.Bytes
}

// Header is all of a file but the tensors' data.
type Header struct {
	Metadata []Entry
	Tensors  []Tensor
}

// FileSize returns the size of the whole file.
func (h Header) FileSize() int64 {
	size, _ := h.WriteTo(io.Discard)
	for _, t := range h.Tensors {
		size += t.Bytes() + Padding(t.Bytes())
	}
	return size
}

// WriteTo writes the header, padded up to the first tensor's data.
func (h Header) WriteTo(w io.Writer) (int64, error) {
	e := &encoder{w: bufio.NewWriterSize(w, 64<<10)}
	e.raw([]byte("GGUF"))
	e.uint32(version)
	e.uint64(uint64(len(h.Tensors)))
	e.uint64(uint64(len(h.Metadata)))
	for _, entry := range h.Metadata {
		e.string(entry.Key)
		e.uint32(entry.kind)
		entry.write(e)
	}
	offset := int64(0)
	for _, t := range h.Tensors {
		e.string(t.Name)
		e.uint32(uint32(len(t.Shape)))
		for _, n := range t.Shape {
			e.uint64(uint64(n))
		}
		e.uint32(uint32(t.Type))
		e.uint64(uint64(offset))
		offset += t.Bytes() + Padding(t.Bytes())
	}
	e.raw(make([]byte, Padding(e.size)))
	return e.size, e.w.Flush()
}

// encoder leaves errors to its bufio.Writer, which keeps the first for Flush.
type encoder struct {
	w       *bufio.Writer
	size    int64
	scratch [8]byte
}

func (e *encoder) raw(data []byte) {
	_, _ = e.w.Write(data)
	e.size += int64(len(data))
}

func (e *encoder) uint32(v uint32)   { e.raw(binary.LittleEndian.AppendUint32(e.scratch[:0], v)) }
func (e *encoder) uint64(v uint64)   { e.raw(binary.LittleEndian.AppendUint64(e.scratch[:0], v)) }
func (e *encoder) int32(v int32)     { e.uint32(uint32(v)) }
func (e *encoder) float32(v float32) { e.uint32(math.Float32bits(v)) }

func (e *encoder) string(s string) {
	e.uint64(uint64(len(s)))
	_, _ = e.w.WriteString(s)
	e.size += int64(len(s))
}
