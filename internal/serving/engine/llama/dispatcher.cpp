// Hands operations to package kernel and its crew. Before each operation, ggml's CPU backend asks its "extra
// buffer types" whether one of them wants to compute it. Ours holds no buffers and only answers that.
#include <cstring>
#include <vector>

#include "operation.h"

struct ggml_backend_device;

// These repeat ggml's classes, with their members in the same order.
namespace ggml::cpu {

class tensor_traits {
  public:
    virtual ~tensor_traits();
    virtual bool work_size(int threads, const ggml_tensor *op, size_t &size) = 0;
    virtual bool compute_forward(ggml_compute_params *params, ggml_tensor *op) = 0;
};

class extra_buffer_type {
  public:
    virtual ~extra_buffer_type();
    virtual bool supports_op(ggml_backend_device *device, const ggml_tensor *op) = 0;
    virtual tensor_traits *get_tensor_traits(const ggml_tensor *op) = 0;
};

} // namespace ggml::cpu

std::vector<ggml_backend_buffer_type *> &ggml_backend_cpu_get_extra_buffer_types();

thread_local ty_crew *ty::crew;

namespace {

const ty_kernel *kernel;

ty_rows rows_of(const ggml_tensor *t) { return {static_cast<char *>(t->data), t->nb[1], t->nb[2]}; }

bool is_matrix(const ggml_tensor *t) { return t->ne[2] == 1 && t->ne[3] == 1; }

float parameter(const ggml_tensor *op, int index) {
    float value;
    std::memcpy(&value, &op->op_params[index], sizeof value);
    return value;
}

struct attention : ggml::cpu::tensor_traits {
    static bool takes(const ggml_tensor *op) {
        const ggml_tensor *q = op->src[0], *k = op->src[1], *v = op->src[2], *mask = op->src[3], *sinks = op->src[4];
        bool alibi = parameter(op, 1) != 0;
        return !sinks && !alibi && mask && mask->type == GGML_TYPE_F16 && is_matrix(mask) && q->type == GGML_TYPE_F32 && q->ne[3] == 1 &&
               k->type == GGML_TYPE_F16 && v->type == GGML_TYPE_F16 && k->ne[0] == v->ne[0] && k->ne[2] == v->ne[2] &&
               k->ne[0] <= TY_MAX_HEAD_SIZE;
    }

    bool work_size(int, const ggml_tensor *, size_t &size) override {
        size = 0;
        return true;
    }

    bool compute_forward(ggml_compute_params *, ggml_tensor *op) override {
        const ggml_tensor *q = op->src[0], *k = op->src[1];
        ty_attention a;
        a.head_size = q->ne[0];
        a.tokens = q->ne[1];
        a.heads = q->ne[2];
        a.keys = k->ne[1];
        a.key_heads = k->ne[2];
        a.scale = parameter(op, 0);
        a.cap = parameter(op, 2);
        a.q = rows_of(q);
        a.k = rows_of(k);
        a.v = rows_of(op->src[2]);
        a.mask = rows_of(op->src[3]);
        // The result has its heads and tokens the other way round.
        a.out = {static_cast<char *>(op->data), op->nb[2], op->nb[1]};
        kernel->attend(ty::crew, &a);
        return true;
    }
};

struct product : ggml::cpu::tensor_traits {
    static bool takes(const ggml_tensor *op) {
        const ggml_tensor *weights = op->src[0], *in = op->src[1];
        return ty_takes_product(kernel, weights->type, weights->ne[1]) && is_matrix(weights) && ggml_is_contiguous(weights) &&
               in->type == GGML_TYPE_F32 && is_matrix(in) && in->nb[0] == sizeof(float);
    }

    static ty_product describe(const ggml_tensor *op, void *work) {
        ty_product p;
        p.type = static_cast<ty_weights>(op->src[0]->type);
        p.width = op->src[0]->ne[0];
        p.rows = op->ne[0];
        p.tokens = op->ne[1];
        p.weights = static_cast<const char *>(op->src[0]->data);
        p.in = rows_of(op->src[1]);
        p.out = rows_of(op);
        p.work = static_cast<char *>(work);
        return p;
    }

    bool work_size(int, const ggml_tensor *op, size_t &size) override {
        ty_product p = describe(op, nullptr);
        size = kernel->product_work(&p, ty_crew_threads(ty::crew));
        return true;
    }

    bool compute_forward(ggml_compute_params *params, ggml_tensor *op) override {
        ty_product p = describe(op, params->wdata);
        kernel->multiply(ty::crew, &p);
        return true;
    }
};

// Returning false leaves the question to ggml.
struct other : ggml::cpu::tensor_traits {
    bool work_size(int, const ggml_tensor *, size_t &) override { return false; }

    bool compute_forward(ggml_compute_params *, ggml_tensor *op) override { return ty::compute_in_slices(op); }
};

struct dispatcher : ggml::cpu::extra_buffer_type {
    attention attend;
    product multiply;
    other share;

    bool supports_op(ggml_backend_device *, const ggml_tensor *) override { return false; }

    ggml::cpu::tensor_traits *get_tensor_traits(const ggml_tensor *op) override {
        if (!ty::crew) {
            return nullptr;
        }
        if (op->op == GGML_OP_FLASH_ATTN_EXT && attention::takes(op)) {
            return &attend;
        }
        if (op->op == GGML_OP_MUL_MAT && product::takes(op)) {
            return &multiply;
        }
        return &share;
    }
};

} // namespace

void ty::install_dispatcher(const ty_kernel *chosen) {
    kernel = chosen;
    auto *type = new ggml_backend_buffer_type{};
    type->context = static_cast<ggml::cpu::extra_buffer_type *>(new dispatcher);
    ggml_backend_cpu_get_extra_buffer_types().push_back(type);
}
