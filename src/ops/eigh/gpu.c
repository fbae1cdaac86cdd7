/* The GPU methods of eigh. The method `fused` solves an item in one kernel. The others run in
 * stages: our kernels pack the matrices, our eigensolver or cuSOLVER's decomposes them, and our
 * kernels store and check the results. With a B = L Lᴴ, the eigensolver is given L⁻¹ A L⁻ᴴ: see
 * pencil.h. */
#include "ops/eigh/op.h"

#include "cuda/vendor/syev.h"
#include "linalg/gpu/eigensolver.h"
#include "linalg/gpu/factor.h"
#include "ops/eigh/gpu_modes.h"
#include "ops/eigh/kernels.h"

/* Above this size, solving one matrix on each of several streams is faster than cuSOLVER's batched
 * routine. */
enum { LARGEST_BATCHED_SIZE = 1024 };

typedef struct {
    bsv_routines routines;
    bsv_staged_eigh batch;
    bsv_syev syev;       /* for `syevd` and `syevj` */
    bsv_eigensolver own; /* for `block` */
} eigh_state;

static bool has_b(const bsv_problem *problem) {
    return problem->operand_count > 1;
}

static bool checks_vectors(const bsv_problem *problem) {
    return !problem->options.no_check && !problem->options.values_only;
}

/* Points the state at `items`, and sets the number of matrices in each of its arrays. */
static void bind(eigh_state *state, const bsv_batch *items) {
    const bsv_problem *problem = state->routines.context.problem;
    const bsv_options *options = &problem->options;
    bsv_staged_eigh *batch = &state->batch;
    batch->items = (bsv_eigh_batch){
        .a = bsv_small_operand(problem, items, 0),
        .b = bsv_small_operand(problem, items, 1),
        .first = (int)options->subset.start,
        .k = (int)(options->subset.stop - options->subset.start),
        .phase = options->phase,
        .values = items->results[BSV_EIGH_VALUES],
        .vectors = items->results[BSV_EIGH_VECTORS],
        .spectrum = batch->items.spectrum,
        .outcomes = bsv_outcomes_of(problem, items),
        .gate = state->routines.context.gate,
    };
    batch->standard.gate = state->own.gate = batch->items.gate;
    batch->standard.matrices.count = batch->a.matrices.count = batch->vectors.count =
        batch->a_products.count = batch->b_products.count = batch->gram.count = items->count;
    batch->b.matrices.count = bsv_matrices_among(problem, 1, items->count);
}

/* Lays out the packed A and B of a generalized problem, and the arrays that the check of
 * eigenvectors needs, for `capacity` items. */
static void lay_out_pencil_and_check(eigh_state *state, int64_t capacity, bool is_fused,
                                     bsv_arena *arena) {
    const bsv_problem *problem = state->routines.context.problem;
    const bsv_type type = problem->type;
    const int64_t n = problem->operands[0].rows;
    const int64_t k = problem->options.subset.stop - problem->options.subset.start;
    const bool checks = checks_vectors(problem);
    bsv_staged_eigh *batch = &state->batch;
    if (!has_b(problem)) {
        batch->tile_errors = bsv_count_error_tiles(type, (int)n, (int)k);
        batch->tile_errors.squares = bsv_arena_take(
            arena, checks ? capacity : 0, batch->tile_errors.count * (int64_t)sizeof(double));
        return;
    }
    batch->a = bsv_take_packed(type, n, n, capacity, BSV_SCALE_WHOLE, checks, arena);
    batch->b = bsv_take_packed(type, n, n, bsv_matrices_among(problem, 1, capacity),
                               BSV_SCALE_DIAGONAL, checks, arena);
    batch->b.is_measured = !is_fused;
    batch->b_products = bsv_take_matrices(type, n, k, checks ? capacity : 0, arena);
    batch->vectors = bsv_take_matrices(type, n, k, checks ? capacity : 0, arena);
    batch->a_products = bsv_take_matrices(type, n, k, checks ? capacity : 0, arena);
    batch->gram = bsv_take_matrices(type, k, k, checks ? capacity : 0, arena);
}

