// The search of Q4_K and Q5_K, for the line scale * level + base that best fits a run of 32. It tries
// a series of grids, fits a line to each grid's levels by weighted least squares, and keeps the best.
// Every product and sum is in llama-quantize's order: change none, however equal on paper.
#pragma once

#include "runs.h"

// Each step of a search waits for the one before it, so two groups of LANES runs take turns: one
// keeps the processor busy while the other's divisions and sums are under way.
enum { GROUPS = 2, AFFINE_RUNS = GROUPS * LANES };

#define EACH_GROUP(g) UNROLL for (int g = 0; g < GROUPS; g++)

// A grid gives a weight the level nearest to gain * (x - origin).
typedef struct {
    floats gain, origin;
} grid;

// A line has a base of zero or less, since the formats store its negative without a sign.
typedef struct {
    floats scale, base;
} line;

// A group is the state of a search, a run to a lane.
typedef struct {
    floats x[32], importance[32];
    floats sum_w, sum_wx; // w is the importance
    bounds bounds;
    ints varied; // false for a run that its base alone describes
    // The trial under way.
    grid grid;
    floats levels[32];
    line line;
    ints solvable;
    floats error;
    // The best trial so far.
    grid best_grid;
    line best_line;
    floats best_error;
} group;

typedef struct {
    floats wl, wll, wlx; // l is the level
} level_sums;

// weigh makes large weights count more, without letting small ones count for nothing.
INLINE void weigh(group *r) {
    floats squares = {0};
    for (int i = 0; i < 32; i++) squares += r->x[i] * r->x[i];
    floats rms = square_root(squares / 32.0f), sum_w = {0}, sum_wx = {0};
    for (int i = 0; i < 32; i++) {
        floats w = r->importance[i] = rms + magnitude(r->x[i]);
        sum_w += w;
        sum_wx += w * r->x[i];
    }
    r->sum_w = sum_w;
    r->sum_wx = sum_wx;
}

INLINE level_sums sum_levels(group *r, grid g, int top, int quick) {
    level_sums s = {{0}, {0}, {0}};
    _Pragma("GCC unroll 4") for (int i = 0; i < 32; i++) {
        floats x = r->x[i], place = g.gain * (x - g.origin);
        floats l = quick ? quick_level(place, 0, top) : to_floats(level(place, 0, top));
        floats wl = r->importance[i] * l;
        r->levels[i] = l;
        s.wl += wl;
        s.wll += wl * l;
        s.wlx += wl * x;
    }
    return s;
}

// try_grid sets the levels. The two ends of a run tell whether all of it may be rounded the quick way.
INLINE level_sums try_grid(group *r, grid g, int top) {
    r->grid = g;
    floats reach = greater(magnitude(r->bounds.low - g.origin), magnitude(r->bounds.high - g.origin));
    if (any(~(magnitude(g.gain) * reach < 0x1p21f))) return sum_levels(r, g, top, 0);
    return sum_levels(r, g, top, 1);
}

// solve sets the least-squares line, through zero where its base would be positive.
INLINE void solve(group *r, level_sums s) {
    floats determinant = r->sum_w * s.wll - s.wl * s.wl;
    floats base = (s.wll * r->sum_wx - s.wl * s.wlx) / determinant;
    floats scale = (r->sum_w * s.wlx - r->sum_wx * s.wl) / determinant;
    ints raised = base > 0.0f;
    r->line = (line){pick(raised, s.wlx / s.wll, scale), pick(raised, splat(0), base)};
    r->solvable = determinant > 0.0f;
}

INLINE void measure_errors(group r[GROUPS]) {
    floats sum[GROUPS] = {{0}};
    _Pragma("GCC unroll 4") for (int i = 0; i < 32; i++) {
        EACH_GROUP(g) {
            floats miss = r[g].line.scale * r[g].levels[i] + r[g].line.base - r[g].x[i];
            sum[g] += r[g].importance[i] * (miss * miss);
        }
    }
    EACH_GROUP(g) r[g].error = sum[g];
}

INLINE void keep_better(group *r) {
    ints better = r->varied & r->solvable & (r->error < r->best_error);
    r->best_error = pick(better, r->error, r->best_error);
    r->best_line.scale = pick(better, r->line.scale, r->best_line.scale);
    r->best_line.base = pick(better, r->line.base, r->best_line.base);
    r->best_grid.gain = pick(better, r->grid.gain, r->best_grid.gain);
    r->best_grid.origin = pick(better, r->grid.origin, r->best_grid.origin);
}

// begin makes the first trial: the line from the lowest weight, or zero, to the highest.
INLINE void begin(group *r, const floats *runs, int top) {
    spread(r->x, runs, 32);
    weigh(r);
    r->bounds = bounds_of(r->x, 32);
    floats low = lesser(splat(0), r->bounds.low), gain = (float)top / (r->bounds.high - low);
    r->varied = r->bounds.high != low;
    r->best_grid = (grid){pick(r->varied, gain, splat(0)), low};
    r->best_line = r->line = (line){pick(r->varied, 1.0f / gain, splat(0)), low};
    try_grid(r, r->best_grid, top);
}

// search_affine fits AFFINE_RUNS runs to levels from 0 to top. Its grids start at the best base so
// far, and stretch a run over top + first levels, then over a tenth of a level more at each step.
INLINE void search_affine(group r[GROUPS], const floats *runs, int top, float first, int steps) {
    for (int g = 0; g < GROUPS; g++) begin(&r[g], runs + 32 * g, top);
    measure_errors(r);
    EACH_GROUP(g) r[g].best_error = r[g].error;

    for (int step = 0; step < steps; step++) {
        float span = first + 0.1f * step + top;
        grid next[GROUPS];
        EACH_GROUP(g) next[g] = (grid){span / (r[g].bounds.high - r[g].best_line.base), r[g].best_line.base};
        EACH_GROUP(g) solve(&r[g], try_grid(&r[g], next[g], top));
        measure_errors(r);
        EACH_GROUP(g) keep_better(&r[g]);
    }
}
