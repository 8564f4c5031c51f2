// How the operations of llama.cpp's graph reach our kernels and threads.
#pragma once

#include "shim.h"

extern "C" {
#include "api_graph.h"
}

namespace ty {

// crew is set on a thread while it decodes. Where it is null, ggml computes every operation itself.
extern thread_local ty_crew *crew;

void install_dispatcher(const ty_kernel *kernel);

// compute_in_slices has the crew compute an operation of ggml's. It returns false, and has done nothing, if the
// operation is small or cannot be cut.
bool compute_in_slices(const ggml_tensor *op);

} // namespace ty
