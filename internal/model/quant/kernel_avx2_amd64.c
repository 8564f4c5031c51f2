// Eight lanes of AVX2.
#ifndef __clang__
// Under -march=native the compiler would mix in AVX-512, and the kernel that is tested and timed
// would not be the one that other processors run.
#pragma GCC target("no-avx512f")
#endif

#define LANES 8
#define TARGET __attribute__((target("avx2,f16c")))
#include "lanes.h"

#include <immintrin.h>

INLINE floats lesser(floats a, floats b) { return _mm256_min_ps(a, b); }
INLINE floats greater(floats a, floats b) { return _mm256_max_ps(a, b); }
INLINE ints lesser_int(ints a, ints b) { return (ints)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE ints greater_int(ints a, ints b) { return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE floats round_even(floats a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
INLINE floats square_root(floats a) { return _mm256_sqrt_ps(a); }
INLINE int any(ints mask) { return _mm256_movemask_ps((__m256)mask); }

INLINE floats zip_low(floats a, floats b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

INLINE floats zip_high(floats a, floats b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

INLINE floats load_bf16(const void *src) { return (floats)((ints)_mm256_cvtepu16_epi32(_mm_loadu_si128(src)) << 16); }
INLINE floats load_f16(const void *src) { return _mm256_cvtph_ps(_mm_loadu_si128(src)); }
INLINE void store_f16(void *dst, floats a) { _mm_storeu_si128(dst, _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT)); }

INLINE void store_32_bytes(void *dst, const ints a[VECTORS_IN_32]) {
    __m256i packed = _mm256_packs_epi16(_mm256_packs_epi32((__m256i)a[0], (__m256i)a[1]),
                                        _mm256_packs_epi32((__m256i)a[2], (__m256i)a[3]));
    // Packing works within each half of the register, which leaves groups of four out of order.
    _mm256_storeu_si256(dst, _mm256_permutevar8x32_epi32(packed, (__m256i)(ints){0, 4, 1, 5, 2, 6, 3, 7}));
}

#define KERNEL quant_avx2
#include "tile.h"

#define PRODUCT_KERNEL product_avx2
#include "product.h"
