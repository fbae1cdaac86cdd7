// The SVD of a packed tall matrix by the one-sided Jacobi method (Hestenes, J. SIAM 6, 1958).
// Starting from W = A and V = I, the same rotations are applied to pairs of columns of W and V
// until all columns of W are orthogonal. Then
//
//     A V = W = U S,
//
// where S holds the norms of the columns of W. jacobi.cuh has the rotation. A thread block serves
// one matrix.
#include "linalg/gpu/block_jacobi.cuh"
#include "linalg/gpu/factor_kernels.h"

namespace bsv {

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

    const bool has_converged = orthogonalize(w, v, columns);
    if (threadIdx.x == 0)
        packed.info[item] = !has_converged;

    Real *values = static_cast<Real *>(svd.values) + item * columns;
    normalize_columns(w, columns, values);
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
