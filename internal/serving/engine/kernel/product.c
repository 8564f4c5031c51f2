// The product of quantized weights with a batch, for processors with AVX-512 VNNI.
//
// Sixteen rows of weights at a time are turned so that each has a lane. One instruction then adds
// four products to all sixteen sums, and nothing is summed across lanes. The weights are turned as
// they are read, so they stay in the mapped file and take no memory of their own.
#include "kernel.h"

#if defined(__AVX512VNNI__) && defined(__AVX512BW__)

#include "panel.h"

// TILE tokens' sums are kept in registers at a time.
enum { TILE = 8 };

// input_block is a block of one token's input, rounded to signed bytes.
struct input_block {
    int32_t quads[QUADS];
    float scale;
    // These take out again what making the weights unsigned has added.
    union {
        // -128 times the sum of the bytes: of all for Q8_0, of each half for Q6_K.
        int32_t offsets[2];
        // The sum of the values, for Q4_K.
        float sum;
    };
};

// The work area holds a panel for each thread, then the inputs by tile, block and token.
static struct panel_block *panel_of(const struct ty_product *p, int thread) {
    return (struct panel_block *)(((uintptr_t)p->work + 63) & ~(uintptr_t)63) + thread * (p->width / BLOCK);
}

static struct input_block *tile_of(const struct ty_product *p, int token, int threads) {
    return (struct input_block *)panel_of(p, threads) + (size_t)(token / TILE * TILE) * (p->width / BLOCK);
}

bool ty_product_takes(int type, int rows) { return rows >= ROWS && (type == TY_Q8_0 || type == TY_Q4_K || type == TY_Q6_K); }

size_t ty_product_work(int width, int tokens, int threads) {
    return 64 + width / BLOCK * (threads * sizeof(struct panel_block) + (tokens + TILE) * sizeof(struct input_block));
}

INLINE int32_t offset_of(__m512i levels) { return (int32_t)(-128u * (uint32_t)_mm512_reduce_add_epi32(levels)); }

INLINE void round_block(enum ty_weights type, const float *from, struct input_block *to) {
    __m512 low = _mm512_loadu_ps(from), high = _mm512_loadu_ps(from + 16);
    // Compared as integers, a NaN is the largest size, so it reaches the scale and is not lost.
    __m512i sizes = _mm512_max_epi32(_mm512_castps_si512(_mm512_abs_ps(low)), _mm512_castps_si512(_mm512_abs_ps(high)));
    float peak = _mm_cvtss_f32(_mm_castsi128_ps(_mm_cvtsi32_si128(_mm512_reduce_max_epi32(sizes))));
    __m512 inverse = _mm512_set1_ps(peak > 1e-30f ? 127 / peak : 0);
    __m512i a = _mm512_cvtps_epi32(_mm512_mul_ps(low, inverse)), b = _mm512_cvtps_epi32(_mm512_mul_ps(high, inverse));
    _mm_storeu_si128((__m128i *)to->quads, _mm512_cvtsepi32_epi8(a));
    _mm_storeu_si128((__m128i *)to->quads + 1, _mm512_cvtsepi32_epi8(b));
    to->scale = peak * (1 / 127.0f);
    switch (type) {
    case TY_Q8_0: to->offsets[0] = offset_of(_mm512_add_epi32(a, b)); break;
    case TY_Q4_K: to->sum = to->scale * _mm512_reduce_add_epi32(_mm512_add_epi32(a, b)); break;
    case TY_Q6_K: to->offsets[0] = offset_of(a), to->offsets[1] = offset_of(b); break;
    }
}

