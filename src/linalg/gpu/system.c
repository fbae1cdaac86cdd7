#include "linalg/gpu/system.h"

#include "linalg/gpu/factor.h"
#include "linalg/gpu/system_kernels.h"
#include "linalg/system.h"

static bsv_code run_solve(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const bsv_operand *b = &problem->operands[1];
    const bsv_solve_batch items = {
        .a = bsv_small_operand(problem, batch, 0),
        .assume = problem->options.assume,
        .rhs_count = (int)(problem->operand_count > 1 ? b->columns : problem->operands[0].rows),
        .b = batch->operands[1],
        .b_stride = b->is_shared ? 0 : b->elements,
        .x = batch->results[BSV_SYSTEM_X],
        .outcomes = bsv_outcomes_of(problem, batch)};
    CUDA_TRY(bsv_launch_solve, &items, context->stream);
    if (batch->residual)
        CUDA_TRY(bsv_launch_solve_check, &items, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_implementation bsv_gpu_solve_fused = {
    .state_size = sizeof(bsv_gpu_context), .run = run_solve, .only_launches = true};

/* Up to this many right-hand sides, a warp for each is faster than bsv_divide. */
enum { FEW_RHS = 4 };

static int64_t rhs_of(const bsv_problem *problem) {
    return problem->operands[problem->operand_count - 1].columns;
}

static bool has_many_rhs(const bsv_problem *problem) {
    return rhs_of(problem) > FEW_RHS || problem->operands[0].is_shared;
}

bsv_code bsv_staged_system_lay_out(bsv_staged_system *state, int64_t capacity, int64_t rhs_count,
                                   bsv_arena *arena, bsv_error *error) {
    const bsv_problem *problem = state->routines.context.problem;
    const bsv_assumption assume = problem->options.assume;
    const int64_t n = problem->operands[0].rows,
                  matrices = bsv_matrices_among(problem, 0, capacity);
    const bool checks = !problem->options.no_check;
    bsv_staged_solve *batch = &state->batch;
    batch->assume = assume;
    batch->a = bsv_take_packed(
        problem->type, n, n, matrices,
        assume == BSV_ASSUME_SPD ? BSV_SCALE_DIAGONAL : BSV_SCALE_ROWS_AND_COLUMNS, checks, arena);
    batch->y = bsv_take_matrices(problem->type, n, rhs_count, capacity, arena);
    batch->products = bsv_take_matrices(problem->type, n, rhs_count, checks ? capacity : 0, arena);
    bsv_addresses_lay_out(&state->routines, capacity, arena);
    if (assume == BSV_ASSUME_SPD)
        return bsv_cholesky_lay_out(&state->routines, &batch->a, arena, error);
    if (assume != BSV_ASSUME_GENERAL)
        return BSV_SUCCESS;
    batch->places = bsv_arena_take(arena, matrices * n, sizeof *batch->places);
    return bsv_lu_lay_out(&state->routines, &batch->a, arena, error);
}

static bsv_code solve_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                              bsv_error *error) {
    return bsv_staged_system_lay_out((bsv_staged_system *)context, capacity,
                                     rhs_of(context->problem), arena, error);
}

bsv_code bsv_staged_system_factor(bsv_staged_system *state, const bsv_batch *items,
                                  bsv_error *error) {
    const bsv_gpu_context *context = &state->routines.context;
    bsv_staged_solve *batch = &state->batch;
    batch->a.matrices.count = bsv_matrices_among(context->problem, 0, items->count);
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

static bsv_code substitute(const bsv_staged_system *state, bsv_error *error) {
    const bsv_routines *routines = &state->routines;
    const bsv_staged_solve *batch = &state->batch;
    if (!routines->libraries &&
        (batch->y.rows <= BSV_FUSED_MAX_SIZE || !has_many_rhs(routines->context.problem))) {
        CUDA_TRY(bsv_launch_substitute, batch, routines->context.stream);
        return BSV_SUCCESS;
    }
    const bool is_spd = batch->assume == BSV_ASSUME_SPD;
    const bsv_triangular forward = {.has_unit_diagonal = batch->assume == BSV_ASSUME_GENERAL};
    const bsv_triangular backward = {.is_upper = !is_spd, .is_adjoint = is_spd};
    if (batch->assume != BSV_ASSUME_UPPER)
        BSV_TRY(bsv_divide(routines, forward, &batch->a.matrices, &batch->y, error));
    if (batch->assume != BSV_ASSUME_LOWER)
        BSV_TRY(bsv_divide(routines, backward, &batch->a.matrices, &batch->y, error));
    return BSV_SUCCESS;
}

static bsv_code solve_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    bsv_staged_system *state = (bsv_staged_system *)context;
    const bsv_problem *problem = context->problem;
    bsv_staged_solve *batch = &state->batch;
    batch->y.count = batch->products.count = items->count;
    if (problem->operand_count > 1)
        batch->b = bsv_stored_operand(problem, items, 1, false).matrices;
    batch->x = bsv_stored_result(problem, items, BSV_SYSTEM_X, batch->y.rows, batch->y.columns);
    batch->logdet = problem->options.with_logdet ? items->results[BSV_SYSTEM_LOGDET] : NULL;
    batch->outcomes = bsv_outcomes_of(problem, items);
    if (!context->is_factored)
        BSV_TRY(bsv_staged_system_factor(state, items, error));
    context->is_factored = problem->operands[0].is_shared;
    CUDA_TRY(bsv_launch_load_rhs, batch, context->stream);
    BSV_TRY(substitute(state, error));
    CUDA_TRY(bsv_launch_store_solutions, batch, context->stream);
    if (!items->residual)
        return BSV_SUCCESS;
    BSV_TRY(bsv_multiply(&state->routines, bsv_copy_of(&batch->a), BSV_FORM_GENERAL, batch->y,
                         BSV_FORM_GENERAL, &batch->products, error));
    CUDA_TRY(bsv_launch_check_solutions, batch, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_implementation bsv_gpu_solve_staged = {sizeof(bsv_staged_system),
                                                     bsv_routines_open_for_variant,
                                                     bsv_routines_close,
                                                     solve_lay_out,
                                                     solve_run,
                                                     .only_launches = true};
