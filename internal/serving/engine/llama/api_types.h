// The types of llama.cpp's C API that we use. cgo does not pass on the include path of another
// module, so they are declared again here; api_test.go holds them to the real headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ggml_log_level { GGML_LOG_LEVEL_ERROR = 4 };
enum ggml_type { GGML_TYPE_F32 = 0, GGML_TYPE_F16 = 1, GGML_TYPE_Q8_0 = 8, GGML_TYPE_Q4_K = 12, GGML_TYPE_Q6_K = 14 };
enum ggml_status { GGML_STATUS_SUCCESS = 0 };
enum gguf_type { GGUF_TYPE_UINT32 = 4, GGUF_TYPE_INT32 = 5, GGUF_TYPE_ARRAY = 9 };
enum llama_pooling_type { LLAMA_POOLING_TYPE_NONE = 0 };
enum llama_flash_attn_type { LLAMA_FLASH_ATTN_TYPE_ENABLED = 1 };
enum llama_token_attr { LLAMA_TOKEN_ATTR_UNKNOWN = 1, LLAMA_TOKEN_ATTR_UNUSED = 2, LLAMA_TOKEN_ATTR_CONTROL = 8 };

struct ggml_cgraph;
struct ggml_tensor;
struct ggml_threadpool;
struct gguf_context;
struct llama_context;
struct llama_memory_i;
struct llama_model;
struct llama_vocab;

struct ggml_cplan {
    size_t work_size;
    uint8_t *work_data;
    int n_threads;
    struct ggml_threadpool *threadpool;
    void *abort_callback;
    void *abort_callback_data;
};

struct ggml_type_traits_cpu {
    void (*from_float)(const float *, void *, int64_t);
    void *vec_dot;
    enum ggml_type vec_dot_type;
    int64_t nrows;
};

struct gguf_init_params {
    bool no_alloc;
    void *ctx;
};

struct llama_batch {
    int32_t n_tokens;
    int32_t *token;
    float *embd;
    int32_t *pos;
    int32_t *n_seq_id;
    int32_t **seq_id;
    int8_t *logits;
};

struct llama_model_params {
    void **devices;
    const void *tensor_buft_overrides;
    int32_t n_gpu_layers;
    int split_mode;
    int32_t main_gpu;
    const float *tensor_split;
    void *progress_callback;
    void *progress_callback_user_data;
    const void *kv_overrides;
    bool vocab_only;
    bool use_mmap;
    bool use_mlock;
    bool check_tensors;
    bool use_extra_bufts;
    bool no_host;
    bool no_alloc;
};

struct llama_context_params {
    uint32_t n_ctx;
    uint32_t n_batch;
    uint32_t n_ubatch;
    uint32_t n_seq_max;
    int32_t n_threads;
    int32_t n_threads_batch;
    int rope_scaling_type;
    enum llama_pooling_type pooling_type;
    int attention_type;
    enum llama_flash_attn_type flash_attn_type;
    float rope_freq_base;
    float rope_freq_scale;
    float yarn_ext_factor;
    float yarn_attn_factor;
    float yarn_beta_fast;
    float yarn_beta_slow;
    uint32_t yarn_orig_ctx;
    float defrag_thold;
    void *cb_eval;
    void *cb_eval_user_data;
    enum ggml_type type_k;
    enum ggml_type type_v;
    bool (*abort_callback)(void *);
    void *abort_callback_data;
    bool embeddings;
    bool offload_kqv;
    bool no_perf;
    bool op_offload;
    bool swa_full;
    bool kv_unified;
};
