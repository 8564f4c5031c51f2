// The product of Q8_0 weights with a batch, for processors with AVX-512 VNNI.
//
// Sixteen rows of weights at a time are turned so that each has a lane. One instruction then adds
// four products to all sixteen sums, and nothing is summed across lanes. The weights are turned as
// they are read, so they stay in the mapped file and take no memory of their own.
#include "kernel.h"

#if defined(__AVX512VNNI__) && defined(__AVX512BW__)

#include <immintrin.h>
#include <string.h>

enum {
    BLOCK = 32,
    // A block of Q8_0 is an F16 scale and its signed bytes.
    BLOCK_BYTES = 2 + BLOCK,
    ROWS = 16,
    // TILE tokens' sums are kept in registers at a time.
    TILE = 8,
};

// input_block is a block of one token's input, rounded to bytes.
struct input_block {
    int32_t quads[BLOCK / 4];
    float scale;
    // The instruction wants unsigned weights, so 128 is added to them. This takes it out again.
    int32_t offset;
};

// panel_block is a block of each of ROWS rows, four bytes to a lane.
struct panel_block {
    __m512i quads[BLOCK / 4];
    uint16_t scales[ROWS];
};

// The work area holds a panel for each thread, then the inputs by tile, block and token.
static struct panel_block *panel_of(const struct ty_product *p, int thread) {
    return (struct panel_block *)(((uintptr_t)p->work + 63) & ~(uintptr_t)63) + thread * (p->width / BLOCK);
}

static struct input_block *tile_of(const struct ty_product *p, int token, int threads) {
    return (struct input_block *)panel_of(p, threads) + (size_t)(token / TILE * TILE) * (p->width / BLOCK);
}

bool ty_product_takes(int rows) { return rows >= ROWS; }

size_t ty_product_work(int width, int tokens, int threads) {
    return 64 + width / BLOCK * (threads * sizeof(struct panel_block) + (tokens + TILE) * sizeof(struct input_block));
}

static inline void round_block(const float *from, struct input_block *to) {
    __m512 low = _mm512_loadu_ps(from), high = _mm512_loadu_ps(from + 16);
    // Compared as integers, a NaN is the largest size, so it reaches the scale and is not lost.
    __m512i sizes = _mm512_max_epi32(_mm512_castps_si512(_mm512_abs_ps(low)), _mm512_castps_si512(_mm512_abs_ps(high)));
    float peak = _mm_cvtss_f32(_mm_castsi128_ps(_mm_cvtsi32_si128(_mm512_reduce_max_epi32(sizes))));
    __m512 inverse = _mm512_set1_ps(peak > 1e-30f ? 127 / peak : 0);
    __m512i a = _mm512_cvtps_epi32(_mm512_mul_ps(low, inverse)), b = _mm512_cvtps_epi32(_mm512_mul_ps(high, inverse));
    _mm_storeu_si128((__m128i *)to->quads, _mm512_cvtsepi32_epi8(a));
    _mm_storeu_si128((__m128i *)to->quads + 1, _mm512_cvtsepi32_epi8(b));
    to->scale = peak * (1 / 127.0f);
    to->offset = (int32_t)(-128u * (uint32_t)_mm512_reduce_add_epi32(_mm512_add_epi32(a, b)));
}

void ty_product_prepare(const struct ty_product *p, int thread, int threads) {
    int64_t blocks = p->width / BLOCK;
    for (int token = 0; token < p->tokens; token++) {
        const float *in = (const float *)(p->in.data + token * p->in.token_stride);
        struct input_block *to = tile_of(p, token, threads) + token % TILE;
        for (int64_t b = blocks * thread / threads; b < blocks * (thread + 1) / threads; b++) {
            round_block(in + b * BLOCK, to + b * TILE);
        }
    }
}

// every_fourth reads 16 bytes from each of rows 0, 4, 8 and 12, and makes them unsigned.
static inline __m512i every_fourth(const char *from, size_t stride) {
    __m512i all = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)from));
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 4 * stride)), 1);
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 8 * stride)), 2);
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from + 12 * stride)), 3);
    return _mm512_xor_si512(all, _mm512_set1_epi8(-128));
}

// The next panel is fetched bit by bit, so that memory is busy all the while: this many cache
// lines of each block while turning, and the rest of its nine while multiplying.
enum { LINES_WHILE_TURNING = 6, LINES = 9 };

// GCC drops calls to a function that only prefetches, unless it is inlined first.
static inline __attribute__((always_inline)) void prefetch(const char *next, int block, int from, int to) {
    for (int line = from; line < to; line++) {
        _mm_prefetch(next + (block * (to - from) + line - from) * 64, _MM_HINT_T1);
    }
}

