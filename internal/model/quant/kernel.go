package quant

/*
#cgo CFLAGS: -O3 -std=c11 -fno-fast-math
#cgo linux LDFLAGS: -lm
#include "kernel.h"
*/
import "C"

// kernel names the encoders of one vector width. All kernels give the same bytes.
type kernel string

const portable kernel = "portable"

// fastest is the kernel that Encode uses.
var fastest = kernels()[0]

// Kernel names the instructions that Encode uses on this processor: "AVX-512", "AVX2" or "portable".
// GODEBUG=cpu.avx512f=off rules out the first, and cpu.avx2=off both.
func Kernel() string { return string(fastest) }

func (k kernel) encode(dst []byte, to Type, src []byte, from Type) error {
	n, err := count(len(dst), to, len(src), from)
	if err != nil || n == 0 {
		return err
	}
	faults := k.call((*C.uint8_t)(&dst[0]), C.size_t(len(dst)), C.int(to), (*C.uint8_t)(&src[0]), C.int(from), C.size_t(n))
	switch {
	case faults&C.QUANT_NOT_FINITE != 0:
		return ErrNotFinite
	case faults&C.QUANT_OVERFLOW != 0:
		return ErrOverflow
	default:
		return nil
	}
}
