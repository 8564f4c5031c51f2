// The two passes that touch every logit. They are written over fixed lanes, so that the compiler
// turns them into whatever vector instructions it may use.
#include "scan.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { LANES = 16 };

// exp_negative is within 3e-7 of exp(x), relatively, for x <= 0, and is 0 below -87. NaN stays NaN.
static inline float exp_negative(float x) {
    // Adding this rounds to an integer, which lands in the low bits with a float's exponent bias.
    const float rounder = 12582912.0f + 127.0f;
    float shifted = x * 1.44269504f + rounder;
    float n = shifted - rounder;
    float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    float series = 1 + r * (1 + r * (0.5f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f))))));
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits <<= 23;
    float result;
    memcpy(&result, &bits, sizeof result);
    result *= series;
    memcpy(&bits, &result, sizeof bits);
    bits &= -(uint32_t)!(x < -87.0f);
    memcpy(&result, &bits, sizeof result);
    return result;
}

void ty_column_peaks(const float *restrict logits, int count, float *restrict peaks) {
    for (int column = 0; column < TY_COLUMNS; column++) {
        peaks[column] = -INFINITY;
    }
    for (int row = 0; row < count; row += TY_COLUMNS) {
        int width = count - row < TY_COLUMNS ? count - row : TY_COLUMNS;
        for (int column = 0; column < width; column++) {
            float logit = logits[row + column];
            peaks[column] = logit > peaks[column] ? logit : peaks[column];
        }
    }
}

double ty_weigh(const float *restrict logits, int count, float peak, float scale, float *restrict weights) {
    for (int i = 0; i < count; i++) {
        weights[i] = exp_negative((logits[i] - peak) * scale);
    }
    double sums[LANES] = {0}, sum = 0;
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += weights[i + lane];
        }
    }
    for (; i < count; i++) {
        sum += weights[i];
    }
    for (int lane = 0; lane < LANES; lane++) {
        sum += sums[lane];
    }
    return sum;
}