/* Packs the operand with the given index. See bsv_launch_pack for `earlier`. */
static bsv_code pack(const eigh_state *state, const bsv_batch *items, int operand,
                     const bsv_packed *packed, const bsv_packed *earlier, bsv_error *error) {
    const bsv_gpu_context *context = &state->routines.context;
    const bsv_stored stored = bsv_stored_operand(context->problem, items, operand, true);
    CUDA_TRY(bsv_launch_pack, &stored, packed, earlier, context->stream);
    return BSV_SUCCESS;
}

/* Forms the products that the check of a generalized problem reads. */
static bsv_code multiply_pencil(const eigh_state *state, bsv_error *error) {
    const bsv_routines *routines = &state->routines;
    const bsv_staged_eigh *batch = &state->batch;
    CUDA_TRY(bsv_launch_reload_vectors, batch, routines->context.stream);
    BSV_TRY(bsv_multiply(routines, bsv_copy_of(&batch->a), BSV_FORM_GENERAL, batch->vectors,
                         BSV_FORM_GENERAL, &batch->a_products, error));
    BSV_TRY(bsv_multiply(routines, bsv_copy_of(&batch->b), BSV_FORM_GENERAL, batch->vectors,
                         BSV_FORM_GENERAL, &batch->b_products, error));
    return bsv_multiply(routines, batch->vectors, BSV_FORM_ADJOINT, batch->b_products,
                        BSV_FORM_GENERAL, &batch->gram, error);
}

/* Computes the residuals. Our eigensolver leaves the packed matrix as it is, so that is its own
 * copy. */
static bsv_code check(const eigh_state *state, bsv_error *error) {
    const bsv_gpu_context *context = &state->routines.context;
    bsv_staged_eigh batch = state->batch;
    if (!batch.standard.copy)
        batch.standard.copy = batch.standard.matrices.data;
    if (batch.items.vectors && has_b(context->problem))
        BSV_TRY(multiply_pencil(state, error));
    else if (batch.items.vectors)
        CUDA_TRY(bsv_launch_measure_tiles, &batch, context->stream);
    CUDA_TRY(bsv_launch_check_eigenpairs, &batch, context->stream);
    return BSV_SUCCESS;
}

static bsv_code fused_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                              bsv_error *error) {
    (void)error;
    eigh_state *state = (eigh_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_options *options = &problem->options;
    if (has_b(problem) && checks_vectors(problem))
        lay_out_pencil_and_check(state, capacity, true, arena);
    /* The check for values only sums all n eigenvalues, so with a subset it also needs those that
     * are not stored. */
    if (!has_b(problem) && options->values_only && options->subset.given && !options->no_check)
        state->batch.items.spectrum =
            bsv_take_reals(problem->type, capacity * problem->operands[0].rows, arena);
    return BSV_SUCCESS;
}

static bsv_code fused_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    static bsv_eigh_launcher *const launch_standard[] = {BSV_EACH_TYPE(bsv_launch_eigh_fused)};
    static bsv_eigh_launcher *const launch_pencil[] = {BSV_EACH_TYPE(bsv_launch_pencil_fused)};
    eigh_state *state = (eigh_state *)context;
    const bsv_staged_eigh *batch = &state->batch;
    bind(state, items);
    if (!has_b(context->problem)) {
        CUDA_TRY(launch_standard[context->problem->type], &batch->items, context->stream);
        if (batch->items.a.n <= BSV_FUSED_MAX_SIZE && !context->gate) /* it reads all statuses */
            CUDA_TRY(bsv_launch_graded_eigh, &batch->items, context->stream);
        if (items->residual)
            CUDA_TRY(bsv_launch_eigh_check_small, &batch->items, context->stream);
        return BSV_SUCCESS;
    }
    CUDA_TRY(launch_pencil[context->problem->type], &batch->items, context->stream);
    if (!checks_vectors(context->problem))
        return BSV_SUCCESS;
    BSV_TRY(pack(state, items, 1, &batch->b, NULL, error));
    BSV_TRY(pack(state, items, 0, &batch->a, &batch->b, error));
    return check(state, error);
}

