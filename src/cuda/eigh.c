/* eigh on the GPU: our fused kernel, or cuSOLVER between our own first and last steps. */
#include "ops/eigh.h"

#include "cuda/dense.h"
#include "cuda/kernels/eigh.h"
#include "cuda/method.h"
#include "cuda/syev.h"

/* Above this size, one matrix a stream beats cuSOLVER's batched routine. */
enum { LARGEST_BATCHED_SIZE = 1024 };

static bsv_eigh_batch describe(const bsv_problem *problem, const bsv_batch *batch, void *spectrum) {
    const bsv_options *options = &problem->options;
    return (bsv_eigh_batch){
        .a = bsv_square_items(problem, batch),
        .first = (int)options->subset.start,
        .k = (int)(options->subset.stop - options->subset.start),
        .phase = options->phase,
        .tolerance = options->tolerance,
        .values = batch->results[BSV_EIGH_VALUES],
        .vectors = options->values_only ? NULL : batch->results[BSV_EIGH_VECTORS],
        .spectrum = spectrum,
        .status = batch->status,
        .residual = batch->residual,
    };
}

static void *take_reals(const bsv_problem *problem, int64_t count, bsv_arena *arena) {
    return bsv_arena_take(arena, count, bsv_type_size(bsv_type_real(problem->type)));
}

typedef struct {
    bsv_gpu_context context;
    void *spectrum;
} fused_state;

static bsv_code fused_carve(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                            bsv_error *error) {
    (void)error;
    const bsv_problem *problem = context->problem;
    const bsv_options *options = &problem->options;
    /* Only the check of a subset of values needs those that are not stored. */
    if (options->values_only && options->subset.given && !options->no_check)
        ((fused_state *)context)->spectrum =
            take_reals(problem, capacity * problem->operands[0].rows, arena);
    return BSV_SUCCESS;
}

static bsv_code fused_run(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    const bsv_eigh_batch items =
        describe(context->problem, batch, ((fused_state *)context)->spectrum);
    CUDA_TRY(bsv_launch_eigh_fused, &items, context->stream);
    if (items.residual)
        CUDA_TRY(bsv_launch_eigh_check_small, &items, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_method bsv_gpu_eigh_fused = {
    .state_size = sizeof(fused_state), .carve = fused_carve, .run = fused_run};

typedef struct {
    bsv_gpu_context context;
    bsv_syev syev;
    void *matrices; /* the scaled items, then their eigenvectors */
    void *scales, *spectrum;
    int *info;
    void *product, *gram; /* A V and VᴴV, for the check */
} vendor_state;

static bsv_code vendor_open(bsv_gpu_context *context, bsv_error *error) {
    vendor_state *state = (vendor_state *)context;
    const bsv_problem *problem = context->problem;
    const int n = (int)problem->operands[0].rows;
    bsv_syev_routine routine = n <= LARGEST_BATCHED_SIZE ? BSV_SYEV_BATCHED : BSV_SYEV_STREAMS;
    if (context->method == BSV_EIGH_SYEVJ)
        routine = BSV_SYEV_JACOBI;
    BSV_TRY(bsv_syev_open(&state->syev, routine, problem->type, n, !problem->options.values_only,
                          context->stream, error));
    context->max_items = bsv_min(context->max_items, bsv_syev_max_items(&state->syev));
    return BSV_SUCCESS;
}

static void vendor_close(bsv_gpu_context *context) {
    bsv_syev_close(&((vendor_state *)context)->syev);
}

static bsv_code vendor_carve(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                             bsv_error *error) {
    vendor_state *state = (vendor_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_options *options = &problem->options;
    const int64_t n = problem->operands[0].rows, k = options->subset.stop - options->subset.start;
    state->matrices = bsv_arena_take(arena, capacity, bsv_operand_bytes(problem, 0));
    state->scales = take_reals(problem, capacity, arena);
    state->spectrum = take_reals(problem, capacity * n, arena);
    state->info = bsv_arena_take(arena, capacity, sizeof *state->info);
    if (n > BSV_FUSED_MAX_SIZE && !options->values_only && !options->no_check) {
        state->product = bsv_arena_take(arena, capacity * n * k, bsv_type_size(problem->type));
        state->gram = bsv_arena_take(arena, capacity * k * k, bsv_type_size(problem->type));
    }
    return bsv_syev_carve(&state->syev, capacity, arena, error);
}

/* cuBLAS sees a row-major V as Vᵀ, and so forms the conjugate of VᴴV, which is as far from I. */
static bsv_code form_products(const vendor_state *state, const bsv_eigh_batch *items,
                              bsv_error *error) {
    const bsv_vendor *vendor = &state->syev.lanes[0].vendor;
    const int n = items->a.n, k = items->k;
    const bool by_columns = items->a.column_major;
    const bsv_factor a = {CUBLAS_OP_N, state->matrices, n, (int64_t)n * n};
    bsv_factor plain = {CUBLAS_OP_N, items->vectors, by_columns ? n : k, (int64_t)n * k};
    bsv_factor transposed = plain, adjoint = plain;
    transposed.operation = CUBLAS_OP_T;
    adjoint.operation = CUBLAS_OP_C;
    BSV_TRY(bsv_vendor_multiply(vendor, items->a.type, n, k, n, a, by_columns ? plain : transposed,
                                state->product, items->a.count, error));
    return bsv_vendor_multiply(vendor, items->a.type, k, k, n, by_columns ? adjoint : plain,
                               by_columns ? plain : adjoint, state->gram, items->a.count, error);
}

static bsv_code vendor_check(const vendor_state *state, const bsv_eigh_batch *items,
                             bsv_error *error) {
    cudaStream_t stream = state->context.stream;
    if (items->a.n <= BSV_FUSED_MAX_SIZE) {
        CUDA_TRY(bsv_launch_eigh_check_small, items, stream);
        return BSV_SUCCESS;
    }
    CUDA_TRY(bsv_launch_expand_hermitian, &items->a, state->matrices, state->scales, NULL, stream);
    if (items->vectors)
        BSV_TRY(form_products(state, items, error));
    CUDA_TRY(bsv_launch_eigh_check_large, items, state->matrices, state->scales, state->product,
             state->gram, stream);
    return BSV_SUCCESS;
}

static bsv_code vendor_run(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    vendor_state *state = (vendor_state *)context;
    const bsv_eigh_batch items = describe(context->problem, batch, state->spectrum);
    CUDA_TRY(bsv_launch_expand_hermitian, &items.a, state->matrices, state->scales, items.status,
             context->stream);
    BSV_TRY(bsv_syev_run(&state->syev, batch->count, state->matrices, state->spectrum, state->info,
                         error));
    CUDA_TRY(bsv_launch_eigh_finish, &items, state->matrices, state->scales, state->info,
             context->stream);
    return items.residual ? vendor_check(state, &items, error) : BSV_SUCCESS;
}

const bsv_gpu_method bsv_gpu_eigh_vendor = {.state_size = sizeof(vendor_state),
                                            .open = vendor_open,
                                            .close = vendor_close,
                                            .carve = vendor_carve,
                                            .run = vendor_run};
