/* Whether a stored item has rows or columns far below its largest entry: see core/retry_limits.h.
 * Each looks at a row or column only until it finds an entry that is large enough. */
#pragma once

#include "core/retry_limits.h"
#include "cpu/typed/entries.h"

/* Whether the Hermitian D A D has a row that is not zero, and whose size is below `least`.
 * `largest` is its largest entry, and `balance` is D or NULL. */
bool TYPED(bsv_has_small_row)(const bsv_problem *problem, const scalar *a, const real *balance,
                              double largest, double least);

/* Whether A, dense or sparse, has a row that is not zero and has no entry as large as `least`; and
 * whether a dense A has such a row or column. */
bool TYPED(bsv_has_light_row)(const bsv_problem *problem, const scalar *a, double least);
bool TYPED(bsv_has_light_line)(const bsv_problem *problem, const scalar *a, double least);

static inline bool is_graded_hermitian(const bsv_problem *problem, const scalar *a,
                                       const real *balance, double largest) {
    return TYPED(bsv_has_small_row)(problem, a, balance, largest,
                                    ldexp(largest, -bsv_graded_bits(BSV_DOUBLE)));
}

/* For an item whose entries are within `gap` of their mirrors: whether a row is so small that this
 * may be too much for it. */
static inline bool may_hide_asymmetry(const bsv_problem *problem, const scalar *a, double largest,
                                      double gap) {
    if (gap == 0)
        return false;
    const double share = bsv_hermitian_tolerance(problem) * (1 << BSV_LOCAL_ASYMMETRY_BITS);
    return TYPED(bsv_has_small_row)(problem, a, NULL, largest, 2 * gap / share);
}

/* Whether one of the `subset` of n ascending values is small beside the largest: see
 * core/retry_limits.h.
 */
static inline bool has_small_value(bsv_range subset, int64_t n, const real *values) {
    const double largest = fmax(fabs((double)values[0]), fabs((double)values[n - 1]));
    bool is_so = false;
    for (int64_t j = subset.start; j < subset.stop; j++)
        is_so |= fabs((double)values[j]) < bsv_small_value(BSV_DOUBLE) * largest;
    return is_so;
}
