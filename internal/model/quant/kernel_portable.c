// Four lanes in the compiler's own vector types, which become NEON on arm64 and SSE2 on amd64.
#define LANES 4
#define TARGET
#include "lanes.h"

typedef uint16_t shorts __attribute__((vector_size(2 * LANES)));

INLINE floats lesser(floats a, floats b) { return pick(a < b, a, b); }
INLINE floats greater(floats a, floats b) { return pick(a > b, a, b); }
INLINE ints lesser_int(ints a, ints b) { return (ints)pick(a < b, (floats)a, (floats)b); }
INLINE ints greater_int(ints a, ints b) { return (ints)pick(a > b, (floats)a, (floats)b); }
INLINE floats round_even(floats a) { return (a + 0x1.8p23f) - 0x1.8p23f; }
INLINE int any(ints mask) { return mask[0] | mask[1] | mask[2] | mask[3]; }
INLINE floats zip_low(floats a, floats b) { return (floats){a[0], b[0], a[1], b[1]}; }
INLINE floats zip_high(floats a, floats b) { return (floats){a[2], b[2], a[3], b[3]}; }

INLINE floats square_root(floats a) {
    for (int i = 0; i < LANES; i++) a[i] = __builtin_sqrtf(a[i]);
    return a;
}

INLINE ints load_shorts(const void *src) {
    shorts a;
    copy(&a, src, sizeof a);
    return __builtin_convertvector(a, ints);
}

INLINE floats load_bf16(const void *src) { return (floats)(load_shorts(src) << 16); }

INLINE floats load_f16(const void *src) {
    ints half = load_shorts(src), size = half & 0x7fff;
    // The exponent's bias grows from 15 to 127, and its highest value must stay the highest.
    ints normal = (size << 13) + (112 << 23) + ((size >= 0x7c00) & (112 << 23));
    floats a = pick(size < 0x400, to_floats(size) * 0x1p-24f, (floats)normal);
    return (floats)((ints)a | (half & 0x8000) << 16);
}

INLINE void store_f16(void *dst, floats a) {
    floats size = lesser(magnitude(a), splat(65536));
    ints bits = (ints)size;
    ints normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    ints subnormal = truncated(round_even(lesser(size, splat(0x1p-14f)) * 0x1p24f));
    ints half = (ints)pick(size < 0x1p-14f, (floats)subnormal, (floats)normal) | ((ints)a >> 16 & 0x8000);
    shorts narrow = __builtin_convertvector(half, shorts);
    copy(dst, &narrow, sizeof narrow);
}

INLINE void store_32_bytes(void *dst, const ints a[VECTORS_IN_32]) {
    int32_t wide[32];
    copy(wide, a, sizeof wide);
    for (int i = 0; i < 32; i++) ((uint8_t *)dst)[i] = (uint8_t)wide[i];
}

#define KERNEL quant_portable
#include "tile.h"

#define PRODUCT_KERNEL product_portable
#include "product.h"
