// What the two kernels of eight lanes share. The includer defines TARGET.
#pragma once

#ifndef __clang__
// Under -march=native the compiler would mix in AVX-512, and the kernel that is tested and timed
// would not be the one that other processors run.
#pragma GCC target("no-avx512f")
#endif

#include <immintrin.h>

#define LANES 8
#include "lanes.h"

// X86 names an instruction at this width, which takes and returns a packed.
#define X86(name) _mm256_##name
typedef __m256i packed;

// Two vectors of rows by four tokens keep eight sums in the sixteen registers.
#define TILE 4

INLINE floats widen(const uint16_t *from) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from)); }

INLINE packed every_fourth(const char *from, size_t stride) {
    return _mm256_loadu2_m128i((const __m128i *)(from + 4 * stride), (const __m128i *)from);
}
