// Attention whose cost follows the keys that a token can see, not the cells of the whole cache.
//
// The queries that share a key head lie side by side in the lanes of a vector. A key is then read
// once for all of them, which suits candidates of one prompt, and softmax needs no sum across lanes.
#pragma once

#include <math.h>

#include "kernel.h"
#include "lanes.h"

enum {
    // BLOCK keys are folded into the running softmax at a time.
    BLOCK = 32,
    // GROUP sums are kept in registers at a time.
    GROUP = 8,
    // SPAN keys' masks are read at a time.
    SPAN = 256,
    F16_MINUS_INFINITY = 0xfc00,
};

// tile is up to LANES queries of one key head, with their softmax so far.
struct tile {
    floats query[TY_MAX_HEAD_SIZE], sum[TY_MAX_HEAD_SIZE];
    floats peak, total;
    // The keys that wait to be folded in, each with a bit for every lane that sees it.
    int waiting, keys[BLOCK], seen_by[BLOCK];
    // The padding keeps the rows from falling into the same cache sets.
    float rows[BLOCK][TY_MAX_HEAD_SIZE + 16] __attribute__((aligned(64)));
};

INLINE char *row_at(struct ty_rows rows, int token, int head) {
    return rows.data + token * rows.token_stride + head * rows.head_stride;
}

// padded_size is a head's size in whole vectors and groups.
INLINE int padded_size(const struct ty_attention *a) { return (a->head_size + 15) / 16 * 16; }

// load_rows widens the waiting keys' rows, and pads them with zeros to whole groups.
TARGET static void load_rows(const struct ty_attention *a, struct tile *t, struct ty_rows from, int head) {
    int size = padded_size(a);
    for (int j = 0; j < t->waiting; j++) {
        const uint16_t *row = (const uint16_t *)row_at(from, t->keys[j], head);
        uint16_t padded[TY_MAX_HEAD_SIZE];
        if (a->head_size < size) {
            memset(padded, 0, size * sizeof *row);
            row = memcpy(padded, row, a->head_size * sizeof *row);
        }
        for (int d = 0; d < size; d += LANES) {
            floats wide = widen(row + d);
            memcpy(&t->rows[j][d], &wide, sizeof wide);
        }
    }
    for (int j = t->waiting; j % GROUP != 0; j++) {
        memset(t->rows[j], 0, size * sizeof(float));
    }
}

TARGET static void score(const struct tile *t, int size, floats *scores) {
    for (int first = 0; first < t->waiting; first += GROUP) {
        floats dots[GROUP] = {0};
        for (int d = 0; d < size; d++) {
            UNROLLED for (int j = 0; j < GROUP; j++) {
                dots[j] += t->query[d] * t->rows[first + j][d];
            }
        }
        UNROLLED for (int j = 0; j < GROUP; j++) {
            scores[first + j] = dots[j];
        }
    }
}

INLINE floats hyperbolic_tangent(floats x) {
    floats small = exp_negative(pick(x < 0, x, -x) * 2), size = (1 - small) / (1 + small);
    return pick(x < 0, -size, size);
}

// soften turns scores into weights, and returns by how much the earlier weights shrink.
TARGET static floats soften(struct tile *t, floats *scores) {
    ints lane_bit;
    for (int lane = 0; lane < LANES; lane++) {
        lane_bit[lane] = 1 << lane;
    }
    floats peak = t->peak;
    for (int j = 0; j < t->waiting; j++) {
        scores[j] = pick((lane_bit & t->seen_by[j]) != 0, scores[j], splat(-INFINITY));
        peak = pick(scores[j] > peak, scores[j], peak);
    }
    floats shrink = exp_negative(t->peak - peak), total = t->total * shrink;
    for (int j = 0; j < t->waiting; j++) {
        scores[j] = exp_negative(scores[j] - peak);
        total += scores[j];
    }
    t->peak = peak;
    t->total = total;
    return shrink;
}

TARGET static void mix(struct tile *t, int size, const floats *weights, floats shrink) {
    for (int first = 0; first < size; first += GROUP) {
        floats sums[GROUP];
        UNROLLED for (int d = 0; d < GROUP; d++) {
            sums[d] = t->sum[first + d] * shrink;
        }
        for (int j = 0; j < t->waiting; j++) {
            UNROLLED for (int d = 0; d < GROUP; d++) {
                sums[d] += weights[j] * t->rows[j][first + d];
            }
        }
        UNROLLED for (int d = 0; d < GROUP; d++) {
            t->sum[first + d] = sums[d];
        }
    }
}

