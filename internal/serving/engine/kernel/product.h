// The product of quantized weights with a batch. Beside what lanes.h needs, the includer defines X86, packed,
// TILE and every_fourth, and VNNI if the processor has it.
//
// A panel of weights at a time is turned so that each row has a lane. A step then adds to all its rows' sums,
// and nothing is summed across lanes. The weights are turned as they are read, so they stay in the mapped file
// and take no memory of their own.
#pragma once

#include "input.h"
#include "panel.h"

// ROUNDED_BLOCKS blocks of a tile's input make an item of work.
enum { ROUNDED_BLOCKS = 512 / TILE };

// FOR_TYPE calls an INLINE function with the type as a constant.
#define FOR_TYPE(type, function, ...)                    \
    switch (type) {                                      \
    case TY_Q8_0: function(TY_Q8_0, __VA_ARGS__); break; \
    case TY_Q4_K: function(TY_Q4_K, __VA_ARGS__); break; \
    case TY_Q6_K: function(TY_Q6_K, __VA_ARGS__); break; \
    }

// job is a product with its work area, which holds a panel for each thread and then the tiles.
struct job {
    struct ty_product p;
    int blocks, tiles;
    panel_block *panels;
    tile_block *inputs;
};

INLINE struct job job_for(const struct ty_product *p) {
    return (struct job){.p = *p, .blocks = p->width / BLOCK_VALUES, .tiles = (p->tokens + TILE - 1) / TILE};
}

TARGET static size_t product_work(const struct ty_product *p, int threads) {
    struct job j = job_for(p);
    return 64 + j.blocks * (threads * sizeof(panel_block) + j.tiles * sizeof(tile_block));
}

INLINE int items_in_tile(const struct job *j) { return (j->blocks + ROUNDED_BLOCKS - 1) / ROUNDED_BLOCKS; }

INLINE void round_inputs(enum ty_weights type, const struct job *j, int item) {
    int tile = item / items_in_tile(j), first = item % items_in_tile(j) * ROUNDED_BLOCKS;
    int end = first + ROUNDED_BLOCKS < j->blocks ? first + ROUNDED_BLOCKS : j->blocks;
    tile_block *to = j->inputs + (size_t)tile * j->blocks;
    for (int token = tile * TILE; token < (tile + 1) * TILE && token < j->p.tokens; token++) {
        const float *in = (const float *)(j->p.in.data + token * j->p.in.token_stride);
        for (int b = first; b < end; b++) {
            round_block(type, in + b * BLOCK_VALUES, &to[b][token % TILE]);
        }
    }
}

TARGET static void round_item(const void *job, int item, int thread) {
    const struct job *j = job;
    FOR_TYPE(j->p.type, round_inputs, j, item)
}

// pass is one panel against one tile of tokens.
struct pass {
    panel_block *panel;
    tile_block *tile;
    int blocks;
    // next is what is left to fetch of the next panel, or NULL.
    const char *next;
    char *out;
    size_t out_stride;
};

// add_part adds to each token's sums the products of a block, or of the half of one that has a scale of its own.
INLINE void add_part(enum ty_weights type, const panel_block panel, const tile_block tile, int part, int parts, int tokens,
                     floats sums[][VECTORS]) {
    const int steps = QUADS / parts;
    packed dots[TILE][VECTORS];
    UNROLLED for (int t = 0; t < tokens; t++) {
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            dots[t][v] = X86(set1_epi32)(type == TY_Q4_K ? 0 : tile[t].offsets[part]);
        }
    }
    UNROLLED for (int w = part * steps; w < (part + 1) * steps; w++) {
        UNROLLED for (int t = 0; t < tokens; t++) {
            packed inputs = X86(set1_epi32)(tile[t].words[w]);
            UNROLLED for (int v = 0; v < VECTORS; v++) {
                dots[t][v] = add_products(type, dots[t][v], (packed)panel[v].words[w], inputs);
            }
        }
    }
    UNROLLED for (int v = 0; v < VECTORS; v++) {
        const struct weight_block *weights = &panel[v];
        floats scales = type == TY_Q8_0 ? widen(weights->q8.scales) : type == TY_Q4_K ? weights->q4.scales : weights->q6.scales[part];
        UNROLLED for (int t = 0; t < tokens; t++) {
            const struct input_block *inputs = &tile[t];
            sums[t][v] = X86(fmadd_ps)(to_floats(total(type, dots[t][v])), scales * inputs->scale, sums[t][v]);
            if (type == TY_Q4_K) {
                sums[t][v] = X86(fnmadd_ps)(weights->q4.minimums, splat(inputs->sum), sums[t][v]);
            }
        }
    }
}

