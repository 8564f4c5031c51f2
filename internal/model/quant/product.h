// The kernel named PRODUCT_KERNEL, which adds the product of two thin matrices to a third. Each weight
// gets its terms in the order of the rank, so that all vector widths round alike.
#pragma once

enum { PRODUCT_ROWS = 4, PRODUCT_VECTORS = LANES == 16 ? 4 : 2 };

// add_tile keeps a tile of so many rows and vectors in registers while all its terms are added.
INLINE void add_tile(float *w, const float *left, const float *right, size_t columns, size_t rank, int rows, int vectors) {
    floats sums[PRODUCT_ROWS][PRODUCT_VECTORS];
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = load_floats(w + r * columns + v * LANES);
    }
    for (size_t k = 0; k < rank; k++) {
        UNROLL for (int r = 0; r < rows; r++) {
            floats factor = splat(left[r * rank + k]);
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] += factor * load_floats(right + k * columns + v * LANES);
        }
    }
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) store_floats(w + r * columns + v * LANES, sums[r][v]);
    }
}

INLINE void add_rows(float *w, const float *left, const float *right, size_t columns, size_t rank, int rows) {
    size_t c = 0;
    for (; c + PRODUCT_VECTORS * LANES <= columns; c += PRODUCT_VECTORS * LANES) {
        add_tile(w + c, left, right + c, columns, rank, rows, PRODUCT_VECTORS);
    }
    for (; c + LANES <= columns; c += LANES) add_tile(w + c, left, right + c, columns, rank, rows, 1);
    for (; c < columns; c++) {
        for (int r = 0; r < rows; r++) {
            for (size_t k = 0; k < rank; k++) w[r * columns + c] += left[r * rank + k] * right[k * columns + c];
        }
    }
}

TARGET void PRODUCT_KERNEL(float *w, const float *left, const float *right, size_t rows, size_t columns, size_t rank) {
    size_t r = 0;
    for (; r + PRODUCT_ROWS <= rows; r += PRODUCT_ROWS) add_rows(w + r * columns, left + r * rank, right, columns, rank, PRODUCT_ROWS);
    for (; r < rows; r++) add_rows(w + r * columns, left + r * rank, right, columns, rank, 1);
}
