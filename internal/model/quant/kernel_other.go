//go:build !amd64

package quant

/*
#cgo noescape quant_portable
#cgo nocallback quant_portable
#include "kernel.h"
*/
import "C"

// kernels lists those that this processor runs.
func kernels() []kernel { return []kernel{portable} }

func (kernel) call(dst *C.uint8_t, size C.size_t, to C.int, src *C.uint8_t, from C.int, n C.size_t) C.int {
	return C.quant_portable(dst, size, to, src, from, n)
}

func (kernel) callProduct(w, left, right *C.float, rows, columns, rank C.size_t) {
	C.product_portable(w, left, right, rows, columns, rank)
}
