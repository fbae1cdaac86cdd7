// The last stages of svd on the GPU. These kernels turn the decomposition of a packed matrix into
// the stored results, and compute their residuals. A thread block serves one item.
#include "linalg/gpu/decomposition.cuh"
#include "linalg/gpu/phase.cuh"
#include "ops/svd/kernels.h"

namespace bsv {

// Stores the left and right singular vectors with index k as column `rank` of U and row `rank` of
// Vh, with the phase rule applied. A whole warp calls it, and each lane returns whether its own
// entries are finite.
template <class T>
BSV_INLINE bool store_pair(const bsv_staged_svd &batch, const Decomposition<T> &svd, int k,
                           int rank) {
    const Stored<T> u = matrix_of<T>(batch.u, blockIdx.x), vh = matrix_of<T>(batch.vh, blockIdx.x);
    const auto left = [&](int i) { return svd.left(i, k); };
    const Phase<T> phase = find_phase<T>(batch.phase, batch.u.rows, left);
    int bits = 0;
    for (int i = int(threadIdx.x % WARP); i < batch.u.rows; i += WARP)
        bits = max(bits, magnitude_bits(u(i, rank) = phase.turned(i, left(i))));
    for (int j = int(threadIdx.x % WARP); j < batch.vh.columns; j += WARP)
        bits = max(bits, magnitude_bits(vh(rank, j) = conj(svd.right(j, k) * phase.turn)));
    return Scale<RealOf<T>>(bits).finite;
}

// Whether the item is graded and has a small singular value, so that it needs the retry: see
// core/retry_limits.h. It is a barrier for the thread block.
template <class T>
BSV_INLINE bool may_have_lost_a_value(const bsv_staged_svd &batch, const Decomposition<T> &svd) {
    constexpr bool is_double = IS_DOUBLE<RealOf<T>>;
    const double largest = reduce_indices(svd.count, Max(), [&](int k) { return svd.values[k]; });
    bool has_small = false;
    for_each_index(svd.count, [&](int k) {
        has_small |= svd.values[k] < bsv_small_value(is_double) * largest;
    });
    return __syncthreads_or(has_small) &&
           has_light_line<T>(batch.stored, blockIdx.x, batch.a.properties[blockIdx.x],
                             bsv_graded_bits(is_double));
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    store_svd(const __grid_constant__ bsv_staged_svd batch) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x;
    const Decomposition<T> svd(batch.svd, batch.is_wide, item);
    Real *values = static_cast<Real *>(batch.values) + item * svd.count;
    const bsv_matrix_properties &properties = batch.a.properties[item];
    int status =
        properties.status == BSV_OK && batch.a.info[item] ? BSV_NO_CONVERGENCE : properties.status;
    if (status == BSV_OK && may_have_lost_a_value(batch, svd))
        status = BSV_INACCURATE;
    const int count = status == BSV_OK ? svd.count : 0;
    for (int k = int(threadIdx.x / WARP); k < count; k += int(blockDim.x / WARP)) {
        int rank = 0;
        for (int j = int(threadIdx.x % WARP); j < count; j += WARP)
            rank += j < k ? svd.values[j] >= svd.values[k] : svd.values[j] > svd.values[k];
        rank = group_reduce<WARP>(rank, Sum());
        const Real value = fabs(svd.values[k]) / Real(properties.least_scale);
        if (threadIdx.x % WARP == 0)
            values[rank] = value;
        if (!isfinite(value))
            status = max(status, int(isfinite(svd.values[k]) ? BSV_NONFINITE : BSV_NO_CONVERGENCE));
        if (batch.u.data && !store_pair(batch, svd, k, rank))
            status = BSV_NO_CONVERGENCE;
    }
    status = block_reduce(status, Max());
    if (threadIdx.x == 0)
        batch.outcomes.status[item] = status;
    if (status == BSV_OK)
        return;
    for_each_index(svd.count, [&](int k) { values[k] = not_a_number<Real>(); });
    if (batch.u.data) {
        fill_with_nan<T>(batch.u, item);
        fill_with_nan<T>(batch.vh, item);
    }
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    reload_svd(const __grid_constant__ bsv_staged_svd batch) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x;
    const int rows = batch.left.rows, count = batch.left.columns;
    const Stored<T> u = matrix_of<T>(batch.u, item), vh = matrix_of<T>(batch.vh, item);
    const Stored<T> left = matrix_of<T>(batch.left, item), right = matrix_of<T>(batch.right, item);
    const Stored<T> weighted = matrix_of<T>(batch.weighted, item);
    const Real *values = static_cast<const Real *>(batch.values) + item * count;
    const auto scale = Real(batch.a.properties[item].least_scale);
    for_each_entry(rows, count, [&](int i, int k) {
        const T entry = left(i, k) = batch.is_wide ? conj(vh(k, i)) : u(i, k);
        weighted(i, k) = entry * (values[k] * scale);
    });
    for_each_entry(count, count,
                   [&](int j, int k) { right(j, k) = batch.is_wide ? u(j, k) : conj(vh(k, j)); });
}

// Records the residual of the item. docs/operations.md gives the formulas.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    check_svd(const __grid_constant__ bsv_staged_svd batch) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x;
    const int rows = batch.a.matrices.rows, count = batch.a.matrices.columns;
    const Stored<T> a = matrix_of<T>(batch.a.matrices, item, batch.a.copy);
    const double norm = block_norm(rows, count, a);
    double residual = 0;
    if (batch.u.data) {
        const Stored<T> product = matrix_of<T>(batch.products, item);
        const double error =
            block_norm(rows, count, [&](int i, int j) { return product(i, j) - a(i, j); });
        const double left = distance_from_identity(count, matrix_of<T>(batch.left_gram, item));
        const double right = distance_from_identity(count, matrix_of<T>(batch.right_gram, item));
        residual = worse(relative(error, norm), worse(left, right) / sqrt(double(count)));
    } else {
        const Real *values = static_cast<const Real *>(batch.values) + item * count;
        const double scale = batch.a.properties[item].least_scale;
        residual = relative(
            fabs(block_norm(count, 1, [&](int k, int) { return values[k] * scale; }) - norm), norm);
    }
    if (threadIdx.x == 0)
        record_residual(batch.outcomes, item, residual);
}

} // namespace bsv

cudaError_t bsv_launch_store_svd(const bsv_staged_svd *batch, cudaStream_t stream) {
    return bsv::launch_blocks(batch->a.matrices, stream, BSV_BY_TYPE(store_svd), *batch);
}

cudaError_t bsv_launch_reload_svd(const bsv_staged_svd *batch, cudaStream_t stream) {
    return bsv::launch_blocks(batch->a.matrices, stream, BSV_BY_TYPE(reload_svd), *batch);
}

cudaError_t bsv_launch_check_svd(const bsv_staged_svd *batch, cudaStream_t stream) {
    return bsv::launch_blocks(batch->a.matrices, stream, BSV_BY_TYPE(check_svd), *batch);
}
