// The types through which ggml's CPU backend lets others compute an operation. They are internal to
// ggml, so api_test.go holds them to the real headers too.
#pragma once

#include "api_types.h"

enum ggml_op { GGML_OP_NONE = 0, GGML_OP_MUL_MAT = 29, GGML_OP_FLASH_ATTN_EXT = 73 };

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
