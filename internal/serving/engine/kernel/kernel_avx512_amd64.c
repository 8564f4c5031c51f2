// Sixteen lanes of AVX-512 with VNNI.
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#define LANES 16
#include "lanes.h"

#define X86(name) _mm512_##name
typedef __m512i packed;

#define VNNI _mm512_dpbusd_epi32
#define TILE 8

INLINE floats widen(const uint16_t *from) { return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from)); }

INLINE packed every_fourth(const char *from, size_t stride) {
    packed all = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)from));
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 4 * stride)), 1);
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 8 * stride)), 2);
    return _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 12 * stride)), 3);
}

#include "attention.h"
#include "product.h"

const struct ty_kernel ty_avx512 = {attend, product_work, multiply};
