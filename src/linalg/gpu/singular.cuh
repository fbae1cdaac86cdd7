// When LU factors prove that a matrix is singular or ill-conditioned, so that it needs no further
// try. They do unless their entries have grown, or another scaling might do far better.
#pragma once

#include "core/retry_limits.h"
#include "cuda/device/stored.cuh"

namespace bsv {

// Whether the factors of an equilibrated n × n matrix, whose largest entry is `largest`, have grown
// too much. Their rounding errors are relative to their own size.
BSV_INLINE bool has_grown(int n, double largest) {
    return !(largest <= BSV_MOST_GROWTH_PER_ROW * double(n));
}

// Whether the largest 1-norm of a column, `norm`, is far above the mean. `sum` is that of all n.
BSV_INLINE bool has_heavy_column(int n, double norm, double sum) {
    return norm * n > (1 << BSV_UNEVEN_BITS) * sum;
}

// Returns the status of a matrix whose factors can be trusted. It is BSV_INACCURATE, for the retry,
// if the outcome is not clear.
BSV_INLINE int status_of_trusted(const bsv_outcomes &outcomes, bool has_zero_pivot, double rcond) {
    if (outcomes.failing_rcond > 0 && has_zero_pivot)
        return BSV_SINGULAR;
    return rcond < outcomes.failing_rcond ? BSV_ILL_CONDITIONED : BSV_INACCURATE;
}

} // namespace bsv
