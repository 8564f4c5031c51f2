// Turns sixteen rows of weights so that each has a lane, and unpacks them to unsigned bytes.
#pragma once

#include <immintrin.h>
#include <string.h>

#include "kernel.h"

// INLINE functions are compiled anew for each constant argument. GCC also drops calls to a function
// that only prefetches, unless it is inlined first.
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { ROWS = 16, BLOCK = 32, QUADS = BLOCK / 4, BLOCKS_IN_K = 8 };

// The sizes of one block of Q8_0, and of eight of the K types.
enum { Q8_0_BYTES = 34, Q4_K_BYTES = 144, Q6_K_BYTES = 210 };

// panel_block is a block of each row, four weights to a lane.
struct panel_block {
    __m512i quads[QUADS];
    union {
        // A weight is (byte - 128) * scale.
        struct { uint16_t scales[ROWS]; } q8;
        // A weight is byte * scale - minimum.
        struct { __m512 scales, minimums; } q4;
        // A weight is (byte - 128) * the scale of its half of the block.
        struct { __m512 scales[2]; } q6;
    };
};

INLINE size_t row_bytes(enum ty_weights type, int blocks) {
    return type == TY_Q8_0 ? blocks * Q8_0_BYTES : blocks / BLOCKS_IN_K * (type == TY_Q4_K ? Q4_K_BYTES : Q6_K_BYTES);
}

// The next panel is fetched bit by bit, so that memory is busy all the while: for each block, some
// of its cache lines while turning and the rest while multiplying.
INLINE int lines_while_turning(enum ty_weights type) { return type == TY_Q8_0 ? 6 : type == TY_Q4_K ? 2 : 4; }
enum { LINES_WHILE_MULTIPLYING = 3 };

INLINE void prefetch(const char *next, int block, int lines) {
    UNROLLED for (int line = 0; line < lines; line++) {
        _mm_prefetch(next + (block * lines + line) * 64, _MM_HINT_T1);
    }
}

// every_fourth reads 16 bytes from each of rows 0, 4, 8 and 12.
INLINE __m512i every_fourth(const char *from, size_t stride) {
    __m512i all = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)from));
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 4 * stride)), 1);
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 8 * stride)), 2);
    return _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 12 * stride)), 3);
}

// read_quads reads 16 bytes from each row. Row r's i-th four go to lane r of quads[i].
INLINE void read_quads(const char *from, size_t stride, __m512i *quads) {
    // Without this the compiler keeps a pointer for every row and offset, and runs out of registers.
    __asm__("" : "+r"(from));
    __m512i r0 = every_fourth(from, stride), r1 = every_fourth(from + stride, stride);
    __m512i r2 = every_fourth(from + 2 * stride, stride), r3 = every_fourth(from + 3 * stride, stride);
    __m512i low01 = _mm512_unpacklo_epi32(r0, r1), high01 = _mm512_unpackhi_epi32(r0, r1);
    __m512i low23 = _mm512_unpacklo_epi32(r2, r3), high23 = _mm512_unpackhi_epi32(r2, r3);
    quads[0] = _mm512_unpacklo_epi64(low01, low23);
    quads[1] = _mm512_unpackhi_epi64(low01, low23);
    quads[2] = _mm512_unpacklo_epi64(high01, high23);
    quads[3] = _mm512_unpackhi_epi64(high01, high23);
}

INLINE void read_block(const char *from, size_t stride, __m512i *quads) {
    read_quads(from, stride, quads);
    read_quads(from + 16, stride, quads + 4);
}

// bits returns (each lane >> shift) & mask.
INLINE __m512i bits(__m512i lanes, unsigned shift, int mask) { return _mm512_srli_epi32(lanes, shift) & _mm512_set1_epi32(mask); }

INLINE __m512 f16_at(__m512i lanes, unsigned shift) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(_mm512_srli_epi32(lanes, shift))); }

