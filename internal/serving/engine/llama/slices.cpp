// Shares out the operations for which we have no kernel. Each is cut into slices that are operations in their
// own right, and ggml computes a slice on one thread, so that no thread waits for another.
#include <algorithm>
#include <utility>
#include <vector>

#include "operation.h"

namespace {

// Under this many values a slice costs more to hand out than to compute.
constexpr int64_t least_values = 16384;
// More slices than threads let those that run take over from one that does not.
constexpr int64_t slices_a_thread = 4;
// llama.cpp's fastest products take their rows in groups.
constexpr int64_t row_group = 16;

// slice is an operation with its own copies of its sources' descriptions.
struct slice {
    ggml_tensor op, sources[3];

    explicit slice(const ggml_tensor *whole) : op(*whole) {
        for (int i = 0; i < 3 && whole->src[i]; i++) {
            sources[i] = *whole->src[i];
            op.src[i] = &sources[i];
        }
    }

    void compute() {
        thread_local std::vector<uint8_t> work;
        ggml_tensor *node = &op;
        ggml_cgraph graph{};
        graph.n_nodes = 1;
        graph.nodes = &node;
        ty_crew *crew = std::exchange(ty::crew, nullptr);
        ggml_cplan plan = ggml_graph_plan(&graph, 1, nullptr);
        work.resize(std::max(work.size(), plan.work_size));
        plan.work_data = work.data();
        ggml_graph_compute(&graph, &plan);
        ty::crew = crew;
    }
};

void narrow(ggml_tensor &t, int axis, int64_t from, int64_t to) {
    t.data = static_cast<char *>(t.data) + from * t.nb[axis];
    t.ne[axis] = to - from;
}

// for_ranges has the crew call each(from, to) on ranges that cover count, of `least` or more where count allows.
template <typename Each> void for_ranges(int64_t count, int64_t least, Each each) {
    int64_t ranges = std::clamp(count / least, int64_t{1}, slices_a_thread * ty_crew_threads(ty::crew));
    auto task = [&](int64_t i) { each(count * i / ranges, count * (i + 1) / ranges); };
    ty_crew_run(ty::crew, [](const void *job, int item, int) { (*static_cast<const decltype(task) *>(job))(item); }, &task, ranges);
}

// by_tokens cuts an operation that treats each token alone, along its outermost axis.
bool by_tokens(const ggml_tensor *op) {
    int axis = op->ne[2] > 1 ? 2 : 1;
    int64_t tokens = op->ne[axis], least = 1 + least_values / (ggml_nelements(op) / tokens);
    bool is_rope = op->op == GGML_OP_ROPE;
    const ggml_tensor *second = op->src[1];
    // A second source has an entry for each token, or one for all.
    int second_axis = is_rope ? 0 : axis;
    int64_t entries = second ? second->ne[second_axis] : 1;
    if (op->ne[3] > 1 || tokens < 2 * least || (entries != 1 && entries != tokens) || (is_rope && axis != 2)) {
        return false;
    }
    for_ranges(tokens, least, [&](int64_t from, int64_t to) {
        slice s(op);
        narrow(s.op, axis, from, to);
        narrow(s.sources[0], axis, from, to);
        if (entries > 1) {
            narrow(s.sources[1], second_axis, from, to);
        }
        s.compute();
    });
    return true;
}

// round_input converts a product's input to the type that the weights take, which each slice would do again.
// The result lasts until this thread's next call.
ggml_tensor round_input(const ggml_tensor *weights, const ggml_tensor *in) {
    ggml_tensor rounded = *in;
    ggml_type type = ggml_get_type_traits_cpu(weights->type)->vec_dot_type;
    if (type == in->type || in->type != GGML_TYPE_F32 || !ggml_is_contiguous(in)) {
        return rounded;
    }
    rounded.type = type;
    rounded.nb[0] = ggml_type_size(type);
    rounded.nb[1] = ggml_row_size(type, in->ne[0]);
    rounded.nb[2] = rounded.nb[1] * in->ne[1];
    rounded.nb[3] = rounded.nb[2] * in->ne[2];
    thread_local std::vector<char> bytes;
    bytes.resize(std::max(bytes.size(), rounded.nb[3] * in->ne[3]));
    char *data = bytes.data();
    rounded.data = data;
    auto convert = ggml_get_type_traits_cpu(type)->from_float;
    for_ranges(ggml_nrows(in), 1 + least_values / in->ne[0], [&](int64_t from, int64_t to) {
        for (int64_t row = from; row < to; row++) {
            convert(static_cast<const float *>(in->data) + row * in->ne[0], data + row * rounded.nb[1], in->ne[0]);
        }
    });
    return rounded;
}

// by_weight_rows cuts a product, also one with experts, so that each slice reads its own weights.
bool by_weight_rows(const ggml_tensor *op) {
    int64_t rows = op->ne[0], groups = rows / row_group;
    if (groups < 2) {
        return false;
    }
    ggml_tensor in = round_input(op->src[0], op->src[1]);
    for_ranges(groups, 1, [&](int64_t from, int64_t to) {
        int64_t first = from * row_group, end = to == groups ? rows : to * row_group;
        slice s(op);
        narrow(s.op, 0, first, end);
        narrow(s.sources[0], 1, first, end);
        s.sources[1] = in;
        s.compute();
    });
    return true;
}

} // namespace

bool ty::compute_in_slices(const ggml_tensor *op) {
    if (ty_crew_threads(crew) == 1) {
        return false;
    }
    switch (op->op) {
    case GGML_OP_MUL_MAT:
    case GGML_OP_MUL_MAT_ID: return by_weight_rows(op);
    case GGML_OP_ADD:
    case GGML_OP_MUL:
    case GGML_OP_SCALE:
    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM:
    case GGML_OP_ROPE:
    case GGML_OP_UNARY:
    case GGML_OP_GLU: return by_tokens(op);
    default: return false;
    }
}
