// The kernels are written once, in attention.h and product.h. Each kernel_*.c compiles them for one set of
// instructions, whatever the compiler's flags.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crew.h"

// ty_rows is an array of rows by token and head, with its strides in bytes.
struct ty_rows {
    char *data;
    size_t token_stride, head_stride;
};

enum { TY_MAX_HEAD_SIZE = 256 };

// ty_attention is softmax(scale * q k) v over the keys that each token may see.
struct ty_attention {
    int tokens, keys, heads, key_heads, head_size;
    // A cap other than 0 turns each score into cap * tanh(score / cap).
    float scale, cap;
    // q and out hold F32; k and v hold F16.
    struct ty_rows q, k, v, out;
    // mask has a row of F16 for each token: minus infinity for a hidden key, else 0.
    struct ty_rows mask;
};

// The types of weights, by their numbers in GGUF.
enum ty_weights { TY_Q8_0 = 8, TY_Q4_K = 12, TY_Q6_K = 14 };

// TY_PANEL_ROWS rows of weights are multiplied at a time.
enum { TY_PANEL_ROWS = 16 };

// ty_product is quantized weights of rows by width, times an F32 input for each token.
struct ty_product {
    enum ty_weights type;
    int rows, width, tokens;
    const char *weights;
    struct ty_rows in, out;
    // work has as many bytes as the kernel's product_work says.
    char *work;
};

struct ty_kernel {
    void (*attend)(struct ty_crew *crew, const struct ty_attention *a);
    // These are NULL in the portable kernel, which leaves products to llama.cpp.
    size_t (*product_work)(const struct ty_product *p, int threads);
    void (*multiply)(struct ty_crew *crew, const struct ty_product *p);
};

// Those beside the portable one exist on x86-64 alone.
extern const struct ty_kernel ty_portable, ty_avx2, ty_avx_vnni, ty_avx512;

static inline bool ty_takes_product(const struct ty_kernel *kernel, int type, int rows) {
    return kernel->multiply && rows >= TY_PANEL_ROWS && (type == TY_Q8_0 || type == TY_Q4_K || type == TY_Q6_K);
}
