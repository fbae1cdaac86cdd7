/* solve, inv and cholesky of any size: pack, factor, substitute, store, check. */
#include "cuda/kernels/staged.h"
#include "cuda/routines.h"
#include "ops/factors.h"
#include "ops/system.h"

/* Up to this many right sides, our substitution beats cuBLAS's. */
enum { FEW_SIDES = 4 };

typedef struct {
    bsv_routines routines;
    bsv_staged_solve batch;
} solve_state;

static int64_t sides_of(const bsv_problem *problem) {
    return problem->operands[problem->operand_count - 1].columns;
}

static bool has_many_sides(const bsv_problem *problem) {
    return sides_of(problem) > FEW_SIDES || problem->operands[0].is_shared;
}

static bsv_code solve_open(bsv_gpu_context *context, bsv_error *error) {
    const bool multiplies = !context->problem->options.no_check || has_many_sides(context->problem);
    return bsv_routines_open((bsv_routines *)context, bsv_libraries_for(context, multiplies),
                             error);
}

static bsv_code solve_carve(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                            bsv_error *error) {
    solve_state *state = (solve_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_assumption assume = problem->options.assume;
    const int64_t n = problem->operands[0].rows,
                  matrices = bsv_matrices_among(problem, 0, capacity);
    const bool checks = !problem->options.no_check;
    bsv_staged_solve *batch = &state->batch;
    batch->assume = assume;
    batch->a = bsv_take_packed(
        problem->type, n, n, matrices,
        assume == BSV_ASSUME_SPD ? BSV_SCALE_DIAGONAL : BSV_SCALE_ROWS_AND_COLUMNS, checks, arena);
    batch->y = bsv_take_matrices(problem->type, n, sides_of(problem), capacity, arena);
    batch->products =
        bsv_take_matrices(problem->type, n, sides_of(problem), checks ? capacity : 0, arena);
    bsv_addresses_carve(&state->routines, capacity, arena);
    if (assume == BSV_ASSUME_SPD)
        return bsv_cholesky_carve(&state->routines, &batch->a, arena, error);
    if (assume != BSV_ASSUME_GENERAL)
        return BSV_SUCCESS;
    batch->places = bsv_arena_take(arena, matrices * n, sizeof *batch->places);
    return bsv_lu_carve(&state->routines, &batch->a, arena, error);
}

static bsv_code factor(const solve_state *state, const bsv_batch *items, bsv_error *error) {
    const bsv_gpu_context *context = &state->routines.context;
    const bsv_staged_solve *batch = &state->batch;
    bsv_stored a = bsv_stored_operand(context->problem, items, 0,
                                      batch->assume == BSV_ASSUME_SPD ||
                                          context->problem->options.uplo != BSV_UPLO_BOTH);
    a.compares_mirrors = context->problem->operand_count == 1;
    CUDA_TRY(bsv_launch_pack, &a, &batch->a, NULL, context->stream);
    if (batch->assume == BSV_ASSUME_SPD)
        BSV_TRY(bsv_factor_cholesky(&state->routines, &batch->a, error));
    if (batch->assume == BSV_ASSUME_GENERAL)
        BSV_TRY(bsv_factor_lu(&state->routines, &batch->a, batch->places, error));
    if (items->residual)
        CUDA_TRY(bsv_launch_estimate_rcond, &batch->a, batch->assume, batch->places, batch->y.data,
                 context->stream);
    return BSV_SUCCESS;
}

static bsv_code substitute(const solve_state *state, bsv_error *error) {
    const bsv_routines *routines = &state->routines;
    const bsv_staged_solve *batch = &state->batch;
    if (!routines->libraries || (routines->context.variant != BSV_BY_VENDOR &&
                                 !has_many_sides(routines->context.problem))) {
        CUDA_TRY(bsv_launch_substitute, batch, routines->context.stream);
        return BSV_SUCCESS;
    }
    const bool is_spd = batch->assume == BSV_ASSUME_SPD;
    const bsv_triangular forward = {CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                                    batch->assume == BSV_ASSUME_GENERAL ? CUBLAS_DIAG_UNIT
                                                                        : CUBLAS_DIAG_NON_UNIT};
    const bsv_triangular backward = {CUBLAS_SIDE_LEFT,
                                     is_spd ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
                                     is_spd ? CUBLAS_OP_C : CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT};
    if (batch->assume != BSV_ASSUME_UPPER)
        BSV_TRY(bsv_divide(routines, forward, &batch->a.matrices, &batch->y, error));
    if (batch->assume != BSV_ASSUME_LOWER)
        BSV_TRY(bsv_divide(routines, backward, &batch->a.matrices, &batch->y, error));
    return BSV_SUCCESS;
}

static bsv_code solve_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    solve_state *state = (solve_state *)context;
    const bsv_problem *problem = context->problem;
    bsv_staged_solve *batch = &state->batch;
    batch->a.matrices.count = bsv_matrices_among(problem, 0, items->count);
    batch->y.count = batch->products.count = items->count;
    if (problem->operand_count > 1)
        batch->b = bsv_stored_operand(problem, items, 1, false).matrices;
    batch->x = bsv_stored_result(problem, items, BSV_SYSTEM_X, batch->y.rows, batch->y.columns);
    batch->verdicts = bsv_verdicts_of(problem, items);
    if (!context->is_factored)
        BSV_TRY(factor(state, items, error));
    context->is_factored = problem->operands[0].is_shared;
    CUDA_TRY(bsv_launch_load_sides, batch, context->stream);
    BSV_TRY(substitute(state, error));
    CUDA_TRY(bsv_launch_store_solutions, batch, context->stream);
    if (!items->residual)
        return BSV_SUCCESS;
    BSV_TRY(bsv_multiply(&state->routines, bsv_copy_of(&batch->a), BSV_FORM_GENERAL, batch->y,
                         BSV_FORM_GENERAL, &batch->products, error));
    CUDA_TRY(bsv_launch_check_solutions, batch, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_method bsv_gpu_solve_staged = {sizeof(solve_state), solve_open, bsv_routines_close,
                                             solve_carve, solve_run};

typedef struct {
    bsv_routines routines;
    bsv_staged_cholesky batch;
} cholesky_state;

static bsv_code cholesky_carve(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                               bsv_error *error) {
    cholesky_state *state = (cholesky_state *)context;
    const bsv_problem *problem = context->problem;
    const int64_t n = problem->operands[0].rows;
    const bool checks = !problem->options.no_check;
    state->batch.a =
        bsv_take_packed(problem->type, n, n, capacity, BSV_SCALE_DIAGONAL, checks, arena);
    state->batch.products = bsv_take_matrices(problem->type, n, n, checks ? capacity : 0, arena);
    bsv_addresses_carve(&state->routines, capacity, arena);
    return bsv_cholesky_carve(&state->routines, &state->batch.a, arena, error);
}

static bsv_code cholesky_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    cholesky_state *state = (cholesky_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_stored a = bsv_stored_operand(problem, items, 0, true);
    bsv_staged_cholesky *batch = &state->batch;
    batch->a.matrices.count = batch->products.count = items->count;
    batch->factor =
        bsv_stored_result(problem, items, BSV_CHOLESKY_L, a.matrices.rows, a.matrices.rows);
    batch->logdet = items->results[BSV_CHOLESKY_LOGDET];
    batch->verdicts = bsv_verdicts_of(problem, items);
    CUDA_TRY(bsv_launch_pack, &a, &batch->a, NULL, context->stream);
    BSV_TRY(bsv_factor_cholesky(&state->routines, &batch->a, error));
    CUDA_TRY(bsv_launch_store_cholesky, batch, context->stream);
    if (!items->residual)
        return BSV_SUCCESS;
    CUDA_TRY(bsv_launch_estimate_rcond, &batch->a, BSV_ASSUME_SPD, NULL, batch->products.data,
             context->stream);
    BSV_TRY(bsv_multiply(&state->routines, batch->a.matrices, BSV_FORM_GENERAL, batch->a.matrices,
                         BSV_FORM_ADJOINT, &batch->products, error));
    CUDA_TRY(bsv_launch_check_cholesky, batch, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_method bsv_gpu_cholesky_staged = {sizeof(cholesky_state), bsv_routines_open_for_check,
                                                bsv_routines_close, cholesky_carve, cholesky_run};