static const bsv_gpu_implementation fused = {.state_size = sizeof(eigh_state),
                                             .lay_out = fused_lay_out,
                                             .run = fused_run,
                                             .only_launches = true};

static bsv_code staged_open(bsv_gpu_context *context, bsv_error *error) {
    eigh_state *state = (eigh_state *)context;
    const bsv_problem *problem = context->problem;
    const int n = (int)problem->operands[0].rows;
    if (context->variant == BSV_BY_OWN_KERNELS)
        return bsv_routines_open(&state->routines, 0, error);
    const bool factors_large_b = has_b(problem) && n > BSV_BLOCK_MAX_SIZE;
    BSV_TRY(bsv_routines_open(&state->routines, BSV_CUBLAS | (factors_large_b ? BSV_CUSOLVER : 0),
                              error));
    bsv_syev_routine routine = n <= LARGEST_BATCHED_SIZE ? BSV_SYEV_BATCHED : BSV_SYEV_STREAMS;
    if (context->variant == BSV_BY_VENDOR_JACOBI)
        routine = BSV_SYEV_JACOBI;
    BSV_TRY(bsv_syev_open(&state->syev, routine, problem->type, n, !problem->options.values_only,
                          context->stream, error));
    context->max_items = bsv_min(context->max_items, bsv_syev_max_items(&state->syev));
    return BSV_SUCCESS;
}

static void staged_close(bsv_gpu_context *context) {
    bsv_syev_close(&((eigh_state *)context)->syev);
    bsv_routines_close(context);
}

static bsv_code staged_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                               bsv_error *error) {
    eigh_state *state = (eigh_state *)context;
    const bsv_problem *problem = context->problem;
    const int64_t n = problem->operands[0].rows;
    const bool checks_standard =
        !problem->options.no_check && (!has_b(problem) || problem->options.values_only);
    const bool is_own = context->variant == BSV_BY_OWN_KERNELS;
    state->batch.standard = bsv_take_packed(problem->type, n, n, capacity, BSV_SCALE_WHOLE,
                                            checks_standard && !is_own, arena);
    state->batch.items.spectrum = bsv_take_reals(problem->type, capacity * n, arena);
    lay_out_pencil_and_check(state, capacity, false, arena);
    if (has_b(problem)) {
        bsv_addresses_lay_out(&state->routines, capacity, arena);
        BSV_TRY(bsv_cholesky_lay_out(&state->routines, &state->batch.b, arena, error));
    }
    if (!is_own)
        return bsv_syev_lay_out(&state->syev, capacity, arena, error);
    const int64_t triangle = problem->options.values_only ? 0 : n * (n + 1) / 2;
    state->own.bands = bsv_take_reals(problem->type, 2 * capacity * n, arena);
    state->own.reflectors =
        bsv_arena_take(arena, capacity * triangle, bsv_type_size(problem->type));
    state->own.scratch =
        bsv_arena_take(arena, capacity, bsv_eigensolver_scratch_bytes(problem->type, (int)n));
    return BSV_SUCCESS;
}

/* Multiplies `target` by the inverse of L or of Lᴴ, as `how` says. */
static bsv_code divide_by_factor(const eigh_state *state, bsv_triangular how,
                                 const bsv_matrices *target, bsv_error *error) {
    return bsv_divide(&state->routines, how, &state->batch.b.matrices, target, error);
}

