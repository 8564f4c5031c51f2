// Package kernel holds the two operations that the engine runs in place of llama.cpp's own, attention
// and the product with quantized weights, and the threads that run them. The engine calls the C
// functions; the Go functions here run the same code on slices.
package kernel

/*
#cgo CFLAGS: -O3
#include "kernel.h"

static void attend(const struct ty_kernel *k, struct ty_crew *crew, const struct ty_attention *a) { k->attend(crew, a); }
static size_t product_work(const struct ty_kernel *k, const struct ty_product *p, int threads) { return k->product_work(p, threads); }
static void multiply(const struct ty_kernel *k, struct ty_crew *crew, const struct ty_product *p) { k->multiply(crew, p); }
*/
import "C"

import (
	"runtime"
	"unsafe"
)

// Kernel is both operations, compiled for one set of instructions.
type Kernel struct {
	// Name is "AVX-512", "AVX-VNNI", "AVX2" or "portable".
	Name      string
	functions *C.struct_ty_kernel
}

var portable = Kernel{"portable", &C.ty_portable}

// Fastest returns the kernel that the engine uses on this processor. GODEBUG rules kernels out, as in
// GODEBUG=cpu.avx512f=off,cpu.avxvnni=off, which leaves AVX2.
func Fastest() Kernel { return kernels()[0] }

// Functions returns the kernel's struct ty_kernel, for C code in another package.
func (k Kernel) Functions() unsafe.Pointer { return unsafe.Pointer(k.functions) }

// Attention is the input of one layer's attention. F16 values are given by their bits.
type Attention struct {
	Tokens, Keys, Heads, KeyHeads, HeadSize int
	// Cap bounds the scores softly, unless it is 0.
	Scale, Cap float32
	// Q is laid out by token and head; K and V by key and key head.
	Q    []float32
	K, V []uint16
	// Mask has a row for each token: minus infinity for a hidden key, else 0.
	Mask []uint16
}

// Attend returns the result, laid out as Q is, or nil when the kernel does not take the head size.
func (k Kernel) Attend(a Attention, threads int) []float32 {
	if a.HeadSize > C.TY_MAX_HEAD_SIZE {
		return nil
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	out := make([]float32, len(a.Q))
	args := C.struct_ty_attention{
		tokens: C.int(a.Tokens), keys: C.int(a.Keys), heads: C.int(a.Heads), key_heads: C.int(a.KeyHeads),
		head_size: C.int(a.HeadSize), scale: C.float(a.Scale), cap: C.float(a.Cap),
		q: rows(&pins, a.Q, a.Heads, a.HeadSize), out: rows(&pins, out, a.Heads, a.HeadSize),
		k: rows(&pins, a.K, a.KeyHeads, a.HeadSize), v: rows(&pins, a.V, a.KeyHeads, a.HeadSize),
		mask: rows(&pins, a.Mask, 1, a.Keys),
	}
	crew := C.ty_crew_new(C.int(threads))
	defer C.ty_crew_free(crew)
	C.attend(k.functions, crew, &args) //nolint:gocritic // It misreads the check that cgo adds.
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

// Multiply returns Rows values for each token, or nil when the kernel does not take the type or the shape.
func (k Kernel) Multiply(p Product, threads int) []float32 {
	if !C.ty_takes_product(k.functions, C.int(p.Type), C.int(p.Rows)) {
		return nil
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	out := make([]float32, p.Rows*p.Tokens)
	args := C.struct_ty_product{
		_type: p.Type, rows: C.int(p.Rows), width: C.int(p.Width), tokens: C.int(p.Tokens),
		weights: pin(&pins, p.Weights), in: rows(&pins, p.In, 1, p.Width), out: rows(&pins, out, 1, p.Rows),
	}
	size := C.product_work(k.functions, &args, C.int(threads)) //nolint:gocritic // It misreads the check that cgo adds.
	args.work = pin(&pins, make([]byte, size))
	crew := C.ty_crew_new(C.int(threads))
	defer C.ty_crew_free(crew)
	C.multiply(k.functions, crew, &args) //nolint:gocritic // It misreads the check that cgo adds.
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
