// Vectors in the notation that GCC and Clang share. The includer defines LANES and TARGET, and then widen.
#pragma once

#include <stdint.h>
#include <string.h>

// INLINE functions are compiled anew for each constant argument. GCC also drops calls to a function
// that only prefetches, unless it is inlined first.
#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 16")

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef uint16_t halves __attribute__((vector_size(2 * LANES)));

INLINE floats splat(float x) { return x - (floats){0}; }

INLINE floats pick(ints where, floats yes, floats no) { return (floats)(((ints)yes & where) | ((ints)no & ~where)); }

// exp_negative is within 3e-7 of exp(x), relatively, for x <= 0, and is 0 below -87.
INLINE floats exp_negative(floats x) {
    // Adding this rounds to an integer, which lands in the low bits with a float's exponent bias.
    const float rounder = 12582912.0f + 127.0f;
    floats shifted = x * 1.44269504f + rounder;
    floats n = shifted - rounder;
    floats r = x - n * 0.693359375f + n * 2.12194440e-4f;
    floats series = 1 + r * (1 + r * (0.5f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f))))));
    return pick(x < -87.0f, splat(0), series * (floats)((words)shifted << 23));
}

// widen reads LANES F16 values.
INLINE floats widen(const uint16_t *from);