/* Leaves L⁻¹ D A D L⁻ᴴ in batch->standard. A B that all items share is factored only once. */
static bsv_code reduce_pencil(eigh_state *state, const bsv_batch *items, bsv_error *error) {
    bsv_gpu_context *context = &state->routines.context;
    const bsv_staged_eigh *batch = &state->batch;
    if (!context->is_factored) {
        BSV_TRY(pack(state, items, 1, &batch->b, NULL, error));
        BSV_TRY(bsv_factor_cholesky(&state->routines, &batch->b, error));
        CUDA_TRY(bsv_launch_estimate_rcond, &batch->b, BSV_ASSUME_SPD, NULL,
                 batch->standard.matrices.data, context->stream);
    }
    context->is_factored = context->problem->operands[1].is_shared;
    BSV_TRY(pack(state, items, 0, &batch->a, &batch->b, error));
    BSV_TRY(divide_by_factor(state, (bsv_triangular){0}, &batch->a.matrices, error));
    BSV_TRY(divide_by_factor(state, (bsv_triangular){.is_adjoint = true, .is_on_right = true},
                             &batch->a.matrices, error));
    /* Rounding has left the reduced matrix not quite Hermitian, so its Hermitian part is packed. */
    const bsv_stored reduced = {batch->a.matrices, .form = BSV_FORM_HERMITIAN_PART};
    CUDA_TRY(bsv_launch_pack, &reduced, &batch->standard, &batch->a, context->stream);
    return BSV_SUCCESS;
}

/* Runs our eigensolver. It stores the eigenvectors of a standard problem. Those of a generalized
 * one take the place of the packed A. */
static bsv_code run_own(eigh_state *state, bsv_error *error) {
    cudaStream_t stream = state->routines.context.stream;
    bsv_staged_eigh *batch = &state->batch;
    const bsv_eigh_batch *items = &batch->items;
    bsv_eigensolver *own = &state->own;
    own->matrices = batch->standard.matrices;
    own->info = batch->standard.info;
    own->spectrum = items->spectrum;
    own->vectors = (bsv_matrices){items->a.type,          items->a.n,     items->k,
                                  !items->a.column_major, items->a.count, items->vectors};
    own->first = items->first;
    own->phase = items->phase;
    if (items->b.data && items->vectors) {
        own->vectors.row_major = false;
        own->vectors.data = batch->a.matrices.data;
        batch->basis = own->vectors;
    }
    CUDA_TRY(bsv_launch_reduction, own, stream);
    CUDA_TRY(bsv_launch_divide_and_conquer, own, stream);
    if (items->vectors)
        CUDA_TRY(bsv_launch_back_transformation, own, stream);
    return BSV_SUCCESS;
}

/* Runs cuSOLVER's eigensolver, which replaces the packed matrix by all its eigenvectors. */
static bsv_code run_vendor(eigh_state *state, bsv_error *error) {
    bsv_staged_eigh *batch = &state->batch;
    if (batch->items.vectors) {
        batch->basis = batch->standard.matrices;
        batch->basis_first = batch->items.first;
    }
    return bsv_syev_run(&state->syev, batch->items.a.count, batch->standard.matrices.data,
                        batch->items.spectrum, batch->standard.info, error);
}

static bsv_code staged_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    eigh_state *state = (eigh_state *)context;
    const bsv_staged_eigh *batch = &state->batch;
    bind(state, items);
    BSV_TRY(has_b(context->problem) ? reduce_pencil(state, items, error)
                                    : pack(state, items, 0, &batch->standard, NULL, error));
    BSV_TRY(context->variant == BSV_BY_OWN_KERNELS ? run_own(state, error)
                                                   : run_vendor(state, error));
    if (has_b(context->problem) && batch->items.vectors)
        BSV_TRY(
            divide_by_factor(state, (bsv_triangular){.is_adjoint = true}, &batch->basis, error));
    CUDA_TRY(bsv_launch_store_eigenpairs, batch, context->stream);
    return items->residual ? check(state, error) : BSV_SUCCESS;
}

static const bsv_gpu_implementation staged = {sizeof(eigh_state), staged_open,
                                              staged_close,       staged_lay_out,
                                              staged_run,         .only_launches = true};

const bsv_gpu_method_entry bsv_eigh_gpu_methods[] = {
    {"lanczos", true, &bsv_gpu_lowest_modes, BSV_BY_VENDOR, .retry = NULL},
    {"fused", false, &fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_eigh_retry},
    {"block", false, &staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_eigh_retry},
    {"syevd", false, &staged, BSV_BY_VENDOR, .retry = bsv_launch_eigh_retry},
    {"syevj", false, &staged, BSV_BY_VENDOR_JACOBI, .retry = bsv_launch_eigh_retry},
    {0},
};
