// Matrices read in place, as they are stored.
#pragma once

#include "cuda/device/launch.cuh"
#include "cuda/device/packed.h"

namespace bsv {

template <class T>
struct Stored {
    T *first;
    int64_t row_step, column_step;

    BSV_INLINE Stored(T *first, int64_t rows, int64_t columns, bool column_major)
        : first(first), row_step(column_major ? 1 : columns), column_step(column_major ? rows : 1) {
    }
    BSV_INLINE T &operator()(int i, int j) const { return first[i * row_step + j * column_step]; }
};

template <class T, class Void>
BSV_INLINE Stored<T> item_of(Void *batch, int64_t item, int rows, int columns, bool column_major) {
    return {static_cast<T *>(batch) + item * rows * columns, rows, columns, column_major};
}

template <class Real>
struct Screened {
    Scale<Real> scale;
    bsv_status status;
};

// An entry of the Hermitian matrix that one triangle stands for.
template <class T>
BSV_INLINE T hermitian_entry(Stored<const T> a, bsv_uplo uplo, int i, int j) {
    const bool is_read = uplo == BSV_UPLO_UPPER ? i <= j : i >= j;
    const T entry = is_read ? a(i, j) : conj(a(j, i));
    return i == j ? make<T>(real(entry)) : entry;
}

// The checks of small items give a warp to each item.
constexpr int CHECKS_PER_BLOCK = 4;
BSV_INLINE int64_t checked_item() {
    return int64_t(blockIdx.x) * CHECKS_PER_BLOCK + threadIdx.x / WARP;
}

template <class Batch>
cudaError_t launch_check(void (*kernel)(Batch), const Batch &batch, int64_t count,
                         cudaStream_t stream) {
    const int64_t blocks =
        batch.verdicts.residual ? (count + CHECKS_PER_BLOCK - 1) / CHECKS_PER_BLOCK : 0;
    return launch(kernel, blocks, CHECKS_PER_BLOCK * WARP, stream, batch);
}

// By a warp: the Frobenius norm of entry(i, j), which must be scaled so that its square is safe.
template <class Entry>
BSV_INLINE double frobenius_norm(int rows, int columns, Entry entry) {
    double sum = 0;
    for (int at = int(threadIdx.x % WARP); at < rows * columns; at += WARP)
        sum += abs2(entry(at / columns, at % columns));
    return sqrt(group_reduce<WARP>(sum, Sum()));
}

template <class T, class Entry>
BSV_INLINE Scale<RealOf<T>> scale_of(int rows, int columns, Entry entry) {
    int bits = 0;
    for (int at = int(threadIdx.x % WARP); at < rows * columns; at += WARP)
        bits = max(bits, magnitude_bits(entry(at / columns, at % columns)));
    return Scale<RealOf<T>>(group_reduce<WARP>(bits, Max()));
}

// Before the residual is recorded.
template <class Real>
BSV_INLINE void record_condition(const bsv_verdicts &verdicts, int64_t item, Real rcond) {
    const bool solved = verdicts.status[item] == BSV_OK;
    if (verdicts.rcond)
        static_cast<Real *>(verdicts.rcond)[item] = solved ? rcond : not_a_number<Real>();
    if (solved && !(rcond >= verdicts.least_rcond))
        verdicts.status[item] = BSV_INACCURATE;
}

BSV_INLINE void record_residual(const bsv_verdicts &verdicts, int64_t item, double residual) {
    const bool solved = verdicts.status[item] == BSV_OK;
    verdicts.residual[item] = solved ? float(residual) : NAN;
    if (solved && !(float(residual) <= verdicts.tolerance))
        verdicts.status[item] = BSV_INACCURATE;
}

} // namespace bsv
