#include "cuda/solver.h"

#include <stdlib.h>

/* cuSOLVER asks for up to 1.5 MB an item, and gains nothing from more than this in all. */
#define AMPLE_MEMORY (8 * BSV_GIB)

static const struct {
    const bsv_gpu_method *method;
    bsv_gpu_variant variant;
} methods[] = {
    [BSV_EIGH_FUSED] = {&bsv_gpu_eigh_fused, BSV_BY_OWN_KERNELS},
    [BSV_EIGH_BLOCK] = {&bsv_gpu_eigh_staged, BSV_BY_OWN_KERNELS},
    [BSV_EIGH_SYEVJ] = {&bsv_gpu_eigh_staged, BSV_BY_VENDOR_JACOBI},
    [BSV_EIGH_SYEVD] = {&bsv_gpu_eigh_staged, BSV_BY_VENDOR},
    [BSV_CHOLESKY_FUSED] = {&bsv_gpu_cholesky_fused, BSV_BY_OWN_KERNELS},
    [BSV_CHOLESKY_BLOCK] = {&bsv_gpu_cholesky_staged, BSV_BY_OWN_KERNELS},
    [BSV_CHOLESKY_CUSOLVER] = {&bsv_gpu_cholesky_staged, BSV_BY_VENDOR},
    [BSV_DENSE_SOLVE_FUSED] = {&bsv_gpu_solve_fused, BSV_BY_OWN_KERNELS},
    [BSV_DENSE_SOLVE_BLOCK] = {&bsv_gpu_solve_staged, BSV_BY_OWN_KERNELS},
    [BSV_DENSE_SOLVE_CUSOLVER] = {&bsv_gpu_solve_staged, BSV_BY_VENDOR},
    [BSV_SVD_FUSED] = {&bsv_gpu_svd_fused, BSV_BY_OWN_KERNELS},
    [BSV_SVD_BLOCK] = {&bsv_gpu_svd_staged, BSV_BY_OWN_KERNELS},
    [BSV_SVD_CUSOLVER] = {&bsv_gpu_svd_staged, BSV_BY_VENDOR},
    [BSV_DENSE_LSTSQ_BLOCK] = {&bsv_gpu_lstsq_staged, BSV_BY_OWN_KERNELS},
    [BSV_DENSE_LSTSQ_CUSOLVER] = {&bsv_gpu_lstsq_staged, BSV_BY_VENDOR},
    [BSV_SOLVE_LU] = {&bsv_gpu_sparse_lu, BSV_BY_OWN_KERNELS},
    [BSV_SOLVE_DENSE] = {&bsv_gpu_sparse_dense, BSV_BY_VENDOR},
#if BSV_WITH_CSRQR
    [BSV_SPARSE_QR_METHOD] = {&bsv_gpu_sparse_qr, BSV_BY_VENDOR},
#endif
};

struct bsv_gpu_solver {
    const bsv_gpu_method *method;
    bsv_gpu_context *context;
    void *memory;
    bsv_batch staging; /* its count is the most items of one call */
};

static bsv_code carve(bsv_gpu_solver *solver, int64_t capacity, bsv_arena *arena,
                      bsv_error *error) {
    solver->staging = bsv_batch_carve(solver->context->problem, capacity, arena);
    return solver->method->carve ? solver->method->carve(solver->context, capacity, arena, error)
                                 : BSV_SUCCESS;
}

/* Halves the items of a call until their memory is within the limit and can be had. */
static bsv_code allocate(bsv_gpu_solver *solver, int64_t limit, bsv_error *error) {
    for (int64_t capacity = solver->context->max_items;; capacity = bsv_ceil_div(capacity, 2)) {
        bsv_arena needed = {0};
        BSV_TRY(carve(solver, capacity, &needed, error));
        const int64_t bytes = bsv_add(needed.used, solver->context->library_bytes);
        if (bytes <= limit && (bytes <= AMPLE_MEMORY || capacity == 1)) {
            const bsv_code code = bsv_check_cuda(cudaMalloc(&solver->memory, (size_t)needed.used),
                                                 "cudaMalloc", error);
            if (code == BSV_SUCCESS)
                return carve(solver, capacity, &(bsv_arena){.base = solver->memory}, error);
            if (code != BSV_NO_MEMORY || capacity == 1)
                return code;
        } else if (capacity == 1) {
            return BSV_FAIL(error, BSV_INVALID,
                            "one item needs %s of GPU memory, and this rank may use %s; raise "
                            "--memory, put fewer ranks on the GPU, or use --device cpu",
                            bsv_bytes_text(bytes).text, bsv_bytes_text(limit).text);
        }
    }
}

