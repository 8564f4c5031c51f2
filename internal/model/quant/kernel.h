// The kernels as Go sees them. Each is tile.h compiled for one vector width.
#pragma once

#include <stddef.h>
#include <stdint.h>

// GGUF's ids, as in type.go.
enum {
    TYPE_F32 = 0,
    TYPE_F16 = 1,
    TYPE_Q5_0 = 6,
    TYPE_Q5_1 = 7,
    TYPE_Q8_0 = 8,
    TYPE_Q4_K = 12,
    TYPE_Q5_K = 13,
    TYPE_Q6_K = 14,
    TYPE_BF16 = 30,
};

// A kernel returns these bits, or 0 when every weight was stored.
enum { QUANT_NOT_FINITE = 1, QUANT_OVERFLOW = 2 };

// The caller has checked that dst and src both hold n weights, in one or more whole blocks.
int quant_portable(uint8_t *dst, size_t dst_size, int to, const uint8_t *src, int from, size_t n);
int quant_avx2(uint8_t *dst, size_t dst_size, int to, const uint8_t *src, int from, size_t n);
int quant_avx512(uint8_t *dst, size_t dst_size, int to, const uint8_t *src, int from, size_t n);

// These add left (rows by rank) times right (rank by columns) to w (rows by columns).
void product_portable(float *w, const float *left, const float *right, size_t rows, size_t columns, size_t rank);
void product_avx2(float *w, const float *left, const float *right, size_t rows, size_t columns, size_t rank);
void product_avx512(float *w, const float *left, const float *right, size_t rows, size_t columns, size_t rank);