void ty_product_prepare(const struct ty_product *p, int thread, int threads) {
    int64_t blocks = p->width / BLOCK;
    for (int token = 0; token < p->tokens; token++) {
        const float *in = (const float *)(p->in.data + token * p->in.token_stride);
        struct input_block *to = tile_of(p, token, threads) + token % TILE;
        for (int64_t b = blocks * thread / threads; b < blocks * (thread + 1) / threads; b++) {
            round_block(p->type, in + b * BLOCK, to + b * TILE);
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

// add_block adds one block's products to each token's sums, in as many parts as the block has scales.
INLINE void add_block(enum ty_weights type, const struct panel_block *weights, const struct input_block *inputs, int tokens, __m512 *sums) {
    const int parts = type == TY_Q6_K ? 2 : 1;
    UNROLLED for (int part = 0; part < parts; part++) {
        __m512i dots[TILE];
        UNROLLED for (int t = 0; t < tokens; t++) {
            dots[t] = _mm512_set1_epi32(type == TY_Q4_K ? 0 : inputs[t].offsets[part]);
        }
        UNROLLED for (int q = part * QUADS / parts; q < (part + 1) * QUADS / parts; q++) {
            UNROLLED for (int t = 0; t < tokens; t++) {
                dots[t] = _mm512_dpbusd_epi32(dots[t], weights->quads[q], _mm512_set1_epi32(inputs[t].quads[q]));
            }
        }
        __m512 scales = type == TY_Q8_0   ? _mm512_cvtph_ps(_mm256_load_si256((const __m256i *)weights->q8.scales))
                        : type == TY_Q4_K ? weights->q4.scales
                                          : weights->q6.scales[part];
        UNROLLED for (int t = 0; t < tokens; t++) {
            sums[t] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots[t]), scales * _mm512_set1_ps(inputs[t].scale), sums[t]);
            if (type == TY_Q4_K) {
                sums[t] = _mm512_fnmadd_ps(weights->q4.minimums, _mm512_set1_ps(inputs[t].sum), sums[t]);
            }
        }
    }
}

INLINE void multiply(enum ty_weights type, const struct pass *pass, int tokens) {
    __m512 sums[TILE];
    UNROLLED for (int t = 0; t < tokens; t++) {
        sums[t] = _mm512_setzero_ps();
    }
    for (int b = 0; b < pass->blocks; b++) {
        if (pass->next) {
            prefetch(pass->next, b, LINES_WHILE_MULTIPLYING);
        }
        add_block(type, &pass->panel[b], &pass->tile[b * TILE], tokens, sums);
    }
    UNROLLED for (int t = 0; t < tokens; t++) {
        _mm512_mask_storeu_ps(pass->out + t * pass->out_stride, pass->wanted_rows, sums[t]);
    }
}

// multiply_tile makes the number of tokens a constant, which keeps the sums in registers.
INLINE void multiply_tile(enum ty_weights type, const struct pass *pass, int tokens) {
    switch (tokens) {
    case 1: multiply(type, pass, 1); break;
    case 2: multiply(type, pass, 2); break;
    case 3: multiply(type, pass, 3); break;
    case 4: multiply(type, pass, 4); break;
    case 5: multiply(type, pass, 5); break;
    case 6: multiply(type, pass, 6); break;
    case 7: multiply(type, pass, 7); break;
    default: multiply(type, pass, TILE);
    }
}

INLINE void finish(enum ty_weights type, const struct ty_product *p, int thread, int threads) {
    int blocks = p->width / BLOCK;
    size_t stride = row_bytes(type, blocks);
    int64_t panels = (p->rows + ROWS - 1) / ROWS;
    struct panel_block *panel = panel_of(p, thread);
    for (int64_t i = panels * thread / threads; i < panels * (thread + 1) / threads; i++) {
        // A last panel that is short reaches back into the one before, and writes only its own rows.
        int64_t row = i * ROWS + ROWS <= p->rows ? i * ROWS : p->rows - ROWS;
        const char *weights = p->weights + row * stride;
        turn(type, weights, blocks, panel);
        for (int token = 0; token < p->tokens; token += TILE) {
            struct pass pass = {
                .panel = panel,
                .tile = tile_of(p, token, threads),
                .blocks = blocks,
                .next = token == 0 ? weights + ROWS * stride + blocks * lines_while_turning(type) * 64 : NULL,
                .out = p->out.data + token * p->out.token_stride + row * sizeof(float),
                .out_stride = p->out.token_stride,
                .wanted_rows = (__mmask16)(0xffff << (i * ROWS - row)),
            };
            multiply_tile(type, &pass, p->tokens - token);
        }
    }
}

void ty_product_finish(const struct ty_product *p, int thread, int threads) {
    switch (p->type) {
    case TY_Q8_0: finish(TY_Q8_0, p, thread, threads); break;
    case TY_Q4_K: finish(TY_Q4_K, p, thread, threads); break;
    case TY_Q6_K: finish(TY_Q6_K, p, thread, threads); break;
    }
}

#else

// On other processors the product is left to llama.cpp, and only this first function is called.
bool ty_product_takes(int type, int rows) { return false; }
size_t ty_product_work(int width, int tokens, int threads) { return 0; }
void ty_product_prepare(const struct ty_product *p, int thread, int threads) {}
void ty_product_finish(const struct ty_product *p, int thread, int threads) {}

#endif
