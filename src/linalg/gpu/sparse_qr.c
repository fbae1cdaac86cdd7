/* Sparse systems and least squares by cuSOLVER's QR. It keeps no factors, so every right-hand side
 * costs a factorization. The only way to learn a matrix's condition is to solve for random
 * right-hand sides as well, which are called probes (compare Dixon, SIAM J. Numer. Anal. 20, 1983).
 *
 * If σ is the least singular value of A and u is its left singular vector, a probe v gives
 *
 *     ‖A⁺v‖ ≥ |uᴴv| / σ.
 *
 * For entries of unit variance, the probability that |uᴴv| is below a small margin is about that
 * margin. */
#include "cuda/vendor/csrqr.h"

#if BSV_WITH_CSRQR
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "core/operation.h"
#include "linalg/gpu/sparse_state.h"
#include "linalg/gpu/system.h"

/* The number of probes, and the margin by which each may underestimate 1/σ. With either choice
 * below, all the probes miss their margin in about one case in a million. Least squares, for which
 * this method is the default, takes three times as many, which makes that one case in 10¹⁸. */
typedef struct {
    int count;
    double margin;
} probing;
static const probing double_probing = {1, 1e-6}, single_probing = {3, 1e-2};

typedef struct {
    bsv_sparse_state sparse;
    bsv_csrqr *qr;
    int32_t *slot;   /* the host's copy of the batch's `slot` */
    void *solutions; /* on the GPU: cuSOLVER's result for one right-hand side of each item */
} qr_state;

static bsv_code open_qr(bsv_gpu_context *context, bsv_error *error) {
    qr_state *state = (qr_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_analysis *analysis = problem->analysis;
    /* cuSOLVER indexes the factors of all items together with an int. */
    const int64_t entries =
        bsv_max((int64_t)analysis->qr_entries, problem->pattern->count) + problem->pattern->rows;
    context->max_items = bsv_clamp(INT_MAX / 2 / entries, 1, context->max_items);
    state->slot = bsv_indices(problem->pattern->count);
    if (!state->slot)
        return BSV_OUT_OF_MEMORY(error);
    return bsv_csrqr_open(problem->pattern, problem->type, analysis->qr_row_place,
                          analysis->qr_column_place, state->slot, context->stream, &state->qr,
                          error);
}

static void close_qr(bsv_gpu_context *context) {
    bsv_csrqr_close(((qr_state *)context)->qr);
    free(((qr_state *)context)->slot);
}

static bsv_code lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                        bsv_error *error) {
    qr_state *state = (qr_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_analysis *analysis = problem->analysis;
    bsv_sparse_batch *batch = &state->sparse.batch;
    batch->least_squares = problem->operation->factorization == BSV_SPARSE_QR;
    batch->slots = problem->pattern->count;
    batch->lanes = 1;
    batch->threads = bsv_sparse_threads(problem->pattern->rows / 4);
    BSV_TRY(bsv_sparse_lay_out(&state->sparse, capacity, capacity, arena, error));
    const int64_t index = sizeof(int32_t);
    BSV_TRY(bsv_gpu_upload(context, state->slot, batch->slots * index, &batch->slot, error));
    BSV_TRY(bsv_gpu_upload(context, analysis->qr_row_place, batch->rows * index, &batch->row_place,
                           error));
    BSV_TRY(bsv_gpu_upload(context, analysis->qr_column_place, batch->columns * index,
                           &batch->column_place, error));
    state->solutions =
        bsv_arena_take(arena, capacity * batch->columns, bsv_type_size(problem->type));
    return bsv_csrqr_lay_out(state->qr, capacity, arena, &context->library_bytes, error);
}

static bsv_code run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    qr_state *state = (qr_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_sparse_batch *batch = &state->sparse.batch;
    probing probes = bsv_type_is_double(problem->type) ? double_probing : single_probing;
    probes.count *= batch->least_squares ? 3 : 1;
    const double size = batch->least_squares ? bsv_rounding_size(problem) : 1;
    const double least_rcond = fmax(problem->options.rcond, size * bsv_type_epsilon(problem->type));
    /* Least squares must report a rank, so it needs the probes even without checks. */
    const bool probed = batch->least_squares || !problem->options.no_check;
    bsv_sparse_bind(&state->sparse, items, items->count);
    CUDA_TRY(bsv_launch_sparse_prepare, batch, context->stream);
    for (int64_t rhs = probed ? -probes.count : 0; rhs < batch->rhs_count; rhs++) {
        CUDA_TRY(bsv_launch_qr_load, batch, rhs, context->stream);
        BSV_TRY(bsv_csrqr_solve(state->qr, items->count, batch->factors, batch->vectors,
                                state->solutions, error));
        CUDA_TRY(bsv_launch_qr_collect, batch, rhs, state->solutions, least_rcond / probes.margin,
                 context->stream);
    }
    CUDA_TRY(bsv_launch_sparse_conclude, batch, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_implementation bsv_gpu_sparse_qr = {.state_size = sizeof(qr_state),
                                                  .open = open_qr,
                                                  .close = close_qr,
                                                  .lay_out = lay_out,
                                                  .run = run};
#endif
