// Q4_K and Q5_K: blocks of eight runs of 32. A weight is scale * level - drop, and each run's scale
// and drop are six-bit multiples of two F16 units. A block holds the two units, 12 bytes of
// multiples, for Q5_K the top bits of the levels, and their nibbles.
#pragma once

#include "search_affine.h"

enum { Q4_K_SIZE = 144, Q5_K_SIZE = 176 };

// put_unit stores the unit of eight values, sets their multiples, and returns the unit as stored.
INLINE float put_unit(uint8_t *dst, uint8_t multiples[8], const float values[8]) {
    float largest = 0;
    for (int r = 0; r < 8; r++) largest = values[r] > largest ? values[r] : largest;
    float gain = largest > 0 ? 63.0f / largest : 0;
    for (int r = 0; r < 8; r++) {
        uint8_t low_byte = (uint8_t)nearest(splat(gain * values[r]))[0];
        multiples[r] = low_byte < 63 ? low_byte : 63;
    }
    return put_scale(dst, largest / 63.0f);
}

// put_multiples gives the first four runs six bits of a byte each. The last four share a byte of
// nibbles, and keep their top bits in what the first four left free.
INLINE void put_multiples(uint8_t *dst, const uint8_t scales[8], const uint8_t drops[8]) {
    for (int r = 0; r < 4; r++) {
        dst[r] = scales[r] | scales[r + 4] >> 4 << 6;
        dst[r + 4] = drops[r] | drops[r + 4] >> 4 << 6;
        dst[r + 8] = (scales[r + 4] & 15) | drops[r + 4] << 4;
    }
}

// affine_fits holds the search's results, run by run.
typedef struct {
    float scale[AFFINE_RUNS], drop[AFFINE_RUNS], gain[AFFINE_RUNS], origin[AFFINE_RUNS];
} affine_fits;

// put_affine_block encodes the eight runs from first on, and reports whether a unit overflowed.
INLINE int put_affine_block(uint8_t *dst, const floats *x, const affine_fits *found, int first, int top) {
    uint8_t scales[8], drops[8], levels[256];
    float scale_unit = put_unit(dst, scales, found->scale + first);
    float drop_unit = put_unit(dst + 2, drops, found->drop + first);
    put_multiples(dst + 4, scales, drops);

    // The levels are chosen again for the line as stored. If its scale came to zero, the search's stay.
    for (int r = 0; r < 8; r++) {
        const floats *run = x + (first + r) * VECTORS_IN_32;
        float scale = scale_unit * scales[r], drop = drop_unit * drops[r];
        ints wide[VECTORS_IN_32];
        UNROLL for (int v = 0; v < VECTORS_IN_32; v++) {
            floats place = scale != 0 ? (run[v] + drop) / scale
                                      : found->gain[first + r] * (run[v] - found->origin[first + r]);
            wide[v] = level(place, 0, top);
        }
        store_32_bytes(levels + 32 * r, wide);
    }

    dst += 16;
    if (top > 15) {
        put_top_bits(dst, levels, 1);
        dst += 32;
    }
    for (int i = 0; i < 256; i += 64) put_nibbles(dst + i / 2, levels + i, levels + i + 32, 32);
    return __builtin_isinf(scale_unit) || __builtin_isinf(drop_unit);
}

INLINE int encode_affine(uint8_t *dst, const floats *x, int block_size, int top, float first, int steps) {
    group groups[GROUPS];
    search_affine(groups, x, top, first, steps);
    affine_fits found;
    EACH_GROUP(g) {
        store_floats(found.scale + g * LANES, groups[g].best_line.scale);
        store_floats(found.drop + g * LANES, -groups[g].best_line.base);
        store_floats(found.gain + g * LANES, groups[g].best_grid.gain);
        store_floats(found.origin + g * LANES, groups[g].best_grid.origin);
    }
    int overflow = 0;
    for (int b = 0; b < AFFINE_RUNS / 8; b++) overflow |= put_affine_block(dst + b * block_size, x, &found, 8 * b, top);
    return overflow;
}

// Both encode AFFINE_RUNS runs and report whether a unit overflowed.
OUTLINE int encode_q4_k(uint8_t *dst, const floats *x) { return encode_affine(dst, x, Q4_K_SIZE, 15, -1.0f, 21); }
OUTLINE int encode_q5_k(uint8_t *dst, const floats *x) { return encode_affine(dst, x, Q5_K_SIZE, 31, -0.5f, 16); }
