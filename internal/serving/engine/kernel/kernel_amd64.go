package kernel

// #include "kernel.h"
import "C"

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// kernels lists those that this processor runs, the fastest first.
func kernels() []Kernel {
	x86 := &cpu.X86
	// Every processor with these two has F16C as well.
	if !x86.HasAVX2 || !x86.HasFMA {
		return []Kernel{portable}
	}
	found := []Kernel{{"AVX2", &C.ty_avx2}, portable}
	if x86.HasAVXVNNI {
		found = slices.Insert(found, 0, Kernel{"AVX-VNNI", &C.ty_avx_vnni})
	}
	if x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL && x86.HasAVX512VNNI {
		found = slices.Insert(found, 0, Kernel{"AVX-512", &C.ty_avx512})
	}
	return found
}
