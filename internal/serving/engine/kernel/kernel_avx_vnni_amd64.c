// Eight lanes of AVX2, with the VNNI that Intel has had since Alder Lake and AMD since Zen 5.
#if __has_include(<avxvnniintrin.h>)
#define TARGET __attribute__((target("avx2,fma,f16c,avxvnni")))
#define VNNI _mm256_dpbusd_avx_epi32
#else
// A compiler older than GCC 11 or Clang 12 makes this the AVX2 kernel again.
#define TARGET __attribute__((target("avx2,fma,f16c")))
#endif
#include "eight_lanes.h"

#include "attention.h"
#include "product.h"

const struct ty_kernel ty_avx_vnni = {attend, product_work, multiply};