TARGET static void fold(const struct ty_attention *a, struct tile *t, int key_head) {
    floats scores[BLOCK];
    load_rows(a, t, a->k, key_head);
    score(t, a->head_size, scores);
    for (int j = 0; a->cap != 0 && j < t->waiting; j++) {
        scores[j] = a->cap * hyperbolic_tangent(scores[j] / a->cap);
    }
    floats shrink = soften(t, scores);
    load_rows(a, t, a->v, key_head);
    mix(t, padded_size(a), scores, shrink);
    t->waiting = 0;
}

// read_masks finds the lanes that see each of count keys. Query i belongs to token i / group.
TARGET static void read_masks(const struct ty_attention *a, int first, int lanes, int first_key, int count, uint16_t *seen_by) {
    int group = a->heads / a->key_heads;
    memset(seen_by, 0, count * sizeof *seen_by);
    for (int lane = 0; lane < lanes;) {
        int token = (first + lane) / group, end = (token + 1) * group - first;
        end = end < lanes ? end : lanes;
        uint16_t bits = (1 << end) - (1 << lane);
        const uint16_t *mask = (const uint16_t *)row_at(a->mask, token, 0) + first_key;
        for (int j = 0; j < count; j++) {
            seen_by[j] |= mask[j] == F16_MINUS_INFINITY ? 0 : bits;
        }
        lane = end;
    }
}

// prefetch asks for a key's rows a block before they are read. The cache holds them far apart.
INLINE void prefetch(const struct ty_attention *a, int key, int key_head) {
    for (int byte = 0; key < a->keys && byte < 2 * a->head_size; byte += 64) {
        __builtin_prefetch(row_at(a->k, key, key_head) + byte);
        __builtin_prefetch(row_at(a->v, key, key_head) + byte);
    }
}

TARGET static void fold_visible_keys(const struct ty_attention *a, struct tile *t, int key_head, int first, int lanes) {
    for (int first_key = 0; first_key < a->keys; first_key += SPAN) {
        int count = a->keys - first_key < SPAN ? a->keys - first_key : SPAN;
        uint16_t seen_by[SPAN];
        read_masks(a, first, lanes, first_key, count, seen_by);
        for (int j = 0; j < count; j++) {
            if (seen_by[j] == 0) {
                continue;
            }
            prefetch(a, first_key + j + BLOCK, key_head);
            t->keys[t->waiting] = first_key + j;
            t->seen_by[t->waiting] = seen_by[j];
            if (++t->waiting == BLOCK) {
                fold(a, t, key_head);
            }
        }
    }
    fold(a, t, key_head);
}

TARGET static void attend_tile(const struct ty_attention *a, int key_head, int first, int lanes) {
    int group = a->heads / a->key_heads;
    struct tile t;
    memset(t.query, 0, a->head_size * sizeof(floats));
    memset(t.sum, 0, padded_size(a) * sizeof(floats));
    // A finite peak keeps a lane that has seen no key yet free of NaN.
    t.peak = splat(-1e30f);
    t.total = splat(0);
    t.waiting = 0;
    for (int lane = 0; lane < lanes; lane++) {
        const float *q = (const float *)row_at(a->q, (first + lane) / group, key_head * group + (first + lane) % group);
        for (int d = 0; d < a->head_size; d++) {
            t.query[d][lane] = q[d] * a->scale;
        }
    }

    fold_visible_keys(a, &t, key_head, first, lanes);

    for (int lane = 0; lane < lanes; lane++) {
        float *out = (float *)row_at(a->out, (first + lane) / group, key_head * group + (first + lane) % group);
        float scale = t.total[lane] == 0 ? 0 : 1 / t.total[lane];
        for (int d = 0; d < a->head_size; d++) {
            out[d] = t.sum[d][lane] * scale;
        }
    }
}

INLINE int queries_of(const struct ty_attention *a) { return a->tokens * (a->heads / a->key_heads); }

// Later tokens see more keys. Their tiles come first, so that the job ends on small items.
TARGET static void attend_item(const void *job, int item, int thread) {
    const struct ty_attention *a = job;
    int queries = queries_of(a), tiles = (queries + LANES - 1) / LANES, first = (tiles - 1 - item % tiles) * LANES;
    attend_tile(a, item / tiles, first, queries - first < LANES ? queries - first : LANES);
}

TARGET static void attend(struct ty_crew *crew, const struct ty_attention *a) {
    ty_crew_run(crew, attend_item, a, (queries_of(a) + LANES - 1) / LANES * a->key_heads);
}
