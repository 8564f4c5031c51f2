// Vectors of the processor's own width, in the notation that GCC and Clang share.
#pragma once

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

#if LANES > 4
#include <immintrin.h>
#endif

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef uint16_t halves __attribute__((vector_size(2 * LANES)));

static inline floats splat(float x) { return x - (floats){0}; }

static inline floats pick(ints where, floats yes, floats no) { return (floats)(((ints)yes & where) | ((ints)no & ~where)); }

// exp_negative is within 3e-7 of exp(x), relatively, for x <= 0, and is 0 below -87.
static inline floats exp_negative(floats x) {
    // Adding this rounds to an integer, which lands in the low bits with a float's exponent bias.
    const float rounder = 12582912.0f + 127.0f;
    floats shifted = x * 1.44269504f + rounder;
    floats n = shifted - rounder;
    floats r = x - n * 0.693359375f + n * 2.12194440e-4f;
    floats series = 1 + r * (1 + r * (0.5f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f))))));
    return pick(x < -87.0f, splat(0), series * (floats)((words)shifted << 23));
}

// widen reads LANES F16 values.
static inline floats widen(const uint16_t *from) {
#if LANES == 16
    return (floats)_mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
#elif LANES == 8 && defined(__F16C__)
    return (floats)_mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
#else
    halves packed;
    memcpy(&packed, from, sizeof packed);
    words bits = __builtin_convertvector(packed, words);
    // The product moves the exponent from one bias to the other, and normalizes what was subnormal.
    words size = (words)((floats)((bits & 0x7fff) << 13) * 0x1p112f);
    words not_finite = (words)((bits & 0x7c00) == 0x7c00) & 0x7f800000;
    return (floats)(size | not_finite | (bits & 0x8000) << 16);
#endif
}
