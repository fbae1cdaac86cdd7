/* Tests of whether a stored item is graded, which means that some rows or columns are far smaller
 * than its largest entry. core/retry_limits.h says why such an item may need the retry. A row or
 * column is read only until an entry is found that is large enough. */
#pragma once

#include "core/retry_limits.h"
#include "cpu/typed/entries.h"

/* Whether the Hermitian D A D has a nonzero row whose size, as core/retry_limits.h defines it, is
 * below `least`. `largest` is the largest entry of D A D. `balance` is the diagonal of D, or NULL
 * for D = I. */
bool TYPED(bsv_has_small_row)(const bsv_problem *problem, const scalar *a, const real *balance,
                              double largest, double least);

/* Whether the dense `a` has a nonzero row or column whose entries are all smaller than `least`. */
bool TYPED(bsv_has_light_line)(const bsv_problem *problem, const scalar *a, double least);

/* Whether the Hermitian D A D is graded. The arguments are those of bsv_has_small_row. */
static inline bool is_graded_hermitian(const bsv_problem *problem, const scalar *a,
                                       const real *balance, double largest) {
    return TYPED(bsv_has_small_row)(problem, a, balance, largest,
                                    ldexp(largest, -bsv_graded_bits(BSV_DOUBLE)));
}

/* Whether `a` has a row so small that an asymmetry of `gap` may be too much for that row. `gap` is
 * the largest difference between aᵢⱼ and conj(aⱼᵢ), and `largest` is the largest entry. */
static inline bool may_hide_asymmetry(const bsv_problem *problem, const scalar *a, double largest,
                                      double gap) {
    if (gap == 0)
        return false;
    const double share = bsv_hermitian_tolerance(problem) * (1 << BSV_LOCAL_ASYMMETRY_BITS);
    return TYPED(bsv_has_small_row)(problem, a, NULL, largest, 2 * gap / share);
}

/* Whether any value in `subset` is small compared with the largest magnitude of all n `values`,
 * which ascend. core/retry_limits.h gives the limit. */
static inline bool has_small_value(bsv_range subset, int64_t n, const real *values) {
    const double largest = fmax(fabs((double)values[0]), fabs((double)values[n - 1]));
    bool is_so = false;
    for (int64_t j = subset.start; j < subset.stop; j++)
        is_so |= fabs((double)values[j]) < bsv_small_value(BSV_DOUBLE) * largest;
    return is_so;
}
