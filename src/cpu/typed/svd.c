/* svd and dense least squares through LAPACK's SVD. A is scaled as a whole. */
#include <string.h>

#include "cpu/typed/dense_steps.h"
#include "cpu/typed/singular_values.h"
#include "ops/factors.h"
#include "ops/system.h"

#define STEPS TYPED(bsv_svd_steps)

/* Kept from item to item where they share the matrix. */
typedef struct {
    bool is_factored;
    bsv_status status;
    real scale;
    double norm; /* Frobenius's, of the scaled matrix */
} matrix_facts;

typedef struct {
    const bsv_problem *problem;
    int64_t m, n, least, sides;
    matrix_facts *facts;
    bsv_svd_workspace svd;
    scalar *scaled;
    scalar *b, *x, *scratch; /* for least squares */
} workspace;

static workspace carve(const bsv_problem *problem, bool sturdy, bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    workspace space = {problem, m, n, bsv_min(m, n), .sides = problem->operands[1].columns};
    space.facts = bsv_arena_take(arena, 1, sizeof(matrix_facts));
    space.scaled = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    space.b = bsv_arena_take(arena, bsv_mul(m, space.sides), sizeof(scalar));
    space.x = bsv_arena_take(arena, bsv_mul(n, space.sides), sizeof(scalar));
    space.scratch = bsv_arena_take(arena, bsv_mul(n, space.sides), sizeof(scalar));
    space.svd = STEPS.carve(m, n, !problem->options.values_only, sturdy, arena);
    return space;
}

static void factor(const workspace *space, const scalar *a) {
    const int64_t count = space->m * space->n;
    const double largest = largest_of(a, count);
    *space->facts = (matrix_facts){.is_factored = true, .status = BSV_NONFINITE};
    if (!isfinite(largest))
        return;
    space->facts->scale = largest > 0 ? unit_scale(largest) : 1;
    load_matrix(space->problem, space->m, space->n, a, space->facts->scale, space->scaled);
    memcpy(space->svd.matrix, space->scaled, (size_t)count * sizeof(scalar));
    space->facts->norm = frobenius_norm(count, space->scaled);
    space->facts->status = STEPS.decompose(&space->svd) ? BSV_OK : BSV_NO_CONVERGENCE;
}

static bsv_status store_values(const workspace *space, real *stored) {
    real *values = space->svd.values;
    for (int64_t k = 0; k < space->least; k++) {
        if (!isfinite(values[k]))
            return BSV_NO_CONVERGENCE;
        stored[k] = (real)fabs((double)values[k]) / space->facts->scale; /* LAPACK can give −0 */
        values[k] = stored[k] * space->facts->scale; /* so that the check sees any underflow */
    }
    return isfinite(stored[0]) ? BSV_OK : BSV_NONFINITE;
}

static void store_vectors(const workspace *space, const bsv_batch *item) {
    scalar *u = space->svd.u, *vh = space->svd.vh;
    for (int64_t k = 0; k < space->least; k++) {
        const scalar turn =
            TYPED(bsv_apply_phase)(space->problem->options.phase, space->m, u + k * space->m);
        for (int64_t j = 0; j < space->n; j++)
            vh[k + j * space->least] *= conjugate(turn);
    }
    store_matrix(space->problem, space->m, space->least, u, item->results[BSV_SVD_U]);
    store_matrix(space->problem, space->least, space->n, vh, item->results[BSV_SVD_VH]);
}

/* It uses up U and the scaled matrix. docs/operations.md gives the formulas. */
static double svd_residual(const workspace *space) {
    const int64_t m = space->m, n = space->n, least = space->least;
    const real *values = space->svd.values;
    const double norm = space->facts->norm;
    if (!space->svd.vectors) {
        double squares = 0;
        for (int64_t k = 0; k < least; k++)
            squares += (double)values[k] * values[k];
        return relative(fabs(sqrt(squares) - norm), norm);
    }
    scalar *u = space->svd.u, *vh = space->svd.vh, *gram = space->svd.matrix;
    multiply(CblasConjTrans, CblasNoTrans, least, least, m, u, u, 0, gram);
    const double left = distance_from_identity(least, gram);
    multiply(CblasNoTrans, CblasConjTrans, least, least, n, vh, vh, 0, gram);
    const double right = distance_from_identity(least, gram);
    for (int64_t at = 0; at < m * least; at++)
        u[at] *= values[at / m];
    multiply(CblasNoTrans, CblasNoTrans, m, n, least, u, vh, 1, space->scaled);
    return worse(relative(frobenius_norm(m * n, space->scaled), norm), worse(left, right));
}

