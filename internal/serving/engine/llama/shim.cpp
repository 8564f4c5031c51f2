#include "shim.h"

#include <pthread.h>

#include <cstring>
#include <ctime>
#include <exception>
#include <mutex>
#include <string>

#include "operation.h"

// Built for a processor with AMX, ggml calls this, but the Go module does not compile the file that
// defines it. Null means that there are no AMX kernels.
__attribute__((weak)) struct ggml_backend_buffer_type *ggml_backend_amx_buffer_type() { return nullptr; }

namespace {

constexpr size_t max_error_bytes = 2048;

// std::regex, which some pre-tokenizers use, recurses for every character of a match. Only the
// pages that it touches take memory.
constexpr size_t tokenizer_stack_bytes = 128 << 20;

thread_local std::string errors;

void keep_errors(ggml_log_level level, const char *text, void *) {
    if (level == GGML_LOG_LEVEL_ERROR && errors.size() < max_error_bytes) {
        errors += text;
    }
}

// guarded keeps an exception from unwinding into Go, which would end the process.
template <typename Result, typename Call> Result guarded(Result failure, Call call) {
    errors.clear();
    try {
        return call();
    } catch (const std::exception &e) {
        errors += e.what();
        return failure;
    }
}

bool beat(void *pulse) {
    __atomic_store_n(static_cast<int64_t *>(pulse), std::time(nullptr), __ATOMIC_RELAXED);
    return false;
}

// skip_logits is shown each operation before a graph runs. Where states are wanted, llama.cpp would also
// compute the logits of every token, which is a third of a small model's work.
bool skip_logits(ggml_tensor *op, bool, void *) {
    if (std::strcmp(op->name, "result_output") == 0) {
        op->op = GGML_OP_NONE;
    }
    return false;
}

template <typename Call> void on_large_stack(Call call) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, tokenizer_stack_bytes);
    auto start = [](void *argument) -> void * {
        (*static_cast<Call *>(argument))();
        return nullptr;
    };
    pthread_t thread;
    if (pthread_create(&thread, &attributes, start, &call) == 0) {
        pthread_join(thread, nullptr);
    }
    pthread_attr_destroy(&attributes);
}

} // namespace

void ty_init(const ty_kernel *kernel) {
    static std::once_flag once;
    std::call_once(once, [&] {
        llama_log_set(keep_errors, nullptr);
        llama_backend_init();
        ty::install_dispatcher(kernel);
    });
}

size_t ty_take_errors(char *out, size_t capacity) {
    size_t length = errors.copy(out, capacity);
    errors.clear();
    return length;
}

llama_model *ty_load(const char *path, bool vocab_only) {
    // An empty list of devices keeps Metal out on macOS.
    static void *no_devices[] = {nullptr};
    llama_model_params params = llama_model_default_params();
    params.devices = no_devices;
    params.n_gpu_layers = 0;
    // No weights may be put into the buffer type that install_dispatcher adds.
    params.use_extra_bufts = false;
    params.vocab_only = vocab_only;
    return guarded<llama_model *>(nullptr, [&] { return llama_model_load_from_file(path, params); });
}

llama_context *ty_new_context(llama_model *model, llama_context_params params, int64_t *pulse) {
    // The threads are the crew's. llama.cpp's own would all have to meet after every operation.
    params.n_threads = params.n_threads_batch = 1;
    params.abort_callback = beat;
    params.abort_callback_data = pulse;
    if (params.embeddings) {
        params.cb_eval = reinterpret_cast<void *>(skip_logits);
    }
    return guarded<llama_context *>(nullptr, [&] { return llama_init_from_model(model, params); });
}

int64_t ty_read_pulse(const int64_t *pulse) { return __atomic_load_n(pulse, __ATOMIC_RELAXED); }

int32_t ty_decode(llama_context *context, ty_crew *crew, llama_batch batch) {
    ty::crew = crew;
    int32_t result = guarded<int32_t>(-1, [&] { return llama_decode(context, batch); });
    ty::crew = nullptr;
    return result;
}

int32_t ty_tokenize(const llama_vocab *vocab, const char *text, int32_t length, int32_t *tokens, int32_t capacity) {
    int32_t count = -1;
    on_large_stack([&] {
        count = guarded<int32_t>(-1, [&] { return llama_tokenize(vocab, text, length, tokens, capacity, false, false); });
    });
    return count;
}
