// The search of Q4_K and Q5_K, for the line scale * level + base that best fits a run of 32. It tries
// a series of grids, fits a line to each grid's levels by weighted least squares, and keeps the best.
// Every product and sum is in llama-quantize's order: change none, however equal on paper.
#pragma once

#include "runs.h"

// A grid gives a weight the level nearest to gain * (x - origin).
typedef struct {
    floats gain, origin;
} grid;

// A line has a base of zero or less, since the formats store its negative without a sign.
typedef struct {
    floats scale, base;
} line;

typedef struct {
    line line;
    grid grid; // the one that the line was fitted to
} affine_fit;

typedef struct {
    floats x[32], importance[32];
    floats levels[32]; // under the grid being tried
    floats sum_w, sum_wx; // w is the importance
    bounds bounds;
} affine_runs;

typedef struct {
    floats wl, wll, wlx; // l is the level
} level_sums;

// weigh makes large weights count more, without letting small ones count for nothing.
INLINE void weigh(affine_runs *r) {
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

INLINE level_sums sum_levels(affine_runs *r, grid g, int top, int quick) {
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
INLINE level_sums try_grid(affine_runs *r, grid g, int top) {
    floats reach = greater(magnitude(r->bounds.low - g.origin), magnitude(r->bounds.high - g.origin));
    if (any(~(magnitude(g.gain) * reach < 0x1p21f))) return sum_levels(r, g, top, 0);
    return sum_levels(r, g, top, 1);
}

INLINE floats error_of(const affine_runs *r, line l) {
    floats sum = {0};
    _Pragma("GCC unroll 8") for (int i = 0; i < 32; i++) {
        floats miss = l.scale * r->levels[i] + l.base - r->x[i];
        sum += r->importance[i] * (miss * miss);
    }
    return sum;
}

// solve returns the least-squares line, through zero where its base would be positive.
INLINE line solve(const affine_runs *r, level_sums s, ints *solvable) {
    floats determinant = r->sum_w * s.wll - s.wl * s.wl;
    floats base = (s.wll * r->sum_wx - s.wl * s.wlx) / determinant;
    floats scale = (r->sum_w * s.wlx - r->sum_wx * s.wl) / determinant;
    *solvable = determinant > 0.0f;
    ints raised = base > 0.0f;
    if (!any(raised)) return (line){scale, base};
    return (line){pick(raised, s.wlx / s.wll, scale), pick(raised, splat(0), base)};
}

// search_affine fits LANES runs to levels from 0 to top. Its grids stretch a run over top + first
// levels, and then over a tenth of a level more at each step.
INLINE affine_fit search_affine(const floats *runs, int top, float first, int steps) {
    affine_runs r;
    spread(r.x, runs, 32);
    weigh(&r);
    r.bounds = bounds_of(r.x, 32);
    floats high = r.bounds.high, low = lesser(splat(0), r.bounds.low);
    ints varied = high != low;

    floats gain = (float)top / (high - low);
    affine_fit best = {{pick(varied, 1.0f / gain, splat(0)), low}, {pick(varied, gain, splat(0)), low}};
    try_grid(&r, best.grid, top);
    floats least = error_of(&r, best.line);

    for (int step = 0; step < steps; step++) {
        // Each grid starts at the best base so far, so the steps cannot run side by side.
        grid g = {(first + 0.1f * step + top) / (high - best.line.base), best.line.base};
        ints solvable;
        line l = solve(&r, try_grid(&r, g, top), &solvable);
        floats error = error_of(&r, l);
        ints better = varied & solvable & (error < least);
        least = pick(better, error, least);
        best.line = (line){pick(better, l.scale, best.line.scale), pick(better, l.base, best.line.base)};
        best.grid = (grid){pick(better, g.gain, best.grid.gain), pick(better, g.origin, best.grid.origin)};
    }
    return best;
}
