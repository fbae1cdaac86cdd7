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

// The checks of small items give each item a warp, and a thread block has this many warps.
constexpr int CHECKS_PER_BLOCK = 4;

// Returns the item that this warp checks, which may be beyond the end of the batch.
BSV_INLINE int64_t checked_item() {
    return int64_t(blockIdx.x) * CHECKS_PER_BLOCK + threadIdx.x / WARP;
}

// Launches a check with a warp for each of `count` items. It does nothing if the batch has no
// residuals.
template <class Batch>
cudaError_t launch_check(void (*kernel)(Batch), const Batch &batch, int64_t count,
                         cudaStream_t stream) {
    const int64_t blocks =
        batch.outcomes.residual ? (count + CHECKS_PER_BLOCK - 1) / CHECKS_PER_BLOCK : 0;
    return launch(kernel, blocks, CHECKS_PER_BLOCK * WARP, stream, batch);
}

// Returns the Frobenius norm of the matrix entry(i, j), which must be scaled so that its squares
// neither overflow nor underflow. The whole warp must call it.
template <class Entry>
BSV_INLINE double frobenius_norm(int rows, int columns, Entry entry) {
    double sum = 0;
    for (int at = int(threadIdx.x % WARP); at < rows * columns; at += WARP)
        sum += abs2(entry(at / columns, at % columns));
    return sqrt(group_reduce<WARP>(sum, Sum()));
}

// Returns the Scale of the largest entry(i, j). The whole warp must call it.
template <class T, class Entry>
BSV_INLINE Scale<RealOf<T>> scale_of(int rows, int columns, Entry entry) {
    int bits = 0;
    for (int at = int(threadIdx.x % WARP); at < rows * columns; at += WARP)
        bits = max(bits, magnitude_bits(entry(at / columns, at % columns)));
    return Scale<RealOf<T>>(group_reduce<WARP>(bits, Max()));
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
