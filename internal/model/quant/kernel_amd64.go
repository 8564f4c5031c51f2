package quant

/*
#cgo noescape quant_portable
#cgo nocallback quant_portable
#cgo noescape quant_avx2
#cgo nocallback quant_avx2
#cgo noescape quant_avx512
#cgo nocallback quant_avx512
#include <cpuid.h>
#include "kernel.h"

static int has_f16c(void) {
	unsigned a, b, c, d;
	return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}
*/
import "C"

import "golang.org/x/sys/cpu"

const (
	avx2   kernel = "AVX2"
	avx512 kernel = "AVX-512"
)

// kernels lists those that this processor runs, the fastest first.
func kernels() []kernel {
	x86 := &cpu.X86
	switch {
	case !x86.HasAVX2 || C.has_f16c() == 0:
		return []kernel{portable}
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW && x86.HasAVX512VL:
		return []kernel{avx512, avx2, portable}
	default:
		return []kernel{avx2, portable}
	}
}

func (k kernel) call(dst *C.uint8_t, size C.size_t, to C.int, src *C.uint8_t, from C.int, n C.size_t) C.int {
	switch k {
	case avx512:
		return C.quant_avx512(dst, size, to, src, from, n)
	case avx2:
		return C.quant_avx2(dst, size, to, src, from, n)
	default:
		return C.quant_portable(dst, size, to, src, from, n)
	}
}

func (k kernel) callProduct(w, left, right *C.float, rows, columns, rank C.size_t) {
	switch k {
	case avx512:
		C.product_avx512(w, left, right, rows, columns, rank)
	case avx2:
		C.product_avx2(w, left, right, rows, columns, rank)
	default:
		C.product_portable(w, left, right, rows, columns, rank)
	}
}
