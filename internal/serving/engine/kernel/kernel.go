// Package kernel holds the two operations that the engine runs in place of llama.cpp's own:
// attention, and the product with quantized weights. llama.cpp's threads call the C functions; the
// Go functions here run the same code on slices, one thread's share after the other.
package kernel

// #cgo CFLAGS: -O3
// #include "kernel.h"
import "C"

import (
	"runtime"
	"unsafe"
)

// Attention is the input of one layer's attention. F16 values are given by their bits.
type Attention struct {
	Tokens, Keys, Heads, KeyHeads, HeadSize int
	Scale                                   float32
	// Q is laid out by token and head; K and V by key and key head.
	Q    []float32
	K, V []uint16
	// Mask has a row for each token: minus infinity for a hidden key, else 0.
	Mask []uint16
}

// Run returns the result, laid out as Q is, or nil when the kernel does not take the head size.
func (a Attention) Run(threads int) []float32 {
	if !C.ty_attention_takes(C.int(a.HeadSize)) {
		return nil
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	out := make([]float32, len(a.Q))
	args := C.struct_ty_attention{
		tokens: C.int(a.Tokens), keys: C.int(a.Keys), heads: C.int(a.Heads), key_heads: C.int(a.KeyHeads),
		head_size: C.int(a.HeadSize), scale: C.float(a.Scale),
		q: rows(&pins, a.Q, a.Heads, a.HeadSize), out: rows(&pins, out, a.Heads, a.HeadSize),
		k: rows(&pins, a.K, a.KeyHeads, a.HeadSize), v: rows(&pins, a.V, a.KeyHeads, a.HeadSize),
		mask: rows(&pins, a.Mask, 1, a.Keys),
	}
	for thread := range threads {
		C.ty_attend(&args, C.int(thread), C.int(threads)) //nolint:gocritic // It misreads the check that cgo adds.
	}
	return out
}

// Product is quantized weights of Rows by Width, times an input of Width for each token.
type Product struct {
	// Type is the number of the weights' type in GGUF.
	Type                uint32
	Rows, Width, Tokens int
	Weights             []byte
	In                  []float32
}

// Run returns Rows values for each token, or nil when the kernel does not take the type, the
// shape or the processor.
func (p Product) Run(threads int) []float32 {
	if !C.ty_product_takes(C.int(p.Type), C.int(p.Rows)) {
		return nil
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	out := make([]float32, p.Rows*p.Tokens)
	work := make([]byte, C.ty_product_work(C.int(p.Width), C.int(p.Tokens), C.int(threads)))
	args := C.struct_ty_product{
		_type: p.Type, rows: C.int(p.Rows), width: C.int(p.Width), tokens: C.int(p.Tokens),
		weights: pin(&pins, p.Weights), work: pin(&pins, work),
		in: rows(&pins, p.In, 1, p.Width), out: rows(&pins, out, 1, p.Rows),
	}
	for thread := range threads {
		C.ty_product_prepare(&args, C.int(thread), C.int(threads)) //nolint:gocritic // It misreads the check that cgo adds.
	}
	for thread := range threads {
		C.ty_product_finish(&args, C.int(thread), C.int(threads)) //nolint:gocritic // It misreads the check that cgo adds.
	}
	return out
}

func rows[T any](pins *runtime.Pinner, values []T, heads, size int) C.struct_ty_rows {
	rowBytes := C.size_t(size) * C.size_t(unsafe.Sizeof(values[0]))
	return C.struct_ty_rows{data: pin(pins, values), token_stride: C.size_t(heads) * rowBytes, head_stride: rowBytes}
}

func pin[T any](pins *runtime.Pinner, values []T) *C.char {
	pins.Pin(&values[0])
	return (*C.char)(unsafe.Pointer(&values[0]))
}
