// Vector types, and the operations that each kernel must supply for them. A kernel defines LANES and
// TARGET, includes this file before any other, defines the operations and then includes tile.h.
#pragma once

// A fused multiply-add rounds once where llama-quantize rounds twice, and so picks other scales.
// cgo refuses -ffp-contract on a #cgo line.
#ifdef __clang__
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The kernels need a little-endian processor."
#endif

#include "kernel.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#define OUTLINE static __attribute__((noinline)) TARGET
#define UNROLL _Pragma("GCC unroll 16")

typedef float floats __attribute__((vector_size(4 * LANES)));
// A comparison gives ints: all ones in the lanes where it holds.
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint8_t bytes16 __attribute__((vector_size(16)));

enum { VECTORS_IN_32 = 32 / LANES };

// lesser is a < b ? a : b and greater is a > b ? a : b, also for zeros of either sign.
INLINE floats lesser(floats a, floats b);
INLINE floats greater(floats a, floats b);
INLINE ints lesser_int(ints a, ints b);
INLINE ints greater_int(ints a, ints b);
// round_even rounds magnitudes below 2^22 to whole numbers, ties to even.
INLINE floats round_even(floats a);
INLINE floats square_root(floats a);
INLINE int any(ints mask);
// zip_low gives a0 b0 a1 b1 ... from the low halves, zip_high the same from the high halves.
INLINE floats zip_low(floats a, floats b);
INLINE floats zip_high(floats a, floats b);
INLINE floats load_bf16(const void *src);
INLINE floats load_f16(const void *src);
INLINE void store_f16(void *dst, floats a);
// store_32_bytes narrows 32 numbers from -128 to 127.
INLINE void store_32_bytes(void *dst, const ints a[VECTORS_IN_32]);

// Subtracting zero spreads a scalar over the lanes and keeps the sign of a zero.
INLINE floats splat(float a) { return a - (floats){0}; }
INLINE ints splat_int(int32_t a) { return a - (ints){0}; }
INLINE floats pick(ints mask, floats yes, floats no) { return (floats)((mask & (ints)yes) | (~mask & (ints)no)); }
INLINE floats magnitude(floats a) { return (floats)((ints)a & INT32_MAX); }
INLINE ints truncated(floats a) { return __builtin_convertvector(a, ints); }
INLINE floats to_floats(ints a) { return __builtin_convertvector(a, floats); }
INLINE void copy(void *dst, const void *src, size_t size) { __builtin_memcpy(dst, src, size); }

INLINE floats load_floats(const void *src) {
    floats a;
    copy(&a, src, sizeof a);
    return a;
}

INLINE void store_floats(void *dst, floats a) { copy(dst, &a, sizeof a); }

INLINE bytes16 load_16_bytes(const uint8_t *src) {
    bytes16 a;
    copy(&a, src, sizeof a);
    return a;
}

INLINE void store_16_bytes(uint8_t *dst, bytes16 a) { copy(dst, &a, sizeof a); }
