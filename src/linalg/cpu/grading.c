#include "linalg/cpu/grading.h"

/* The larger of entries (i, j) and (j, i). An entry that `uplo` excludes counts as zero. */
static double size_with_mirror(const bsv_problem *problem, const scalar *a, int64_t i, int64_t j) {
    const int64_t n = problem->operands[0].rows, high = bsv_max(i, j), low = bsv_min(i, j);
    const strides at = strides_of(problem, n, n);
    const bsv_uplo uplo = problem->options.uplo;
    const scalar lower = uplo == BSV_UPLO_UPPER ? 0 : a[high * at.row + low * at.column];
    const scalar upper = uplo == BSV_UPLO_LOWER ? 0 : a[low * at.row + high * at.column];
    return worse(largest_part(lower), largest_part(upper));
}

bool TYPED(bsv_has_small_row)(const bsv_problem *problem, const scalar *a, const real *balance,
                              double largest, double least) {
    const int64_t n = problem->operands[0].rows;
    const double least_entry = sqrt(least) * sqrt(largest);
    for (int64_t i = 0; i < n; i++) {
        const double own = balance ? balance[i] : 1;
        if (fabs((double)real_part(a[i * n + i])) * own * own >= least)
            continue;
        double row = 0;
        for (int64_t j = 0; j < n && row < least_entry; j++)
            row = worse(row, size_with_mirror(problem, a, i, j) * own * (balance ? balance[j] : 1));
        if (row > 0 && row < least_entry)
            return true;
    }
    return false;
}

/* Whether `count` entries, `step` apart, are all smaller than `least` and not all zero. */
static bool is_light(const scalar *entries, int64_t count, int64_t step, double least) {
    double largest = 0;
    for (int64_t k = 0; k < count && largest < least; k++)
        largest = worse(largest, largest_part(entries[k * step]));
    return largest > 0 && largest < least;
}

bool TYPED(bsv_has_light_line)(const bsv_problem *problem, const scalar *a, double least) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    const strides at = strides_of(problem, m, n);
    assert(!problem->pattern);
    for (int64_t j = 0; j < n; j++)
        if (is_light(a + j * at.column, m, at.row, least))
            return true;
    for (int64_t i = 0; i < m; i++)
        if (is_light(a + i * at.row, n, at.column, least))
            return true;
    return false;
}
