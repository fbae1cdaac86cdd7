/* The GPU methods of solve, and the host code of three that factor a sparse matrix by LU. The
 * method `lu` follows the program that was built for the pattern (see sparse/program.h), `frontal`
 * its tree of fronts, and `dense` expands each matrix for cuBLAS. */
#include "cuda/arrays.h"
#include "cuda/vendor/vendor.h"
#include "linalg/gpu/sparse_state.h"
#include "linalg/gpu/system.h"
#include "ops/solve/gpu_cudss.h"

typedef struct {
    bsv_sparse_state sparse;
    /* Only the method `dense` uses the members below. */
    bsv_vendor vendor;
    void **addresses; /* of each expanded matrix, for cuBLAS */
    int32_t *pivots, *info;
} lu_state;

static bsv_code open_dense(bsv_gpu_context *context, bsv_error *error) {
    return bsv_vendor_open(&((lu_state *)context)->vendor, BSV_CUBLAS, context->stream, error);
}

static void close_dense(bsv_gpu_context *context) {
    bsv_vendor_close(&((lu_state *)context)->vendor);
}

static bsv_code lay_out_dense(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                              bsv_error *error) {
    lu_state *state = (lu_state *)context;
    bsv_sparse_batch *batch = &state->sparse.batch;
    const int64_t n = context->problem->pattern->rows,
                  matrices = bsv_matrices_among(context->problem, 0, capacity);
    batch->slots = n * n;
    batch->lanes = 1;
    batch->threads = bsv_sparse_threads(n);
    batch->row_place = bsv_arena_take(arena, matrices * n, sizeof(int32_t));
    state->pivots = bsv_arena_take(arena, matrices * n, sizeof(int32_t));
    state->info = bsv_arena_take(arena, matrices, sizeof(int32_t));
    state->addresses = bsv_arena_take(arena, matrices, sizeof(void *));
    return bsv_sparse_lay_out(&state->sparse, matrices, capacity, arena, error);
}

/* Factors the expanded matrices with cuBLAS. Its `info` is not read, because a zero pivot makes the
 * solution non-finite, which fails the check. */
static bsv_code factor_dense(const lu_state *state, bsv_error *error) {
    const bsv_sparse_batch *batch = &state->sparse.batch;
    const bsv_vendor *vendor = &state->vendor;
    void *addresses = state->addresses;
    const int n = batch->rows;
    const bsv_matrices factors = {batch->type, n, n, .count = batch->matrices,
                                  .data = batch->factors};
    CUDA_TRY(bsv_launch_sparse_prepare, batch, vendor->stream);
    CUDA_TRY(bsv_launch_list_addresses, &factors, factors.count, addresses, vendor->stream);
    CUBLAS_TRY_TYPED(vendor, batch->type, cublas, getrfBatched, vendor->blas, n, addresses, n,
                     state->pivots, state->info, (int)factors.count);
    CUDA_TRY(bsv_launch_place_rows, n, factors.count, state->pivots, sizeof *state->pivots,
             batch->row_place, vendor->stream);
    return BSV_SUCCESS;
}

static bsv_code run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    bsv_sparse_state *state = (bsv_sparse_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_sparse_batch *batch = &state->batch;
    bsv_sparse_bind(state, items, bsv_matrices_among(problem, 0, items->count));
    const bool estimates = !context->is_factored && !problem->options.no_check;
    if (!context->is_factored) {
        BSV_TRY(batch->slot ? bsv_sparse_factor(state, error)
                            : factor_dense((lu_state *)context, error));
        context->is_factored = problem->operands[0].is_shared;
    }
    CUDA_TRY(bsv_launch_sparse_solve, batch, estimates, true, context->stream);
    CUDA_TRY(bsv_launch_sparse_conclude, batch, context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation sparse_lu = {
    .state_size = sizeof(lu_state), .lay_out = bsv_sparse_lu_lay_out, .run = run};
static const bsv_gpu_implementation frontal = {
    .state_size = sizeof(lu_state), .lay_out = bsv_sparse_frontal_lay_out, .run = run};
static const bsv_gpu_implementation sparse_dense = {.state_size = sizeof(lu_state),
                                                    .open = open_dense,
                                                    .close = close_dense,
                                                    .lay_out = lay_out_dense,
                                                    .run = run};

const bsv_gpu_method_entry bsv_solve_gpu_methods[] = {
    {"fused", false, &bsv_gpu_solve_fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_system_retry},
    {"block", false, &bsv_gpu_solve_staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_system_retry},
    {"cusolver", false, &bsv_gpu_solve_staged, BSV_BY_VENDOR, .retry = bsv_launch_system_retry},
    {"lu", true, &sparse_lu, BSV_BY_OWN_KERNELS, .retry = NULL},
    {"frontal", true, &frontal, BSV_BY_OWN_KERNELS, .retry = NULL},
    {"cudss", true, &bsv_gpu_solve_by_cudss, BSV_BY_VENDOR, .retry = NULL},
    {"dense", true, &sparse_dense, BSV_BY_VENDOR, .retry = NULL},
#if BSV_WITH_CSRQR
    {"qr", true, &bsv_gpu_sparse_qr, BSV_BY_VENDOR, .retry = NULL},
#endif
    {0},
};
