/* The method and the verifier of eig. The method sorts the pairs that pairs.h finds, and applies
 * the phase rule. */
#include <stdlib.h>

#include "linalg/cpu/phase.h"
#include "linalg/wide/stored.h"
#include "ops/eig/pairs.h"

/* The order is that of the values as they are stored, which the scratch holds. A
 * real matrix keeps its conjugate pairs together, as equal ones stay in their order. */
static int compare(const void *left, const void *right, void *context) {
    const bsv_eig_pairs *pairs = context;
    const int32_t places[] = {*(const int32_t *)left, *(const int32_t *)right};
    double keys[2][3];
    for (int k = 0; k < 2; k++) {
        const scalar value = pairs->schur.work[places[k]];
        keys[k][0] = pairs->problem->options.sort == BSV_SORT_MAGNITUDE ? cabs(value) : 0;
        keys[k][1] = creal(value);
        keys[k][2] = pairs->schur.is_real ? fabs(cimag(value)) : cimag(value);
    }
    for (int i = 0; i < 3; i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] > keys[1][i] ? -1 : 1;
    return places[0] - places[1];
}

static bsv_status store(const bsv_eig_pairs *pairs, const bsv_batch *item) {
    const bsv_problem *problem = pairs->problem;
    const int64_t n = pairs->n;
    const strides at = strides_of(problem, n, n);
    void *values = item->results[BSV_EIG_VALUES];
    scalar *rounded = pairs->schur.work;
    for (int32_t j = 0; j < n; j++) {
        rounded[j] = store_at(problem, values, j,
                              shifted(pairs->values[j], -pairs->power) + scalar_from(0, 0));
        pairs->order[j] = j;
    }
    if (!isfinite(largest_of(rounded, n)))
        return BSV_NONFINITE;
    if (pairs->vectors && !isfinite(largest_of(pairs->vectors, n * n)))
        return BSV_NO_CONVERGENCE;
    qsort_r(pairs->order, (size_t)n, sizeof *pairs->order, compare, (void *)pairs);
    for (int64_t j = 0; j < n; j++) {
        store_at(problem, values, j, rounded[pairs->order[j]]);
        if (!pairs->vectors)
            continue;
        scalar *vector = pairs->vectors + pairs->order[j] * n;
        bsv_apply_phase_z(problem, n, vector);
        for (int64_t i = 0; i < n; i++)
            store_at(problem, item->results[BSV_EIG_VECTORS], i * at.row + j * at.column,
                     vector[i]);
    }
    return BSV_OK;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    bsv_eig_pairs pairs = bsv_eig_lay_out(problem, &arena);
    double residual = 0;
    bsv_status status = BSV_NONFINITE;
    if (bsv_eig_load(&pairs, item))
        status = bsv_eig_find(&pairs, &residual) ? store(&pairs, item) : BSV_NO_CONVERGENCE;
    if (status == BSV_OK && problem->rcond_result)
        bsv_store_rcond(problem, item, bsv_eig_rcond(&pairs));
    bsv_conclude(problem, item, status, item->residual ? residual : 0);
    return BSV_SUCCESS;
}

/* Whether the stored values descend. Magnitudes may have been rounded otherwise. */
static bool descend(const bsv_problem *problem, int64_t n, const scalar *values) {
    for (int64_t j = 1; j < n; j++)
        if (problem->options.sort == BSV_SORT_MAGNITUDE
                ? cabs(values[j]) > cabs(values[j - 1]) * (1 + problem->options.input_epsilon)
                : creal(values[j]) > creal(values[j - 1]))
            return false;
    return true;
}

/* Values without vectors are given vectors by inverse iteration, whose misfits show whether they
 * are the values of a matrix near A. */
static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    bsv_eig_pairs pairs = bsv_eig_lay_out(problem, &arena);
    const int64_t n = pairs.n;
    bool is_plausible =
        bsv_eig_load(&pairs, item) && descend(problem, n, item->results[BSV_EIG_VALUES]);
    bsv_load_dense_z(problem, n, 1, item->results[BSV_EIG_VALUES], pairs.values);
    shift_all(n, pairs.values, pairs.power);
    if (pairs.vectors)
        bsv_load_dense_z(problem, n, n, item->results[BSV_EIG_VECTORS], pairs.vectors);
    else
        is_plausible = is_plausible && bsv_eig_fit_vectors(&pairs);
    conclude_verified(problem, item, is_plausible ? bsv_eig_residual(&pairs) : INFINITY);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, bsv_eig_lay_out)

const bsv_cpu_implementation bsv_eig_wide = {.workspace_bytes = workspace_bytes, .solve = solve_in};
const bsv_cpu_implementation bsv_eig_verifier = {
    .workspace_bytes = workspace_bytes, .solve = verify, .is_verifier = true};
