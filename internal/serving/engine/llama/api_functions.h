// The functions of llama.cpp's C API that we call. Include api_types.h first; api_test.go includes
// the real headers in its place, so that the compiler compares the declarations.
#pragma once

void llama_backend_init(void);
void llama_log_set(void (*callback)(enum ggml_log_level, const char *, void *), void *data);
int ggml_cpu_has_avx2(void);
int ggml_cpu_has_neon(void);

struct gguf_context *gguf_init_from_file(const char *path, struct gguf_init_params params);
void gguf_free(struct gguf_context *file);
int64_t gguf_find_key(const struct gguf_context *file, const char *name);
enum gguf_type gguf_get_kv_type(const struct gguf_context *file, int64_t key);
enum gguf_type gguf_get_arr_type(const struct gguf_context *file, int64_t key);
size_t gguf_get_arr_n(const struct gguf_context *file, int64_t key);
const void *gguf_get_arr_data(const struct gguf_context *file, int64_t key);

struct llama_model_params llama_model_default_params(void);
struct llama_model *llama_model_load_from_file(const char *path, struct llama_model_params params);
void llama_model_free(struct llama_model *model);
int32_t llama_model_n_ctx_train(const struct llama_model *model);
int32_t llama_model_n_embd(const struct llama_model *model);
int32_t llama_model_n_swa(const struct llama_model *model);
int32_t llama_model_meta_val_str(const struct llama_model *model, const char *key, char *out, size_t size);
const struct llama_vocab *llama_model_get_vocab(const struct llama_model *model);

int32_t llama_vocab_n_tokens(const struct llama_vocab *vocab);
bool llama_vocab_is_eog(const struct llama_vocab *vocab, int32_t token);
enum llama_token_attr llama_vocab_get_attr(const struct llama_vocab *vocab, int32_t token);
int32_t llama_tokenize(const struct llama_vocab *vocab, const char *text, int32_t length, int32_t *tokens,
                       int32_t capacity, bool add_special, bool parse_special);
int32_t llama_token_to_piece(const struct llama_vocab *vocab, int32_t token, char *out, int32_t capacity,
                             int32_t strip, bool special);

struct llama_context_params llama_context_default_params(void);
struct llama_context *llama_init_from_model(struct llama_model *model, struct llama_context_params params);
void llama_free(struct llama_context *context);
struct llama_batch llama_batch_init(int32_t tokens, int32_t embd, int32_t sequences);
void llama_batch_free(struct llama_batch batch);
int32_t llama_decode(struct llama_context *context, struct llama_batch batch);
float *llama_get_logits_ith(struct llama_context *context, int32_t index);
float *llama_get_embeddings_ith(struct llama_context *context, int32_t index);

struct llama_memory_i *llama_get_memory(const struct llama_context *context);
bool llama_memory_seq_rm(struct llama_memory_i *memory, int32_t sequence, int32_t from, int32_t to);
void llama_memory_seq_cp(struct llama_memory_i *memory, int32_t source, int32_t target, int32_t from, int32_t to);
int32_t llama_memory_seq_pos_min(struct llama_memory_i *memory, int32_t sequence);

bool ggml_is_contiguous(const struct ggml_tensor *tensor);
int64_t ggml_nelements(const struct ggml_tensor *tensor);
int64_t ggml_nrows(const struct ggml_tensor *tensor);
size_t ggml_type_size(enum ggml_type type);
size_t ggml_row_size(enum ggml_type type, int64_t values);
const struct ggml_type_traits_cpu *ggml_get_type_traits_cpu(enum ggml_type type);
struct ggml_cplan ggml_graph_plan(const struct ggml_cgraph *graph, int threads, struct ggml_threadpool *pool);
enum ggml_status ggml_graph_compute(struct ggml_cgraph *graph, struct ggml_cplan *plan);