static void turn(const char *rows, int blocks, struct panel_block *panel) {
    size_t stride = (size_t)blocks * BLOCK_BYTES;
    for (int b = 0; b < blocks; b++) {
        const char *block = rows + b * BLOCK_BYTES;
        prefetch(rows + ROWS * stride, b, 0, LINES_WHILE_TURNING);
#pragma GCC unroll 16
        for (int row = 0; row < ROWS; row++) {
            memcpy(&panel[b].scales[row], block + row * stride, 2);
        }
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            const char *from = block + 2 + 16 * half;
            __m512i r0 = every_fourth(from, stride), r1 = every_fourth(from + stride, stride);
            __m512i r2 = every_fourth(from + 2 * stride, stride), r3 = every_fourth(from + 3 * stride, stride);
            __m512i low01 = _mm512_unpacklo_epi32(r0, r1), high01 = _mm512_unpackhi_epi32(r0, r1);
            __m512i low23 = _mm512_unpacklo_epi32(r2, r3), high23 = _mm512_unpackhi_epi32(r2, r3);
            __m512i *quads = panel[b].quads + 4 * half;
            quads[0] = _mm512_unpacklo_epi64(low01, low23);
            quads[1] = _mm512_unpackhi_epi64(low01, low23);
            quads[2] = _mm512_unpacklo_epi64(high01, high23);
            quads[3] = _mm512_unpackhi_epi64(high01, high23);
        }
    }
}

// pass is one panel against one tile of tokens.
struct pass {
    const struct panel_block *panel;
    const struct input_block *tile;
    int blocks;
    // next is what is left to fetch of the next panel, or NULL.
    const char *next;
    char *out;
    size_t out_stride;
    __mmask16 wanted_rows;
};

// multiply is inlined for each number of tokens, which keeps the sums in registers.
static inline __attribute__((always_inline)) void multiply(const struct pass *pass, const int tokens) {
    __m512 sums[TILE];
#pragma GCC unroll 8
    for (int t = 0; t < tokens; t++) {
        sums[t] = _mm512_setzero_ps();
    }
    for (int b = 0; b < pass->blocks; b++) {
        if (pass->next) {
            prefetch(pass->next, b, LINES_WHILE_TURNING, LINES);
        }
        const struct panel_block *weights = &pass->panel[b];
        const struct input_block *inputs = &pass->tile[b * TILE];
        __m512 scales = _mm512_cvtph_ps(_mm256_load_si256((const __m256i *)weights->scales));
        __m512i dots[TILE];
#pragma GCC unroll 8
        for (int t = 0; t < tokens; t++) {
            dots[t] = _mm512_set1_epi32(inputs[t].offset);
        }
#pragma GCC unroll 8
        for (int q = 0; q < BLOCK / 4; q++) {
#pragma GCC unroll 8
            for (int t = 0; t < tokens; t++) {
                dots[t] = _mm512_dpbusd_epi32(dots[t], weights->quads[q], _mm512_set1_epi32(inputs[t].quads[q]));
            }
        }
#pragma GCC unroll 8
        for (int t = 0; t < tokens; t++) {
            sums[t] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots[t]), _mm512_mul_ps(scales, _mm512_set1_ps(inputs[t].scale)), sums[t]);
        }
    }
#pragma GCC unroll 8
    for (int t = 0; t < tokens; t++) {
        _mm512_mask_storeu_ps(pass->out + t * pass->out_stride, pass->wanted_rows, sums[t]);
    }
}

static void multiply_tile(const struct pass *pass, int tokens) {
    switch (tokens) {
    case 1: multiply(pass, 1); break;
    case 2: multiply(pass, 2); break;
    case 3: multiply(pass, 3); break;
    case 4: multiply(pass, 4); break;
    case 5: multiply(pass, 5); break;
    case 6: multiply(pass, 6); break;
    case 7: multiply(pass, 7); break;
    default: multiply(pass, TILE);
    }
}

void ty_product_finish(const struct ty_product *p, int thread, int threads) {
    int blocks = p->width / BLOCK;
    size_t stride = (size_t)blocks * BLOCK_BYTES;
    int64_t panels = (p->rows + ROWS - 1) / ROWS;
    struct panel_block *panel = panel_of(p, thread);
    for (int64_t i = panels * thread / threads; i < panels * (thread + 1) / threads; i++) {
        // A last panel that is short reaches back into the one before, and writes only its own rows.
        int64_t row = i * ROWS + ROWS <= p->rows ? i * ROWS : p->rows - ROWS;
        const char *weights = p->weights + row * stride;
        turn(weights, blocks, panel);
        for (int token = 0; token < p->tokens; token += TILE) {
            struct pass pass = {
                .panel = panel,
                .tile = tile_of(p, token, threads),
                .blocks = blocks,
                .next = token == 0 ? weights + ROWS * stride + blocks * LINES_WHILE_TURNING * 64 : NULL,
                .out = p->out.data + token * p->out.token_stride + row * sizeof(float),
                .out_stride = p->out.token_stride,
                .wanted_rows = (__mmask16)(0xffff << (i * ROWS - row)),
            };
            multiply_tile(&pass, p->tokens - token);
        }
    }
}

#else

// On other processors the product is left to llama.cpp, and only this first function is called.
bool ty_product_takes(int rows) { return false; }
size_t ty_product_work(int width, int tokens, int threads) { return 0; }
void ty_product_prepare(const struct ty_product *p, int thread, int threads) {}
void ty_product_finish(const struct ty_product *p, int thread, int threads) {}

#endif
