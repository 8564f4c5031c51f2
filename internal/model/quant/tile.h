// The body of a kernel, named KERNEL: it widens a tile to floats, checks them and encodes them,
// all within the processor's nearest cache.
#pragma once

#include "blocks_affine.h"
#include "blocks_linear.h"
#include "blocks_plain.h"

enum { PLAIN_TILE = 32 * LANES, LARGEST_TILE = 32 * AFFINE_RUNS };

// tile_of returns the number of weights that a type's encoder takes at a time.
INLINE size_t tile_of(int to) {
    if (to == TYPE_Q4_K || to == TYPE_Q5_K) return LARGEST_TILE;
    return to == TYPE_Q6_K ? 256 : PLAIN_TILE;
}

// widen returns the bits of each lane's largest magnitude. As integers they rank NaN above infinity.
INLINE ints widen(floats *x, const uint8_t *src, int from, int vectors) {
    ints top = {0};
    _Pragma("GCC unroll 4") for (int v = 0; v < vectors; v++) {
        x[v] = from == TYPE_F32   ? load_floats(src + 4 * LANES * v)
               : from == TYPE_F16 ? load_f16(src + 2 * LANES * v)
                                  : load_bf16(src + 2 * LANES * v);
        top = greater_int(top, (ints)magnitude(x[v]));
    }
    return top;
}

// too_large returns the least magnitude that a type refuses outright. The float types would round it
// to infinity. No block reaches 2^29, and far above it the searches' sums would overflow unnoticed.
INLINE float too_large(int to) {
    switch (to) {
    case TYPE_F32: return __builtin_inff();
    case TYPE_BF16: return 0x1.ffp127f;
    case TYPE_F16: return 65520;
    default: return 0x1p29f;
    }
}

INLINE void encode_bf16(uint8_t *dst, const floats *x) {
    for (int i = 0; i < PLAIN_TILE; i++) {
        uint32_t bits;
        copy(&bits, (const uint8_t *)x + 4 * i, 4);
        uint16_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        copy(dst + 2 * i, &rounded, 2);
    }
}

INLINE void encode_f16(uint8_t *dst, const floats *x) {
    for (int v = 0; v < PLAIN_TILE / LANES; v++) store_f16(dst + 2 * LANES * v, x[v]);
}

// encode reports whether the scale of a block overflowed.
INLINE int encode(uint8_t *dst, int to, const floats *x) {
    switch (to) {
    case TYPE_F32: copy(dst, x, 4 * PLAIN_TILE); break;
    case TYPE_F16: encode_f16(dst, x); break;
    case TYPE_BF16: encode_bf16(dst, x); break;
    case TYPE_Q5_0: return encode_q5_0(dst, x);
    case TYPE_Q5_1: return encode_q5_1(dst, x);
    case TYPE_Q8_0: return encode_q8_0(dst, x);
    case TYPE_Q4_K: return encode_q4_k(dst, x);
    case TYPE_Q5_K: return encode_q5_k(dst, x);
    case TYPE_Q6_K: return encode_q6_k(dst, x);
    }
    return 0;
}

OUTLINE int convert_tile(uint8_t *dst, int to, const uint8_t *src, int from) {
    floats x[LARGEST_TILE / LANES];
    int vectors = tile_of(to) / LANES;
    ints top = from == TYPE_F32   ? widen(x, src, TYPE_F32, vectors)
               : from == TYPE_F16 ? widen(x, src, TYPE_F16, vectors)
                                  : widen(x, src, TYPE_BF16, vectors);
    int overflow = encode(dst, to, x) || any(top >= (ints)splat(too_large(to)));
    return (overflow ? QUANT_OVERFLOW : 0) | (any(top >= (ints)splat(__builtin_inff())) ? QUANT_NOT_FINITE : 0);
}

TARGET int KERNEL(uint8_t *dst, size_t dst_size, int to, const uint8_t *src, int from, size_t n) {
    size_t tile = tile_of(to), weight_size = from == TYPE_F32 ? 4 : 2, encoded_size = dst_size * tile / n;
    int faults = 0;
    for (; n >= tile; n -= tile) {
        faults |= convert_tile(dst, to, src, from);
        src += tile * weight_size;
        dst += encoded_size;
        dst_size -= encoded_size;
    }
    if (n > 0) {
        uint8_t padded[4 * LARGEST_TILE], encoded[4 * PLAIN_TILE];
        copy(padded, src, n * weight_size);
        __builtin_memset(padded + n * weight_size, 0, (tile - n) * weight_size);
        faults |= convert_tile(encoded, to, padded, from);
        copy(dst, encoded, dst_size);
    }
    return faults;
}
