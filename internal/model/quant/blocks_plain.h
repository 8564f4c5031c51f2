// Q8_0, Q5_0 and Q5_1: blocks of one run of 32, scaled by its extremes with no search.
// Each function encodes LANES blocks and reports whether a scale overflowed.
#pragma once

#include "runs.h"

enum { Q8_0_SIZE = 34, Q5_0_SIZE = 22, Q5_1_SIZE = 24 };

// gain_of inverts a scale. One that is zero, or too small to invert, gives zero.
INLINE floats gain_of(floats scale) {
    floats gain = 1.0f / scale;
    return pick(magnitude(gain) < __builtin_inff(), gain, splat(0));
}

// largest_magnitudes puts that of block r in lane r. A maximum has no order to keep, so this folds
// as it shuffles, which costs less than spread.
INLINE floats largest_magnitudes(const floats *x) {
    floats top[LANES];
    UNROLL for (int r = 0; r < LANES; r++, x += VECTORS_IN_32) {
        top[r] = magnitude(x[0]);
        UNROLL for (int v = 1; v < VECTORS_IN_32; v++) top[r] = greater(top[r], magnitude(x[v]));
    }
    UNROLL for (int bit = 1; bit <= __builtin_ctz(LANES); bit++) {
        int half = LANES >> bit;
        UNROLL for (int r = 0; r < half; r++) {
            top[r] = greater(zip_low(top[r], top[r + half]), zip_high(top[r], top[r + half]));
        }
    }
    return top[0];
}

// round_away takes ties away from zero. Adding a full half would also lift the float just below one half.
INLINE ints round_away(floats a) {
    return truncated(a + (floats)(((ints)a & INT32_MIN) | (ints)splat(0x1.fffffep-2f)));
}

// Q8_0 is a scale and 32 signed bytes.
OUTLINE int encode_q8_0(uint8_t *dst, const floats *x) {
    floats scale = largest_magnitudes(x) / 127.0f, gain = gain_of(scale);
    for (int r = 0; r < LANES; r++, x += VECTORS_IN_32) {
        ints levels[VECTORS_IN_32];
        UNROLL for (int v = 0; v < VECTORS_IN_32; v++) levels[v] = round_away(x[v] * gain[r]);
        store_32_bytes(dst + r * Q8_0_SIZE + 2, levels);
    }
    return put_scales(dst, Q8_0_SIZE, scale);
}

// put_five_bits stores the levels (x - origin) * gain + bias, rounded down: 32 top bits, then 32 nibbles.
INLINE void put_five_bits(uint8_t *dst, const floats *x, float origin, float gain, float bias) {
    ints wide[VECTORS_IN_32];
    UNROLL for (int v = 0; v < VECTORS_IN_32; v++) {
        wide[v] = truncated(lesser((x[v] - origin) * gain + bias, splat(31)));
    }
    uint8_t levels[32];
    store_32_bytes(levels, wide);
    UNROLL for (int i = 0; i < 4; i++) {
        uint64_t eight;
        copy(&eight, levels + 8 * i, 8);
        // The product gathers one bit from each byte in its highest byte.
        dst[i] = (eight >> 4 & 0x0101010101010101) * 0x0102040810204080 >> 56;
    }
    put_nibbles(dst + 4, levels, levels + 16, 16);
}

// Q5_0 is a scale and levels that count from -16, where the block's peak lies.
OUTLINE int encode_q5_0(uint8_t *dst, const floats *x) {
    floats column[32];
    spread(column, x, 32);
    floats scale = peak(column, 32) / -16.0f, gain = gain_of(scale);
    // Where a scale is too small to invert, llama-quantize writes level 0. The scale is stored as zero anyway.
    floats bias = pick((gain == 0.0f) & (scale != 0.0f), splat(0), splat(16.5f));
    for (int r = 0; r < LANES; r++) {
        put_five_bits(dst + r * Q5_0_SIZE + 2, x + r * VECTORS_IN_32, 0, gain[r], bias[r]);
    }
    return put_scales(dst, Q5_0_SIZE, scale);
}

// Q5_1 is a scale, the lowest weight, and levels that count from it.
OUTLINE int encode_q5_1(uint8_t *dst, const floats *x) {
    floats column[32];
    spread(column, x, 32);
    bounds b = bounds_of(column, 32);
    floats scale = (b.high - b.low) / 31.0f, gain = gain_of(scale);
    for (int r = 0; r < LANES; r++) {
        put_five_bits(dst + r * Q5_1_SIZE + 4, x + r * VECTORS_IN_32, b.low[r], gain[r], 0.5f);
    }
    return put_scales(dst, Q5_1_SIZE, scale) | put_scales(dst + 2, Q5_1_SIZE, b.low);
}
