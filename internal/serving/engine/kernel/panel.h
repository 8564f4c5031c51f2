// Turns a panel's rows of weights so that each has a lane, and unpacks them to weight blocks.
#pragma once

#include "blocks.h"

// The sizes of one block of Q8_0, and of eight of the K types.
enum { Q8_0_BYTES = 34, Q4_K_BYTES = 144, Q6_K_BYTES = 210 };

INLINE size_t row_bytes(enum ty_weights type, int blocks) {
    return type == TY_Q8_0 ? blocks * Q8_0_BYTES : blocks / BLOCKS_IN_K * (type == TY_Q4_K ? Q4_K_BYTES : Q6_K_BYTES);
}

// The next panel is fetched bit by bit, so that memory is busy all the while: for each block, some
// of its cache lines while turning and the rest while multiplying.
INLINE int lines_while_turning(enum ty_weights type) { return type == TY_Q8_0 ? 6 : type == TY_Q4_K ? 2 : 4; }
enum { LINES_WHILE_MULTIPLYING = 3 };

INLINE void prefetch_lines(const char *next, int block, int lines) {
    UNROLLED for (int line = 0; line < lines; line++) {
        _mm_prefetch(next + (block * lines + line) * 64, _MM_HINT_T1);
    }
}

// every_fourth reads 16 bytes from each of rows 0, 4 and so on.
INLINE packed every_fourth(const char *from, size_t stride);

// read_quads reads 16 bytes from each row. Row r's i-th four go to lane r of quads[i].
INLINE void read_quads(const char *from, size_t stride, words *quads) {
    // Without this the compiler keeps a pointer for every row and offset, and runs out of registers.
    __asm__("" : "+r"(from));
    packed r0 = every_fourth(from, stride), r1 = every_fourth(from + stride, stride);
    packed r2 = every_fourth(from + 2 * stride, stride), r3 = every_fourth(from + 3 * stride, stride);
    packed low01 = X86(unpacklo_epi32)(r0, r1), high01 = X86(unpackhi_epi32)(r0, r1);
    packed low23 = X86(unpacklo_epi32)(r2, r3), high23 = X86(unpackhi_epi32)(r2, r3);
    quads[0] = (words)X86(unpacklo_epi64)(low01, low23);
    quads[1] = (words)X86(unpackhi_epi64)(low01, low23);
    quads[2] = (words)X86(unpacklo_epi64)(high01, high23);
    quads[3] = (words)X86(unpackhi_epi64)(high01, high23);
}

INLINE floats to_floats(ints values) { return __builtin_convertvector(values, floats); }

INLINE floats f16_at(words lanes, unsigned shift) {
    halves bits = __builtin_convertvector(lanes >> shift, halves);
    uint16_t values[LANES];
    memcpy(values, &bits, sizeof bits);
    return widen(values);
}

// A block of Q8_0 is an F16 scale and signed bytes.
INLINE void turn_q8_0(const char *from, size_t stride, struct weight_block *to) {
    __asm__("" : "+r"(from));
    UNROLLED for (int row = 0; row < LANES; row++) {
        memcpy(&to->q8.scales[row], from + row * stride, 2);
    }
    UNROLLED for (int first = 0; first < QUADS; first += 4) {
        words quads[4];
        read_quads(from + 2 + 4 * first, stride, quads);
        UNROLLED for (int q = 0; q < 4; q++) {
            to->words[first + q] = quads[q] ^ 0x80808080;
        }
    }
}

// six_bits unpacks block b's scale or minimum. The first four blocks' fill the low bits of first's
// bytes; the others' are spread over the high bits of those and a nibble of rest's.
INLINE floats six_bits(words first, words rest, int b) {
    int shift = 8 * (b % 4);
    return to_floats((ints)(b < 4 ? first >> shift & 63 : (rest >> shift & 15) | (first >> (shift + 2) & 48)));
}

// Q4_K is two F16 factors, 12 bytes of scales and minimums, and pairs of blocks in low and high nibbles.
INLINE void turn_q4_k(const char *from, size_t stride, panel_block *to, int v) {
    words head[4], quads[4];
    read_quads(from, stride, head);
    floats scale = f16_at(head[0], 0), minimum = f16_at(head[0], 16);
    UNROLLED for (int b = 0; b < BLOCKS_IN_K; b++) {
        to[b][v].q4.scales = scale * six_bits(head[1], head[3], b);
        to[b][v].q4.minimums = minimum * six_bits(head[2], head[3] >> 4, b);
    }
    for (int b = 0; b < BLOCKS_IN_K; b += 2) {
        UNROLLED for (int first = 0; first < QUADS; first += 4) {
            read_quads(from + 16 + 16 * b + 4 * first, stride, quads);
            UNROLLED for (int q = 0; q < 4; q++) {
                to[b][v].words[first + q] = quads[q] & 0x0f0f0f0f;
                to[b + 1][v].words[first + q] = quads[q] >> 4 & 0x0f0f0f0f;
            }
        }
    }
}

// Q6_K is 128 bytes of low nibbles, 64 of high bit pairs, 16 signed scales and an F16 factor. Its
// levels stand for -32 to 31.
INLINE void turn_q6_k(const char *from, size_t stride, panel_block *to, int v) {
    words scales[4], last[4], low[4], high[4];
    read_quads(from + 192, stride, scales);
    read_quads(from + Q6_K_BYTES - 16, stride, last);
    floats factor = f16_at(last[3], 16);
    UNROLLED for (int i = 0; i < 2 * BLOCKS_IN_K; i++) {
        to[i / 2][v].q6.scales[i % 2] = factor * to_floats((ints)(scales[i / 4] << (24 - 8 * (i % 4))) >> 24);
    }
    for (int half = 0; half < 2; half++) {
        UNROLLED for (int first = 0; first < QUADS; first += 4) {
            read_quads(from + 128 + 32 * half + 4 * first, stride, high);
            UNROLLED for (int odd = 0; odd < 2; odd++) {
                read_quads(from + 64 * half + 32 * odd + 4 * first, stride, low);
                UNROLLED for (int b = odd; b < 4; b += 2) {
                    UNROLLED for (int q = 0; q < 4; q++) {
                        words pairs = b < 2 ? high[q] << (4 - 2 * b) : high[q] >> (2 * b - 4);
                        words levels = (low[q] >> b / 2 * 4 & 0x0f0f0f0f) | (pairs & 0x30303030);
                        to[4 * half + b][v].words[first + q] = levels;
                    }
                }
            }
        }
    }
}

INLINE void turn(enum ty_weights type, const char *rows, int blocks, panel_block *panel) {
    size_t stride = row_bytes(type, blocks);
    const int step = type == TY_Q8_0 ? 1 : BLOCKS_IN_K;
    const char *next = rows + TY_PANEL_ROWS * stride;
    for (int b = 0; b < blocks; b += step, rows += row_bytes(type, step)) {
        for (int v = 0; v < VECTORS; v++) {
            prefetch_lines(next, b / step * VECTORS + v, step * lines_while_turning(type) / VECTORS);
            const char *from = rows + v * LANES * stride;
            switch (type) {
            case TY_Q8_0: turn_q8_0(from, stride, &panel[b][v]); break;
            case TY_Q4_K: turn_q4_k(from, stride, panel + b, v); break;
            case TY_Q6_K: turn_q6_k(from, stride, panel + b, v); break;
            }
        }
    }
}
