#include "linalg/wide/sparse_hermitian.h"

#include "core/retry_limits.h"

/* The size of row i is the largest |aᵢⱼ|² / max(|aⱼⱼ|, |aᵢⱼ|). That is |aᵢᵢ| for a positive
 * definite matrix in any units, and is not misled by a diagonal that is zero or small by chance. */
static void measure_rows(const bsv_pattern *pattern, const scalar *values, double *diagonal,
                         double *sizes) {
    for (int32_t i = 0; i < pattern->rows; i++)
        diagonal[i] = largest_part(values[bsv_pattern_find(pattern, i, i)]);
    for (int32_t i = 0; i < pattern->rows; i++) {
        sizes[i] = 0;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            const double entry = largest_part(values[at]);
            if (entry > 0)
                sizes[i] =
                    max_of(sizes[i], entry / max_of(diagonal[pattern->column[at]], entry) * entry);
        }
    }
}

/* Applies the tests of docs/operations.md, and makes the matrix that of its lower triangle. In a
 * symmetric pattern, `position` leads from each entry to its mirror image. */
static bool make_hermitian(const bsv_problem *problem, double largest, const double *sizes,
                           scalar *values) {
    const bsv_pattern *pattern = problem->pattern;
    const double tolerance = bsv_hermitian_tolerance(problem);
    for (int32_t i = 0; i < pattern->rows; i++)
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            const int32_t j = pattern->column[at];
            if (j > i)
                break;
            scalar *mirror = &values[pattern->position[at]];
            const double gap = magnitude(values[at] - conjugate(*mirror));
            const double local =
                max_of(sqrt(sizes[i]) * sqrt(sizes[j]), tolerance * max_of(sizes[i], sizes[j]));
            if (gap > tolerance * fmin(largest, (1 << BSV_LOCAL_ASYMMETRY_BITS) * local))
                return false;
            *mirror = i == j ? real_part(values[at]) : conjugate(values[at]);
        }
    return true;
}

bsv_status TYPED(bsv_load_sparse_hermitian)(const bsv_problem *problem, const void *stored,
                                            scalar *values, double *sizes, double *work) {
    const bsv_pattern *pattern = problem->pattern;
    for (int32_t at = 0; at < pattern->count; at++)
        values[at] = stored_at(problem, stored, at);
    const double largest = largest_of(values, pattern->count);
    if (!isfinite(largest))
        return BSV_NONFINITE;
    measure_rows(pattern, values, work, sizes);
    return make_hermitian(problem, largest, sizes, values) ? BSV_OK : BSV_NOT_HERMITIAN;
}
