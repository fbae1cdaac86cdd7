// LU and Cholesky of a packed matrix, as LAPACK leaves them. Column k stays unscaled until the end,
// so that a step only reads it.
#include "block.cuh"

namespace bsv {

template <class T>
BSV_INLINE Working<T> fetch(const bsv_matrices &matrices, Room room) {
    const Stored<T> home = matrix_of<T>(matrices, blockIdx.x);
    const Working<T> a(home.first, matrices.rows, room);
    for_each_entry(matrices.rows, matrices.columns, [&](int i, int j) { a[j][i] = home(i, j); });
    __syncthreads();
    return a;
}

// Every warp finds it for itself.
template <class T>
BSV_INLINE int find_pivot(const T *column, int k, int n) {
    RealOf<T> own_size = -1;
    int own_row = k;
    for (int i = k + int(threadIdx.x % WARP); i < n; i += WARP) {
        const RealOf<T> size = fabs(real(column[i])) + fabs(imag(column[i]));
        own_row = size > own_size ? i : own_row;
        own_size = max(own_size, size);
    }
    const RealOf<T> largest = group_reduce<WARP>(own_size, Max());
    return group_reduce<WARP>(own_size == largest ? own_row : n - 1, Min());
}

// A zero pivot makes the factors non-finite, and so the solution.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    block_lu(bsv_matrices matrices, int32_t *pivots, Room room) {
    const int n = matrices.rows;
    const Working<T> a = fetch<T>(matrices, room);
    for (int k = 0; k < n; k++) {
        const T *left = a[k];
        const int winner = find_pivot(left, k, n);
        const T inverse_pivot = reciprocal(left[winner]);
        if (threadIdx.x == 0)
            pivots[int64_t(blockIdx.x) * n + k] = winner + 1;
        __syncthreads();
        for_each_index(winner == k ? 0 : n, [&](int j) {
            const T held = a[j][k];
            a[j][k] = a[j][winner];
            a[j][winner] = held;
        });
        __syncthreads();
        for_each_line(k + 1, n, [&](Line line) {
            T *column = a[line.index];
            const T above = -column[k] * inverse_pivot;
            line.share(k + 1, n, [&](int i) { column[i] = mul_add(left[i], above, column[i]); });
        });
        __syncthreads();
    }
    const Stored<T> home = matrix_of<T>(matrices, blockIdx.x);
    for_each_line(0, n, [&](Line line) {
        const int j = line.index;
        const T inverse_pivot = reciprocal(a[j][j]);
        __syncwarp();
        line.share(0, n, [&](int i) { home(i, j) = i > j ? a[j][i] * inverse_pivot : a[j][i]; });
    });
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    block_cholesky(bsv_matrices matrices, int *info, Room room) {
    using Real = RealOf<T>;
    const int n = matrices.rows;
    const Working<T> a = fetch<T>(matrices, room);
    for (int k = 0; k < n; k++) {
        const T *left = a[k];
        if (!(real(left[k]) >= Limits<Real>::least_normal)) { // the diagonal began near 1
            if (threadIdx.x == 0)
                info[blockIdx.x] = k + 1;
            return;
        }
        const Real inverse_pivot = inverse(real(left[k]));
        for_each_line(k + 1, n, [&](Line line) {
            T *column = a[line.index];
            const T mirror = -conj(left[line.index]) * inverse_pivot;
            line.share(line.index, n,
                       [&](int i) { column[i] = mul_add(left[i], mirror, column[i]); });
        });
        __syncthreads();
    }
    const Stored<T> home = matrix_of<T>(matrices, blockIdx.x);
    for_each_line(0, n, [&](Line line) {
        const int j = line.index;
        const Real pivot = real(a[j][j]), normalizer = inverse_sqrt(pivot);
        __syncwarp();
        line.share(j, n,
                   [&](int i) { home(i, j) = (i > j ? a[j][i] : make<T>(pivot)) * normalizer; });
    });
}

template <class Pick>
cudaError_t launch_factoring(const bsv_matrices &matrices, int *list, cudaStream_t stream,
                             Pick pick) {
    return with_type(matrices.type, [&](auto zero) {
        SharedMemory shared;
        const Room room = shared.take<decltype(zero)>(matrices.rows, matrices.rows);
        return shared.launch(pick(zero), matrices.count, threads_for_factoring(matrices.rows),
                             stream, matrices, list, room);
    });
}

} // namespace bsv

cudaError_t bsv_launch_block_lu(const bsv_packed *packed, int32_t *pivots, cudaStream_t stream) {
    return bsv::launch_factoring(packed->matrices, pivots, stream, BSV_BY_TYPE(block_lu));
}

cudaError_t bsv_launch_block_cholesky(const bsv_packed *packed, cudaStream_t stream) {
    return bsv::launch_factoring(packed->matrices, packed->info, stream,
                                 BSV_BY_TYPE(block_cholesky));
}
