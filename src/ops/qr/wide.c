/* The method and the verifier of qr. Householder's reflections give A = Q R with a small error in
 * each column (Higham, Accuracy and Stability of Numerical Algorithms, 2nd edition, 2002, section
 * 19.3). So each column is scaled by a power of two of its own, and the residual is the larger of
 *
 *     maxⱼ ‖Q rⱼ − aⱼ‖ / ‖aⱼ‖    and    ‖QᴴQ − I‖ / √k. */
#include <string.h>

#include "linalg/wide/product.h"
#include "linalg/wide/stored.h"
#include "linalg/wide/thin_qr.h"
#include "ops/qr/op.h"

typedef struct {
    const bsv_problem *problem;
    int64_t m, n, k;
    bsv_thin_qr qr;
    scalar *a, *gram;
    double *scales, *norms; /* of the columns */
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns,
                  k = bsv_min(m, n);
    workspace space = {problem, m, n, .k = k};
    space.a = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    space.qr = TYPED(bsv_thin_qr_lay_out)(m, n, arena);
    space.gram = bsv_arena_take(arena, bsv_mul(k, k), sizeof(scalar));
    space.norms = bsv_arena_take(arena, n, sizeof(double));
    space.scales = bsv_arena_take(arena, n, sizeof(double));
    return space;
}

static void scale_columns(const workspace *space, int64_t rows, bool undoes, scalar *matrix) {
    for (int64_t j = 0; j < space->n; j++) {
        const double scale = undoes ? 1 / space->scales[j] : space->scales[j];
        for (int64_t i = 0; i < rows; i++)
            matrix[i + j * rows] *= scale;
    }
}

/* Loads and scales A, and returns whether it is finite. */
static bool load(const workspace *space, const bsv_batch *item) {
    TYPED(bsv_load_dense)(space->problem, space->m, space->n, item->operands[0], space->a);
    for (int64_t j = 0; j < space->n; j++) {
        const double largest = largest_of(space->a + j * space->m, space->m);
        if (!isfinite(largest))
            return false;
        space->scales[j] = unit_scale(largest);
    }
    scale_columns(space, space->m, false, space->a);
    return true;
}

/* Takes R as it is stored, and overwrites it and A. Underflow in R is no error of the method. */
static double residual_of(const workspace *space) {
    const int64_t m = space->m, n = space->n, k = space->k;
    const bool is_narrow =
        is_single(space->problem) || space->problem->options.input_epsilon > DBL_EPSILON;
    double *norms = space->norms;
    for (int64_t j = 0; j < n; j++)
        norms[j] = fmax(frobenius_norm(m, space->a + j * m),
                        space->scales[j] * (is_narrow ? FLT_MIN : DBL_MIN));
    scale_columns(space, k, false, space->qr.r);
    wide_multiply(CblasNoTrans, CblasNoTrans, m, n, k, space->qr.q, space->qr.r, 1, space->a);
    double residual = TYPED(bsv_distance_from_orthonormal)(m, k, space->qr.q, space->gram);
    for (int64_t j = 0; j < n; j++)
        residual = worse(residual, frobenius_norm(m, space->a + j * m) / norms[j]);
    return residual;
}

static bsv_status solve(const workspace *space, const bsv_batch *item) {
    if (!load(space, item))
        return BSV_NONFINITE;
    memcpy(space->qr.matrix, space->a, (size_t)(space->m * space->n) * sizeof(scalar));
    if (!TYPED(bsv_thin_qr_factor)(&space->qr))
        return BSV_NO_CONVERGENCE;
    scale_columns(space, space->k, true, space->qr.r);
    return TYPED(bsv_store_dense)(space->problem, space->m, space->k, space->qr.q,
                                  item->results[BSV_QR_Q]) &&
                   TYPED(bsv_store_dense)(space->problem, space->k, space->n, space->qr.r,
                                          item->results[BSV_QR_R])
               ? BSV_OK
               : BSV_NONFINITE;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    const bsv_status status = solve(&space, item);
    bsv_conclude(problem, item, status,
                 status == BSV_OK && item->residual ? residual_of(&space) : 0);
    return BSV_SUCCESS;
}

static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    TYPED(bsv_load_dense)(problem, space.m, space.k, item->results[BSV_QR_Q], space.qr.q);
    TYPED(bsv_load_dense)(problem, space.k, space.n, item->results[BSV_QR_R], space.qr.r);
    bool has_form = load(&space, item);
    for (int64_t j = 0; j < space.k; j++) {
        const scalar *diagonal = &space.qr.r[j + j * space.k];
        has_form &= real_part(*diagonal) >= 0 && imag_part(*diagonal) == 0 &&
                    largest_of(diagonal + 1, space.k - j - 1) == 0;
    }
    conclude_verified(problem, item, has_form ? residual_of(&space) : INFINITY);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_qr_wide) = {.workspace_bytes = workspace_bytes,
                                                   .solve = solve_in};
const bsv_cpu_implementation TYPED(bsv_qr_verifier) = {
    .workspace_bytes = workspace_bytes, .solve = verify, .is_verifier = true};
