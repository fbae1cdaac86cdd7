/* A = L Lᴴ through LAPACK. No entry of L exceeds the root of one of A, so nothing is scaled but the
 * check; scaling A as a whole would flush the small end of a graded diagonal to zero. */
#include <string.h>

#include "cpu/method.h"
#include "cpu/typed/dense_steps.h"
#include "ops/factors.h"

typedef struct {
    scalar *matrix, *factor;
} workspace;

static workspace carve(const bsv_problem *problem, bsv_arena *arena) {
    workspace space;
    space.matrix = bsv_arena_take(arena, problem->operands[0].elements, sizeof(scalar));
    space.factor = bsv_arena_take(arena, problem->operands[0].elements, sizeof(scalar));
    return space;
}

/* ‖L Lᴴ − A‖ / ‖A‖. It uses up both. */
static double residual_of(int64_t n, const workspace *space) {
    const real root = unit_scale(sqrt(largest_of(space->matrix, n * n)));
    for (int64_t at = 0; at < n * n; at++) {
        space->matrix[at] = space->matrix[at] * root * root;
        space->factor[at] *= root;
    }
    const double norm = frobenius_norm(n * n, space->matrix);
    multiply(CblasNoTrans, CblasConjTrans, n, n, n, space->factor, space->factor, 1, space->matrix);
    return frobenius_norm(n * n, space->matrix) / norm;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = carve(problem, &arena);
    const int64_t n = problem->operands[0].rows;
    bsv_status status = TYPED(bsv_load_hermitian)(problem, item->operands[0], space.matrix, NULL);
    if (status == BSV_OK) {
        memcpy(space.factor, space.matrix, (size_t)(n * n) * sizeof(scalar));
        status = TYPED(bsv_factor_cholesky)(n, space.factor);
    }
    if (status == BSV_OK) {
        double logdet = 0;
        for (int64_t i = 0; i < n; i++)
            logdet += 2 * log((double)real_part(space.factor[i + i * n]));
        *(real *)item->results[BSV_CHOLESKY_LOGDET] = (real)logdet;
        store_matrix(problem, n, n, space.factor, item->results[BSV_CHOLESKY_L]);
    }
    TYPED(bsv_conclude)
    (problem, item, status, status == BSV_OK && item->residual ? residual_of(n, &space) : 0);
    return BSV_SUCCESS;
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    carve(problem, &arena);
    return arena.used;
}

const bsv_cpu_method TYPED(bsv_cpu_cholesky_lapack) = {
    .variant = 0, .workspace_bytes = workspace_bytes, .solve = solve_in};