// A block of Q8_0 is an F16 scale and signed bytes.
INLINE void turn_q8_0(const char *from, size_t stride, struct panel_block *to) {
    __asm__("" : "+r"(from));
    UNROLLED for (int row = 0; row < ROWS; row++) {
        memcpy(&to->q8.scales[row], from + row * stride, 2);
    }
    __m512i quads[QUADS];
    read_block(from + 2, stride, quads);
    UNROLLED for (int q = 0; q < QUADS; q++) {
        to->quads[q] = quads[q] ^ _mm512_set1_epi8(-128);
    }
}

// six_bits unpacks block b's scale or minimum. The first four blocks' fill the low bits of first's
// bytes; the others' are spread over the high bits of those and a nibble of rest's.
INLINE __m512 six_bits(__m512i first, __m512i rest, int b) {
    int shift = 8 * (b % 4);
    if (b < 4) {
        return _mm512_cvtepi32_ps(bits(first, shift, 63));
    }
    return _mm512_cvtepi32_ps(bits(rest, shift, 15) | bits(first, shift + 2, 48));
}

// Q4_K is two F16 factors, 12 bytes of scales and minimums, and pairs of blocks in low and high nibbles.
INLINE void turn_q4_k(const char *from, size_t stride, struct panel_block *to) {
    __m512i head[4], quads[QUADS];
    read_quads(from, stride, head);
    __m512 scale = f16_at(head[0], 0), minimum = f16_at(head[0], 16);
    UNROLLED for (int b = 0; b < BLOCKS_IN_K; b++) {
        to[b].q4.scales = scale * six_bits(head[1], head[3], b);
        to[b].q4.minimums = minimum * six_bits(head[2], _mm512_srli_epi32(head[3], 4), b);
    }
    for (int b = 0; b < BLOCKS_IN_K; b += 2) {
        read_block(from + 16 + 16 * b, stride, quads);
        UNROLLED for (int q = 0; q < QUADS; q++) {
            to[b].quads[q] = bits(quads[q], 0, 0x0f0f0f0f);
            to[b + 1].quads[q] = bits(quads[q], 4, 0x0f0f0f0f);
        }
    }
}

// Q6_K is 128 bytes of low nibbles, 64 of high bit pairs, 16 signed scales and an F16 factor. Its
// levels stand for -32 to 31.
INLINE void turn_q6_k(const char *from, size_t stride, struct panel_block *to) {
    __m512i scales[4], last[4], low[2][QUADS], high[QUADS];
    read_quads(from + 192, stride, scales);
    read_quads(from + Q6_K_BYTES - 16, stride, last);
    __m512 factor = f16_at(last[3], 16);
    UNROLLED for (int i = 0; i < 2 * BLOCKS_IN_K; i++) {
        __m512i scale = _mm512_srai_epi32(_mm512_slli_epi32(scales[i / 4], 24 - 8 * (i % 4)), 24);
        to[i / 2].q6.scales[i % 2] = factor * _mm512_cvtepi32_ps(scale);
    }
    for (int half = 0; half < 2; half++) {
        read_block(from + 64 * half, stride, low[0]);
        read_block(from + 64 * half + 32, stride, low[1]);
        read_block(from + 128 + 32 * half, stride, high);
        UNROLLED for (int b = 0; b < 4; b++) {
            UNROLLED for (int q = 0; q < QUADS; q++) {
                __m512i levels = bits(low[b % 2][q], b / 2 * 4, 0x0f0f0f0f) | _mm512_slli_epi32(bits(high[q], 2 * b, 0x03030303), 4);
                to[4 * half + b].quads[q] = _mm512_add_epi8(levels, _mm512_set1_epi8(128 - 32));
            }
        }
    }
}

INLINE void turn(enum ty_weights type, const char *rows, int blocks, struct panel_block *panel) {
    size_t stride = row_bytes(type, blocks);
    const int step = type == TY_Q8_0 ? 1 : BLOCKS_IN_K;
    const char *next = rows + ROWS * stride;
    for (int b = 0; b < blocks; b += step, rows += row_bytes(type, step)) {
        prefetch(next, b / step, step * lines_while_turning(type));
        switch (type) {
        case TY_Q8_0: turn_q8_0(rows, stride, panel + b); break;
        case TY_Q4_K: turn_q4_k(rows, stride, panel + b); break;
        case TY_Q6_K: turn_q6_k(rows, stride, panel + b); break;
        }
    }
}
