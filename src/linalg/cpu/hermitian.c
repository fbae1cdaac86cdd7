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

/* Copies the triangle that defines the matrix, times `factor`, to both triangles of `scaled`.
 * Returns the largest difference between an entry of `a` and the conjugate of its mirror image,
 * which means nothing if only one triangle is given. */
static double expand_triangle(const bsv_problem *problem, const scalar *restrict a, real factor,
                              scalar *restrict scaled) {
    const int64_t n = problem->operands[0].rows;
    const strides at = strides_of(problem, n, n);
    const bool from_upper = problem->options.uplo == BSV_UPLO_UPPER;
    double gap = 0;
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++) {
            const scalar lower = a[i * at.row + j * at.column];
            const scalar mirror = conjugate(a[j * at.row + i * at.column]);
            const scalar entry = (from_upper ? mirror : lower) * factor;
            scaled[j + i * n] = conjugate(entry);
            scaled[i + j * n] = entry;
            if (lower != mirror)
                gap = worse(gap, largest_part(lower - mirror));
        }
        scaled[j + j * n] = real_part(scaled[j + j * n]);
    }
    return gap;
}

/* Judges a finite matrix whose triangles differ by `gap`. `unit` takes its entries below 2. */
static bsv_status judge_asymmetry(const bsv_problem *problem, const scalar *a, real unit,
                                  double gap) {
    const int64_t n = problem->operands[0].rows;
    double largest2 = 0, asymmetry2 = 0;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const scalar one = a[i + j * n] * unit, other = conjugate(a[j + i * n]) * unit;
            largest2 = max_of(largest2, max_of(abs2(one), abs2(other)));
            asymmetry2 = max_of(asymmetry2, abs2(one - other));
        }
    const double tolerance = bsv_hermitian_tolerance(problem);
    if (asymmetry2 > tolerance * tolerance * largest2)
        return BSV_NOT_HERMITIAN;
    return may_hide_asymmetry(problem, a, sqrt(largest2) / unit, gap) ? BSV_INACCURATE : BSV_OK;
}

bsv_status TYPED(bsv_load_hermitian)(const bsv_problem *problem, const scalar *a, scalar *scaled,
                                     real *scale) {
    real unit = 1;
    if (!find_scale(problem, a, &unit))
        return BSV_NONFINITE;
    if (scale)
        *scale = unit;
    const double gap = expand_triangle(problem, a, scale ? unit : 1, scaled);
    if (problem->options.uplo != BSV_UPLO_BOTH || gap == 0)
        return BSV_OK;
    return judge_asymmetry(problem, a, unit, gap);
}
