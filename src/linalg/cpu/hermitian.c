#include "linalg/cpu/hermitian.h"

#include "linalg/cpu/grading.h"

/* Sets `*scale` from the entries that `uplo` selects. Returns whether they are all finite. */
static bool find_scale(const bsv_problem *problem, const scalar *a, real *scale) {
    const int64_t n = problem->operands[0].rows;
    const bsv_uplo uplo = problem->options.uplo;
    /* Whether the triangle is the start of each stored row or column, rather than its end. */
    const bool starts_lines = (uplo == BSV_UPLO_LOWER) != problem->options.column_major;
    double largest = uplo == BSV_UPLO_BOTH ? largest_of(a, n * n) : 0;
    for (int64_t i = 0; uplo != BSV_UPLO_BOTH && i < n; i++)
        largest = worse(largest, starts_lines ? largest_of(a + i * n, i + 1)
                                              : largest_of(a + i * n + i, n - i));
    *scale = unit_scale(largest);
    return isfinite(largest);
}

bsv_status TYPED(bsv_load_hermitian)(const bsv_problem *problem, const scalar *a, scalar *scaled,
                                     real *scale) {
    real unit = 1;
    if (!find_scale(problem, a, &unit))
        return BSV_NONFINITE;
    if (scale)
        *scale = unit;
    const real applied = scale ? unit : 1;
    const int64_t n = problem->operands[0].rows;
    const strides at = strides_of(problem, n, n);
    const bsv_uplo uplo = problem->options.uplo;
    double largest2 = 0, asymmetry2 = 0, gap = 0;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const scalar lower = a[i * at.row + j * at.column];
            const scalar mirror = conjugate(a[j * at.row + i * at.column]);
            const scalar entry = (uplo == BSV_UPLO_UPPER ? mirror : lower) * applied;
            scaled[j + i * n] = conjugate(entry);
            scaled[i + j * n] = i == j ? real_part(entry) : entry;
            largest2 = worse(largest2, worse(abs2(lower * unit), abs2(mirror * unit)));
            asymmetry2 = worse(asymmetry2, abs2(lower * unit - mirror * unit));
            gap = worse(gap, largest_part(lower - mirror)); /* unscaled, so it cannot underflow */
        }
    const double tolerance = bsv_hermitian_tolerance(problem);
    if (uplo != BSV_UPLO_BOTH)
        return BSV_OK;
    if (asymmetry2 > tolerance * tolerance * largest2)
        return BSV_NOT_HERMITIAN;
    return may_hide_asymmetry(problem, a, sqrt(largest2) / unit, gap) ? BSV_INACCURATE : BSV_OK;
}
