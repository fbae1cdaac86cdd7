// Access to matrices as they are stored in global memory, and helpers for the kernels that check
// results.
#pragma once

#include "cuda/device/launch.cuh"
#include "cuda/device/packed.h"

namespace bsv {

// One matrix in either storage order, indexed as a(i, j).
template <class T>
struct Stored {
    T *first;
    int64_t row_step, column_step;

    BSV_INLINE Stored(T *first, int64_t rows, int64_t columns, bool column_major)
        : first(first), row_step(column_major ? 1 : columns), column_step(column_major ? rows : 1) {
    }
    BSV_INLINE T &operator()(int i, int j) const { return first[i * row_step + j * column_step]; }
};

// Returns the matrix of `item` in the array `batch`.
template <class T, class Void>
BSV_INLINE Stored<T> item_of(Void *batch, int64_t item, int rows, int columns, bool column_major) {
    return {static_cast<T *>(batch) + item * rows * columns, rows, columns, column_major};
}

// The outcome of screening a matrix: its scale as a whole, and its status.
template <class Real>
struct Screened {
    Scale<Real> scale;
    bsv_status status;
};

// Returns entry (i, j) of the Hermitian matrix that the triangle `uplo` of `a` defines.
// BSV_UPLO_BOTH reads the lower triangle.
template <class T>
BSV_INLINE T hermitian_entry(Stored<const T> a, bsv_uplo uplo, int i, int j) {
    const bool is_read = uplo == BSV_UPLO_UPPER ? i <= j : i >= j;
    const T entry = is_read ? a(i, j) : conj(a(j, i));
    return i == j ? make<T>(real(entry)) : entry;
}

// Stores an item's rcond, or NaN if the item has failed in another way, and leaves the item to the
// retry if rcond is too small. One thread calls it, after the status is set and before
// record_residual.
template <class Real>
BSV_INLINE void record_condition(const bsv_outcomes &outcomes, int64_t item, Real rcond) {
    const bool solved = outcomes.status[item] == BSV_OK;
    const bool is_known = solved || outcomes.status[item] == BSV_ILL_CONDITIONED;
    if (outcomes.rcond)
        static_cast<Real *>(outcomes.rcond)[item] = is_known ? rcond : not_a_number<Real>();
    if (solved && !(rcond >= outcomes.least_rcond))
        outcomes.status[item] = BSV_INACCURATE;
}

// Stores an item's residual, or NaN if the item has failed, and leaves the item to the retry if the
// residual is above the tolerance. One thread calls it.
BSV_INLINE void record_residual(const bsv_outcomes &outcomes, int64_t item, double residual) {
    const bool solved = outcomes.status[item] == BSV_OK;
    outcomes.residual[item] = solved ? float(residual) : NAN;
    if (solved && !(float(residual) <= outcomes.tolerance))
        outcomes.status[item] = BSV_INACCURATE;
}

} // namespace bsv
