/* The method `lapack` of cholesky:
 *
 *     A = L Lᴴ,   log det A = 2 Σ log lᵢᵢ.
 *
 * Source: Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 4.2.
 *
 * No entry of L exceeds the square root of a diagonal entry of A, so the factorization needs no
 * scaling, and only the check is scaled. Scaling A as a whole would flush the small end of a graded
 * diagonal to zero. Only the retry scales each row and column, which a denormal diagonal needs. */
#include <string.h>

#include "cpu/implementation.h"
#include "linalg/cpu/cholesky.h"
#include "linalg/cpu/dense.h"
#include "linalg/cpu/hermitian.h"
#include "ops/cholesky/op.h"

typedef struct {
    scalar *matrix, *factor, *vector; /* A, L, and workspace for the estimate of rcond */
    real *balance;                    /* the diagonal scale D that takes A's diagonal near 1 */
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    workspace space;
    space.matrix = bsv_arena_take(arena, problem->operands[0].elements, sizeof(scalar));
    space.factor = bsv_arena_take(arena, problem->operands[0].elements, sizeof(scalar));
    space.vector = bsv_arena_take(arena, problem->operands[0].rows, sizeof(scalar));
    space.balance = bsv_arena_take(arena, problem->operands[0].rows, sizeof(real));
    return space;
}

/* Estimates and stores the rcond of D A D. Returns BSV_INACCURATE if it is so low that the item
 * needs the retry. */
static bsv_status judge_condition(const bsv_problem *problem, const bsv_batch *item,
                                  const workspace *space) {
    const int64_t n = problem->operands[0].rows;
    for (int64_t i = 0; i < n; i++)
        space->balance[i] = root_scale(space->matrix[i + i * n]);
    const double rcond =
        TYPED(bsv_cholesky_rcond)(n, space->matrix, space->factor, space->balance, space->vector);
    bsv_store_rcond(problem, item, rcond);
    return rcond >= bsv_retry_rcond(problem) ? BSV_OK : BSV_INACCURATE;
}

/* Whether a diagonal entry is so small that its updates would be rounded as denormal numbers. */
static bool has_denormal_diagonal(int64_t n, const scalar *matrix) {
    for (int64_t i = 0; i < n; i++) {
        const real entry = real_part(matrix[i + i * n]);
        if (entry > 0 && !isnormal(entry))
            return true;
    }
    return false;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    const int64_t n = problem->operands[0].rows;
    bsv_status status = TYPED(bsv_load_hermitian)(problem, item->operands[0], space.matrix, NULL);
    if (status == BSV_OK && has_denormal_diagonal(n, space.matrix))
        status = BSV_INACCURATE;
    if (status == BSV_OK) {
        memcpy(space.factor, space.matrix, (size_t)(n * n) * sizeof(scalar));
        status = TYPED(bsv_factor_cholesky)(n, space.factor);
    }
    if (status == BSV_OK && item->residual)
        status = judge_condition(problem, item, &space);
    if (status == BSV_OK) {
        double logdet = 0;
        for (int64_t i = 0; i < n; i++)
            logdet += 2 * log((double)real_part(space.factor[i + i * n]));
        *(real *)item->results[BSV_CHOLESKY_LOGDET] = (real)logdet;
        store_matrix(problem, n, n, space.factor, item->results[BSV_CHOLESKY_L]);
    }
    double residual = 0;
    if (status == BSV_OK && item->residual)
        residual = cholesky_residual(n, space.matrix, space.factor);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_cholesky_lapack) = {
    .variant = 0, .workspace_bytes = workspace_bytes, .solve = solve_in};
