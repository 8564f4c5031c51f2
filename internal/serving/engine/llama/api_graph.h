// The types through which ggml's CPU backend lets others compute an operation. They are internal to
// ggml, so api_test.go holds them to the real headers too.
#pragma once

#include "api_types.h"

enum ggml_op {
    GGML_OP_NONE = 0,
    GGML_OP_ADD = 2,
    GGML_OP_MUL = 7,
    GGML_OP_NORM = 24,
    GGML_OP_RMS_NORM = 25,
    GGML_OP_MUL_MAT = 29,
    GGML_OP_MUL_MAT_ID = 30,
    GGML_OP_SCALE = 32,
    GGML_OP_ROPE = 48,
    GGML_OP_FLASH_ATTN_EXT = 73,
    GGML_OP_UNARY = 85,
    GGML_OP_GLU = 94,
};

struct ggml_tensor {
    enum ggml_type type;
    void *buffer;
    int64_t ne[4];
    size_t nb[4];
    enum ggml_op op;
    int32_t op_params[16];
    int32_t flags;
    struct ggml_tensor *src[10];
    struct ggml_tensor *view_src;
    size_t view_offs;
    void *data;
    char name[64];
    void *extra;
    char padding[8];
};

struct ggml_hash_set {
    size_t size;
    void *used;
    void *keys;
};

struct ggml_cgraph {
    int size;
    int n_nodes;
    int n_leafs;
    struct ggml_tensor **nodes;
    void *grads;
    void *grad_accs;
    void *leafs;
    void *use_counts;
    struct ggml_hash_set visited_hash_set;
    int order;
};

struct ggml_compute_params {
    int ith;
    int nth;
    size_t wsize;
    void *wdata;
    struct ggml_threadpool *threadpool;
};

struct ggml_backend_buffer_type {
    void *iface[7];
    void *device;
    void *context;
    bool no_alloc;
};
