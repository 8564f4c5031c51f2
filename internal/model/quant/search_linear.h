// The search of Q6_K, for the scale * level that best fits a run of 16, with levels from -32 to 31.
// A weight's importance is its square. As in search_affine.h, the order of every operation is fixed.
#pragma once

#include "runs.h"

// Runs and scales of a smaller magnitude count as zero.
#define NEGLIGIBLE 1e-15f

typedef struct {
    floats scale;
    floats gain; // of the grid that the scale was fitted to; zero for a negligible run
} linear_fit;

typedef struct {
    floats x[16], w[16], wx[16]; // w is the importance
} linear_runs;

typedef struct {
    floats wxl, wll; // l is the level
} linear_sums;

// The gain is at most 33 over the run's peak, so the quick rounding always holds.
INLINE linear_sums try_gain(const linear_runs *r, floats gain) {
    linear_sums s = {{0}, {0}};
    UNROLL for (int i = 0; i < 16; i++) {
        floats l = quick_level(gain * r->x[i], -32, 31);
        s.wxl += r->wx[i] * l;
        s.wll += r->w[i] * l * l;
    }
    return s;
}

// search_linear fits LANES runs. Its grids put the peak at level -32, and then at each tenth of a
// level from -31.1 to -32.9.
INLINE linear_fit search_linear(const floats *runs) {
    linear_runs r;
    spread(r.x, runs, 16);
    for (int i = 0; i < 16; i++) {
        r.w[i] = r.x[i] * r.x[i];
        r.wx[i] = r.w[i] * r.x[i];
    }
    floats extreme = peak(r.x, 16);

    linear_fit best = {.gain = -32.0f / extreme};
    linear_sums s = try_gain(&r, best.gain);
    best.scale = pick(s.wll != 0.0f, s.wxl / s.wll, splat(0));
    // The part of the run's weighted energy that the fit explains.
    floats explained = best.scale * s.wxl;

    for (int tenths = -9; tenths <= 9; tenths++) {
        if (tenths == 0) continue;
        floats gain = -(32 + 0.1f * tenths) / extreme;
        s = try_gain(&r, gain);
        floats scale = s.wxl / s.wll;
        ints better = (s.wll > 0.0f) & (s.wxl * s.wxl > explained * s.wll);
        explained = pick(better, scale * s.wxl, explained);
        best = (linear_fit){pick(better, scale, best.scale), pick(better, gain, best.gain)};
    }
    ints negligible = magnitude(extreme) < NEGLIGIBLE;
    return (linear_fit){pick(negligible, splat(0), best.scale), pick(negligible, splat(0), best.gain)};
}