INLINE void multiply_tokens(enum ty_weights type, const struct pass *pass, int tokens) {
    const int parts = type == TY_Q6_K ? 2 : 1;
    floats sums[TILE][VECTORS] = {0};
    for (int b = 0; b < pass->blocks; b++) {
        if (pass->next) {
            prefetch_lines(pass->next, b, LINES_WHILE_MULTIPLYING);
        }
        UNROLLED for (int part = 0; part < parts; part++) {
            add_part(type, pass->panel[b], pass->tile[b], part, parts, tokens, sums);
        }
    }
    UNROLLED for (int t = 0; t < tokens; t++) {
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            X86(storeu_ps)((float *)(pass->out + t * pass->out_stride) + v * LANES, sums[t][v]);
        }
    }
}

// multiply_tile makes the number of tokens a constant, which keeps the sums in registers.
INLINE void multiply_tile(enum ty_weights type, const struct pass *pass, int tokens) {
    switch (tokens) {
    case 1: multiply_tokens(type, pass, 1); break;
    case 2: multiply_tokens(type, pass, 2); break;
    case 3: multiply_tokens(type, pass, 3); break;
#if TILE == 8
    case 4: multiply_tokens(type, pass, 4); break;
    case 5: multiply_tokens(type, pass, 5); break;
    case 6: multiply_tokens(type, pass, 6); break;
    case 7: multiply_tokens(type, pass, 7); break;
#endif
    default: multiply_tokens(type, pass, TILE);
    }
}

INLINE void multiply_panel(enum ty_weights type, const struct job *j, int row, panel_block *panel) {
    size_t stride = row_bytes(type, j->blocks);
    const char *weights = j->p.weights + row * stride;
    turn(type, weights, j->blocks, panel);
    for (int tile = 0; tile < j->tiles; tile++) {
        struct pass pass = {
            .panel = panel,
            .tile = j->inputs + (size_t)tile * j->blocks,
            .blocks = j->blocks,
            .next = tile == 0 ? weights + TY_PANEL_ROWS * stride + j->blocks * lines_while_turning(type) * 64 : NULL,
            .out = j->p.out.data + tile * TILE * j->p.out.token_stride + row * sizeof(float),
            .out_stride = j->p.out.token_stride,
        };
        multiply_tile(type, &pass, j->p.tokens - tile * TILE);
    }
}

TARGET static void multiply_item(const void *job, int item, int thread) {
    const struct job *j = job;
    // A last panel that is short reaches back into the one before, and writes the same values there.
    int row = (item + 1) * TY_PANEL_ROWS <= j->p.rows ? item * TY_PANEL_ROWS : j->p.rows - TY_PANEL_ROWS;
    FOR_TYPE(j->p.type, multiply_panel, j, row, j->panels + (size_t)thread * j->blocks)
}

TARGET static void multiply(struct ty_crew *crew, const struct ty_product *p) {
    struct job j = job_for(p);
    j.panels = (panel_block *)(((uintptr_t)p->work + 63) / 64 * 64);
    j.inputs = (tile_block *)(j.panels + (size_t)ty_crew_threads(crew) * j.blocks);
    ty_crew_run(crew, round_item, &j, j.tiles * items_in_tile(&j));
    ty_crew_run(crew, multiply_item, &j, (p->rows + TY_PANEL_ROWS - 1) / TY_PANEL_ROWS);
}
