// Each kernel is run by all threads at once, and each does its share of the work.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// ty_rows is an array of rows by token and head, with its strides in bytes.
struct ty_rows {
    char *data;
    size_t token_stride, head_stride;
};

// ty_attention is softmax(scale * q k) v over the keys that each token may see.
struct ty_attention {
    int tokens, keys, heads, key_heads, head_size;
    float scale;
    // q and out hold F32; k and v hold F16.
    struct ty_rows q, k, v, out;
    // mask has a row of F16 for each token: minus infinity for a hidden key, else 0.
    struct ty_rows mask;
};

bool ty_attention_takes(int head_size);
void ty_attend(const struct ty_attention *a, int thread, int threads);

// The types of weights, by their numbers in GGUF.
enum ty_weights { TY_Q8_0 = 8, TY_Q4_K = 12, TY_Q6_K = 14 };

// ty_product is quantized weights of rows by width, times an F32 input for each token.
struct ty_product {
    enum ty_weights type;
    int rows, width, tokens;
    const char *weights;
    struct ty_rows in, out;
    // work has ty_product_work bytes.
    char *work;
};

bool ty_product_takes(int type, int rows);
size_t ty_product_work(int width, int tokens, int threads);
// Every thread must finish ty_product_prepare before any begins ty_product_finish.
void ty_product_prepare(const struct ty_product *p, int thread, int threads);
void ty_product_finish(const struct ty_product *p, int thread, int threads);
