// What the block formats share. A run is the 16 or 32 weights that have one scale. Sums depend on
// their order, so no run is summed across lanes: each lane takes a run of its own, weight by weight.
#pragma once

#include "lanes.h"

// spread turns LANES runs, laid end to end, into columns: lane r of column[i] is weight i of run r.
INLINE void spread(floats *column, const floats *runs, int length) {
    int stride = length / LANES;
    for (int part = 0; part < stride; part++) {
        floats square[LANES], zipped[LANES];
        UNROLL for (int r = 0; r < LANES; r++) square[r] = runs[r * stride + part];
        // Each perfect shuffle moves one bit of the row number into the lane number.
        UNROLL for (int bit = 0; bit < __builtin_ctz(LANES); bit++) {
            UNROLL for (int r = 0; r < LANES / 2; r++) {
                zipped[2 * r] = zip_low(square[r], square[r + LANES / 2]);
                zipped[2 * r + 1] = zip_high(square[r], square[r + LANES / 2]);
            }
            UNROLL for (int r = 0; r < LANES; r++) square[r] = zipped[r];
        }
        UNROLL for (int r = 0; r < LANES; r++) column[part * LANES + r] = square[r];
    }
}

// peak returns each run's first weight of the greatest magnitude, with its sign.
INLINE floats peak(const floats *column, int length) {
    floats found = {0}, size = {0};
    for (int i = 0; i < length; i++) {
        found = pick(magnitude(column[i]) > size, column[i], found);
        size = greater(magnitude(column[i]), size);
    }
    return found;
}

typedef struct {
    floats low, high;
} bounds;

INLINE bounds bounds_of(const floats *column, int length) {
    bounds b = {column[0], column[0]};
    for (int i = 1; i < length; i++) {
        b.low = lesser(column[i], b.low);
        b.high = greater(column[i], b.high);
    }
    return b;
}

// nearest rounds as the K formats do: it reads the mantissa after adding 1.5 * 2^23. From 2^22 on
// the result wraps round, which only degenerate blocks reach, but their bytes must agree as well.
INLINE ints nearest(floats a) { return ((ints)(a + 0x1.8p23f) & 0x7fffff) - 0x400000; }

INLINE ints level(floats a, int lowest, int highest) {
    return lesser_int(greater_int(nearest(a), splat_int(lowest)), splat_int(highest));
}

// quick_level equals level for magnitudes below 2^22, in half the instructions. Against a bound that
// is not negative floats compare like integers, which takes work off the busy floating-point adders.
INLINE floats quick_level(floats a, int lowest, int highest) {
    ints raised = lowest == 0 ? greater_int((ints)a, splat_int(0)) : (ints)greater(a, splat(lowest));
    return round_even((floats)lesser_int(raised, (ints)splat(highest)));
}

// overflows_f16 reports whether any lane would be stored as an infinity.
INLINE int overflows_f16(floats a) { return any(magnitude(a) >= 65520.0f) != 0; }

// put_scale stores a as F16 and returns the value that a reader will get, which may be infinite.
INLINE float put_scale(uint8_t *dst, float a) {
    uint16_t half[LANES];
    store_f16(half, splat(a));
    copy(dst, half, 2);
    return load_f16(half)[0];
}

// put_scales stores one lane as F16 in each of LANES blocks, and reports an overflow.
INLINE int put_scales(uint8_t *dst, int block_size, floats a) {
    uint16_t half[LANES];
    store_f16(half, a);
    for (int r = 0; r < LANES; r++) copy(dst + r * block_size, half + r, 2);
    return overflows_f16(a);
}

// put_nibbles stores the low four bits of two lists of levels, a pair to a byte.
INLINE void put_nibbles(uint8_t *dst, const uint8_t *low, const uint8_t *high, int size) {
    for (int i = 0; i < size; i += 16) {
        store_16_bytes(dst + i, (load_16_bytes(low + i) & 15) | load_16_bytes(high + i) << 4);
    }
}

// put_top_bits stores what lies above the low four bits of several lists of 32 levels, in 32 bytes.
// A byte has `width` bits from each list, the first list lowest.
INLINE void put_top_bits(uint8_t *dst, const uint8_t *levels, int width) {
    for (int i = 0; i < 32; i += 16) {
        bytes16 bits = {0};
        UNROLL for (int list = 0; list < 8 / width; list++) {
            bits |= load_16_bytes(levels + 32 * list + i) >> 4 << (list * width);
        }
        store_16_bytes(dst + i, bits);
    }
}
