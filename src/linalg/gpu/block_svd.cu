// The SVD of a packed tall matrix by the one-sided Jacobi method (Hestenes, J. SIAM 6, 1958).
// Starting from W = A and V = I, the same rotations are applied to pairs of columns of W and V
// until all columns of W are orthogonal. Then
//
//     A V = W = U S,
//
// where S holds the norms of the columns of W. jacobi.cuh has the rotation. A thread block serves
// one matrix.
#include "cuda/device/block.cuh"
#include "linalg/gpu/factor_kernels.h"
#include "linalg/gpu/jacobi.cuh"

namespace bsv {

// Rotates the pairs of columns of one round, and returns whether this thread's lanes rotated any.
// It ends with a barrier.
template <class T>
BSV_INLINE bool play_round(const Working<T> &w, const Working<T> &v, int columns, int round) {
    const Tournament tournament(columns);
    bool rotated = false;
    for_each_line(columns % 2, tournament.pairs(), [&](Line pair) {
        const int p = tournament.first(round, pair.index), q = tournament.second(round, pair.index);
        T *left = w[p], *right = w[q];
        RealOf<T> alpha = 0, beta = 0;
        T gamma = make<T>(0);
        pair.share(0, w.rows, [&](int i) {
            alpha = dot_add(left[i], left[i], alpha);
            beta = dot_add(right[i], right[i], beta);
            gamma = mul_add(conj(left[i]), right[i], gamma);
        });
        const Rotation<T> rotation(min(w.rows, 256), group_reduce<LINE_LANES>(alpha, Sum()),
                                   group_reduce<LINE_LANES>(beta, Sum()),
                                   group_reduce<LINE_LANES>(gamma, Sum()));
        if (!rotation.is_needed)
            return;
        rotated = true;
        pair.share(0, w.rows, [&](int i) { rotation.apply(left[i], right[i]); });
        left = v[p];
        right = v[q];
        pair.share(0, v.rows, [&](int i) { rotation.apply(left[i], right[i]); });
    });
    __syncthreads();
    return rotated;
}

// Replaces the zero column j of U by a unit vector that is orthogonal to the other columns. It
// starts from the coordinate vector with the smallest projection on them, and applies Gram-Schmidt.
// Each thread accesses only its own rows.
template <class T>
BSV_INLINE void complete_column(const Working<T> &u, int columns, int j) {
    using Real = RealOf<T>;
    Real own_cover = 2;
    int own_row = 0;
    for_each_index(u.rows, [&](int i) {
        Real cover = 0;
        for (int k = 0; k < columns; k++)
            cover += abs2(u[k][i]);
        own_row = cover < own_cover ? i : own_row;
        own_cover = min(own_cover, cover);
    });
    const Real least = block_reduce(own_cover, Min());
    const int freest = block_reduce(own_cover == least ? own_row : u.rows, Min());
    T *column = u[j];
    for_each_index(u.rows, [&](int i) { column[i] = make<T>(i == freest ? 1 : 0); });
    for (int pass = 0; pass < 2 * columns; pass++) { // orthogonalizing twice is enough
        const T *other = u[pass % columns];
        if (other == column)
            continue;
        const T overlap =
            reduce_indices(u.rows, Sum(), [&](int i) { return conj(other[i]) * column[i]; });
        for_each_index(u.rows, [&](int i) { column[i] = mul_add(-overlap, other[i], column[i]); });
    }
    const Real normalizer =
        inverse_sqrt(reduce_indices(u.rows, Sum(), [&](int i) { return abs2(column[i]); }));
    for_each_index(u.rows, [&](int i) { column[i] = column[i] * normalizer; });
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    block_svd(bsv_packed packed, bsv_decomposition svd, const uint8_t *settled, Room w_room,
              Room v_room) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x;
    if (packed.properties[item].status != BSV_OK || (settled && settled[item]))
        return;
    const int rows = packed.matrices.rows, columns = packed.matrices.columns;
    const Stored<T> w_home = matrix_of<T>(packed.matrices, item),
                    v_home = matrix_of<T>(svd.v, item);
    const Working<T> w(w_home.first, rows, w_room),
        v(v_home.first, svd.v.data ? columns : 0, v_room);
    for_each_entry(rows, columns, [&](int i, int j) { w[j][i] = w_home(i, j); });
    for_each_entry(v.rows, columns, [&](int i, int j) { v[j][i] = make<T>(i == j ? 1 : 0); });
    __syncthreads();

    bool rotated = true;
    for (int cycle = 0; rotated && cycle < MAX_JACOBI_CYCLES; cycle++) {
        rotated = false;
        for (int round = 0; round < Tournament(columns).rounds; round++)
            rotated |= play_round(w, v, columns, round);
        rotated = __syncthreads_or(rotated);
    }
    if (threadIdx.x == 0)
        packed.info[item] = rotated;

    Real *values = static_cast<Real *>(svd.values) + item * columns;
    for_each_line(0, columns, [&](Line line) {
        T *column = w[line.index];
        const auto norm2 =
            Real(line.reduce(0, rows, Sum(), [&](int i) { return double(abs2(column[i])); }));
        const Real normalizer = column_normalizer(norm2);
        line.share(0, rows, [&](int i) { column[i] = column[i] * normalizer; });
        if (line.leads())
            values[line.index] = norm2 * normalizer;
    });
    __syncthreads();
    if (!svd.v.data)
        return;
    // Only least squares passes `settled`, and it does not use the columns whose singular value is
    // zero.
    for (int j = 0; !settled && j < columns; j++)
        if (values[j] == 0)
            complete_column(w, columns, j);
    __syncthreads();
    for_each_entry(rows, columns, [&](int i, int j) { w_home(i, j) = w[j][i]; });
    for_each_entry(columns, columns, [&](int i, int j) { v_home(i, j) = v[j][i]; });
}

} // namespace bsv

cudaError_t bsv_launch_block_svd(const bsv_packed *packed, const bsv_decomposition *svd,
                                 const uint8_t *settled, cudaStream_t stream) {
    using namespace bsv;
    const bsv_matrices &w = packed->matrices;
    return with_type(w.type, [&](auto zero) {
        using T = decltype(zero);
        SharedMemory shared;
        const Room w_room = shared.take<T>(pitch_for_lines(w.rows), w.columns);
        const Room v_room = shared.take<T>(pitch_for_lines(w.columns), svd->v.data ? w.columns : 0);
        return shared.launch(block_svd<T>, w.count, threads_for_lines(w.columns / 2), stream,
                             *packed, *svd, settled, w_room, v_room);
    });
}