bsv_code bsv_gpu_solver_create(const bsv_problem *problem, bsv_method_id method,
                               const bsv_resources *resources, bsv_gpu_solver **solver,
                               bsv_error *error) {
    bsv_gpu_solver *self = *solver = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->method = methods[method].method;
    self->context = calloc(1, self->method->state_size);
    if (!self->context)
        return BSV_OUT_OF_MEMORY(error);
    *self->context = (bsv_gpu_context){.problem = problem,
                                       .variant = methods[method].variant,
                                       .gpu = resources->gpu,
                                       .max_items = bsv_max(resources->max_items, 1)};
    CUDA_TRY(cudaSetDevice, resources->gpu);
    CUDA_TRY(cudaStreamCreateWithFlags, &self->context->stream, cudaStreamNonBlocking);
    if (self->method->open)
        BSV_TRY(self->method->open(self->context, error));
    return allocate(self, resources->gpu_memory, error);
}

void bsv_gpu_solver_destroy(bsv_gpu_solver *solver) {
    if (!solver)
        return;
    if (solver->context && cudaSetDevice(solver->context->gpu) == cudaSuccess) {
        if (solver->method->close)
            solver->method->close(solver->context);
        cudaFree(solver->memory);
        if (solver->context->stream)
            cudaStreamDestroy(solver->context->stream);
    }
    free(solver->context);
    free(solver);
}

cudaStream_t bsv_gpu_solver_stream(const bsv_gpu_solver *solver) {
    return solver->context->stream;
}

static bsv_code copy(const bsv_gpu_context *context, void *to, const void *from, int64_t bytes,
                     bsv_error *error) {
    CUDA_TRY(cudaMemcpyAsync, to, from, (size_t)bytes, cudaMemcpyDefault, context->stream);
    return BSV_SUCCESS;
}

static bsv_code run_staged(bsv_gpu_solver *solver, const bsv_batch *host, bsv_error *error) {
    bsv_gpu_context *context = solver->context;
    const bsv_problem *problem = context->problem;
    const int64_t count = host->count;
    const bsv_batch device = bsv_batch_slice(problem, &solver->staging, 0, count);
    for (int i = 0; i < problem->operand_count; i++)
        BSV_TRY(copy(context, device.operands[i], host->operands[i],
                     bsv_operand_span(problem, i, count), error));
    BSV_TRY(solver->method->run(context, &device, error));
    for (int i = 0; i < problem->result_count; i++)
        BSV_TRY(copy(context, host->results[i], device.results[i],
                     count * bsv_result_bytes(problem, i), error));
    if (host->residual)
        BSV_TRY(
            copy(context, host->residual, device.residual, count * (int64_t)sizeof(float), error));
    return copy(context, host->status, device.status, count, error);
}

static bsv_code run_in_parts(bsv_gpu_solver *solver, const bsv_batch *batch, bool on_host,
                             bsv_error *error) {
    const int64_t capacity = solver->staging.count;
    CUDA_TRY(cudaSetDevice, solver->context->gpu);
    for (int64_t first = 0; first < batch->count; first += capacity) {
        const bsv_batch part = bsv_batch_slice(solver->context->problem, batch, first,
                                               bsv_min(capacity, batch->count - first));
        BSV_TRY(on_host ? run_staged(solver, &part, error)
                        : solver->method->run(solver->context, &part, error));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_gpu_solve(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_error *error) {
    BSV_TRY(run_in_parts(solver, batch, true, error));
    CUDA_TRY(cudaStreamSynchronize, solver->context->stream);
    return BSV_SUCCESS;
}

bsv_code bsv_gpu_solve_resident(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_error *error) {
    return run_in_parts(solver, batch, false, error);
}
