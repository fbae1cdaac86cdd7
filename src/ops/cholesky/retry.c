/* The retry of cholesky. linalg/wide/system.h factors D A D = F Fᴴ in double precision, for a
 * diagonal D of powers of two, and finds its condition. This file stores L = D⁻¹ F and log det A,
 * and checks them. */
#include "linalg/wide/system.h"
#include "ops/cholesky/op.h"

/* Stores L and log det A. In the system, F is replaced by L as it was stored, for the check. */
static void store_factor(const bsv_system *system, const bsv_batch *item) {
    const int64_t n = system->columns.n;
    double logdet = 0;
    for (int64_t at = 0; at < n * n; at++)
        system->factors[at] = shifted(system->factors[at], -system->row_power[at % n]);
    for (int64_t i = 0; i < n; i++)
        logdet += 2 * log(real_part(system->factors[i + i * n]));
    /* Storing cannot overflow, as no entry of L exceeds the square root of a diagonal entry of
     * A. */
    (void)TYPED(bsv_store_dense)(system->problem, n, n, system->factors,
                                 item->results[BSV_CHOLESKY_L]);
    store_real_at(system->problem, item->results[BSV_CHOLESKY_LOGDET], 0, logdet);
}

static bsv_system lay_out(const bsv_problem *problem, bsv_arena *arena) {
    return TYPED(bsv_system_lay_out)(problem, BSV_ASSUME_SPD, arena);
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_system system = lay_out(problem, &arena);
    BSV_TRY(TYPED(bsv_system_assess)(&system, item, error));
    const bsv_status status = system.properties->status;
    double residual = 0;
    if (bsv_keeps_results(problem, status))
        store_factor(&system, item);
    if (bsv_keeps_results(problem, status) && item->residual) {
        TYPED(bsv_load_square)(problem, item->operands[0], system.matrix);
        residual = cholesky_residual(system.columns.n, system.matrix, system.factors);
    }
    bsv_store_rcond(problem, item, system.properties->rcond);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_cholesky_retry) = {
    .workspace_bytes = workspace_bytes, .solve = solve_in, .takes_term_sizes = true};