static bsv_code solve_svd(const bsv_problem *problem, const bsv_batch *item, int sturdy,
                          void *memory, bsv_error *error) {
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = carve(problem, sturdy, &arena);
    factor(&space, item->operands[0]);
    bsv_status status = space.facts->status;
    if (status == BSV_OK)
        status = store_values(&space, item->results[BSV_SVD_S]);
    if (status == BSV_OK && space.svd.vectors)
        store_vectors(&space, item);
    TYPED(bsv_conclude)
    (problem, item, status, status == BSV_OK && item->residual ? svd_residual(&space) : 0);
    return BSV_SUCCESS;
}

/* ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)), the worst over columns. It uses up b. */
static double lstsq_residual(const workspace *space, const bsv_batch *item) {
    const int64_t m = space->m, n = space->n;
    const double norm = space->facts->norm;
    double residual = sides_underflow(space->problem, item, space->b);
    for (int64_t j = 0; j < space->sides; j++) {
        scalar *b = space->b + j * m, *x = space->x + j * n;
        const double bound = norm * (norm * frobenius_norm(n, x) + frobenius_norm(m, b));
        multiply(CblasNoTrans, CblasNoTrans, m, 1, n, space->scaled, x, 1, b);
        multiply(CblasConjTrans, CblasNoTrans, n, 1, m, space->scaled, b, 0, space->scratch);
        residual = worse(residual, relative(frobenius_norm(n, space->scratch), bound));
    }
    return residual;
}

static bsv_code solve_lstsq(const bsv_problem *problem, const bsv_batch *item, int sturdy,
                            void *memory, bsv_error *error) {
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = carve(problem, sturdy, &arena);
    if (!problem->operands[0].is_shared || !space.facts->is_factored)
        factor(&space, item->operands[0]);
    bsv_status status = space.facts->status;
    if (!sides_are_finite(problem, item))
        status = BSV_NONFINITE;
    if (status == BSV_OK) {
        const int rank = *(int32_t *)item->results[BSV_LSTSQ_RANK] =
            STEPS.rank(&space.svd, problem->options.rcond);
        load_matrix(problem, space.m, space.sides, item->operands[1], space.facts->scale, space.b);
        STEPS.apply_inverse(&space.svd, rank, (int)space.sides, space.b, space.x, space.scratch);
        store_matrix(problem, space.n, space.sides, space.x, item->results[BSV_SYSTEM_X]);
        status = isfinite(largest_of(space.x, space.n * space.sides)) ? BSV_OK : BSV_NONFINITE;
    }
    TYPED(bsv_conclude)
    (problem, item, status, status == BSV_OK && item->residual ? lstsq_residual(&space, item) : 0);
    return BSV_SUCCESS;
}

static int64_t workspace_bytes(const bsv_problem *problem, int sturdy) {
    bsv_arena arena = {0};
    carve(problem, sturdy, &arena);
    return arena.used;
}

const bsv_cpu_method TYPED(bsv_cpu_svd_lapack) = {
    .variant = false, .workspace_bytes = workspace_bytes, .solve = solve_svd};
const bsv_cpu_method TYPED(bsv_cpu_svd_sturdy) = {
    .variant = true, .workspace_bytes = workspace_bytes, .solve = solve_svd};
const bsv_cpu_method TYPED(bsv_cpu_dense_lstsq_lapack) = {
    .variant = false, .workspace_bytes = workspace_bytes, .solve = solve_lstsq};
const bsv_cpu_method TYPED(bsv_cpu_dense_lstsq_sturdy) = {
    .variant = true, .workspace_bytes = workspace_bytes, .solve = solve_lstsq};
