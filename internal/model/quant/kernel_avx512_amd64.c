// Sixteen lanes of AVX-512.
#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl")))
#include "lanes.h"

#include <immintrin.h>

INLINE floats lesser(floats a, floats b) { return _mm512_min_ps(a, b); }
INLINE floats greater(floats a, floats b) { return _mm512_max_ps(a, b); }
INLINE ints lesser_int(ints a, ints b) { return (ints)_mm512_min_epi32((__m512i)a, (__m512i)b); }
INLINE ints greater_int(ints a, ints b) { return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE floats round_even(floats a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
INLINE floats square_root(floats a) { return _mm512_sqrt_ps(a); }
INLINE int any(ints mask) { return _mm512_movepi32_mask((__m512i)mask); }

INLINE floats zip_from(int first, floats a, floats b) {
    ints order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return _mm512_permutex2var_ps(a, (__m512i)(order + first), b);
}

INLINE floats zip_low(floats a, floats b) { return zip_from(0, a, b); }
INLINE floats zip_high(floats a, floats b) { return zip_from(8, a, b); }

INLINE floats load_bf16(const void *src) { return (floats)((ints)_mm512_cvtepu16_epi32(_mm256_loadu_si256(src)) << 16); }
INLINE floats load_f16(const void *src) { return _mm512_cvtph_ps(_mm256_loadu_si256(src)); }
INLINE void store_f16(void *dst, floats a) { _mm256_storeu_si256(dst, _mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT)); }

INLINE void store_32_bytes(void *dst, const ints a[VECTORS_IN_32]) {
    _mm_storeu_si128(dst, _mm512_cvtepi32_epi8((__m512i)a[0]));
    _mm_storeu_si128((__m128i *)dst + 1, _mm512_cvtepi32_epi8((__m512i)a[1]));
}

#define KERNEL quant_avx512
#include "tile.h"

#define PRODUCT_KERNEL product_avx512
#include "product.h"
