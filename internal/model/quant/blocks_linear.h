// Q6_K: blocks of 16 runs of 16. A weight is scale * (level - 32), and each run's scale is a signed
// byte's multiple of an F16 unit. A block holds the levels' nibbles, their top bits, the multiples and the unit.
#pragma once

#include "search_linear.h"

enum { Q6_K_TOP_BITS = 128, Q6_K_MULTIPLES = 192, Q6_K_UNIT = 208, Q6_K_SIZE = 210 };

// linear_levels chooses levels again for the scale as stored. If that came to zero, the search's stay.
INLINE ints linear_levels(floats x, float scale, float gain) {
    if (scale != 0) return level(x / scale, -32, 31) + 32;
    return gain != 0 ? level(gain * x, -32, 31) + 32 : splat_int(0);
}

// put_linear_block encodes a block from the search's results, and reports whether its unit overflowed.
INLINE int put_linear_block(uint8_t *dst, const floats *x, const float scales[16], const float gains[16]) {
    float extreme = 0, size = 0;
    for (int r = 0; r < 16; r++) {
        extreme = __builtin_fabsf(scales[r]) > size ? scales[r] : extreme;
        size = __builtin_fabsf(scales[r]) > size ? __builtin_fabsf(scales[r]) : size;
    }
    if (size < NEGLIGIBLE) {
        __builtin_memset(dst, 0, Q6_K_SIZE);
        return 0;
    }
    float gain = -128.0f / extreme, unit = put_scale(dst + Q6_K_UNIT, 1 / gain), stored[16];
    for (int r = 0; r < 16; r += LANES) {
        ints multiples = level(gain * load_floats(scales + r), -128, 127);
        store_floats(stored + r, unit * to_floats(multiples));
        for (int i = 0; i < LANES; i++) dst[Q6_K_MULTIPLES + r + i] = (uint8_t)multiples[i];
    }

    uint8_t levels[256];
    for (int i = 0; i < 256; i += 32, x += VECTORS_IN_32) {
        ints wide[VECTORS_IN_32];
        UNROLL for (int v = 0; v < VECTORS_IN_32; v++) {
            int r = (i + v * LANES) / 16;
            wide[v] = linear_levels(x[v], stored[r], gains[r]);
        }
        store_32_bytes(levels + i, wide);
    }
    for (int i = 0; i < 256; i += 128) {
        put_nibbles(dst + i / 2, levels + i, levels + i + 64, 64);
        put_top_bits(dst + Q6_K_TOP_BITS + i / 4, levels + i, 2);
    }
    return __builtin_isinf(unit) != 0;
}

// encode_q6_k encodes one block and reports whether its unit overflowed.
OUTLINE int encode_q6_k(uint8_t *dst, const floats *x) {
    float scales[16], gains[16];
    for (int r = 0; r < 16; r += LANES) {
        linear_fit fit = search_linear(x + r * 16 / LANES);
        store_floats(scales + r, fit.scale);
        store_floats(gains + r, fit.gain);
    }
    return put_linear_block(dst, x, scales, gains);
}
