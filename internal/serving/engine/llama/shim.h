// What Go cannot do itself: catch C++ exceptions, and be called back from llama.cpp's threads.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "../kernel/kernel.h"
#include "api_types.h"

#include "api_functions.h"

// ty_init prepares llama.cpp once, to compute with the kernel, and silences its log.
void ty_init(const struct ty_kernel *kernel);

// ty_take_errors moves the errors that this thread has logged into out, and returns their length.
size_t ty_take_errors(char *out, size_t capacity);

// ty_load loads a model for the CPU alone, or returns NULL.
struct llama_model *ty_load(const char *path, bool vocab_only);

// ty_new_context returns a context that writes the Unix time to *pulse after every operation of a
// decode, or NULL.
struct llama_context *ty_new_context(struct llama_model *model, struct llama_context_params params, int64_t *pulse);
int64_t ty_read_pulse(const int64_t *pulse);

// ty_decode returns 0 on success.
int32_t ty_decode(struct llama_context *context, struct ty_crew *crew, struct llama_batch batch);

// ty_tokenize returns the number of tokens, or a negative number on failure.
int32_t ty_tokenize(const struct llama_vocab *vocab, const char *text, int32_t length, int32_t *tokens, int32_t capacity);

#ifdef __cplusplus
}
#endif
