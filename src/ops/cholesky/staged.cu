// The last stages of cholesky on the GPU. These kernels turn the factor F of a packed D A D into L
// = D⁻¹ F, and check it. D is the diagonal scale that takes A's diagonal near 1. A thread block
// serves one item.
#include "cuda/device/block.cuh"
#include "ops/cholesky/kernels.h"

namespace bsv {

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS) store_cholesky(bsv_staged_cholesky batch) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x;
    const int n = batch.factor.rows;
    const Real *balance = static_cast<const Real *>(batch.a.row_scale) + item * n;
    const Stored<T> f = matrix_of<T>(batch.a.matrices, item), l = matrix_of<T>(batch.factor, item);
    int bits = 0;
    const auto load = [&](int i, int j) { return pair_of(f(max(i, j), j), balance[i]); };
    for_each_loaded(n, n, load, [&](int i, int j, Pair<T, Real> loaded) {
        const T entry = i > j ? loaded.first : make<T>(i == j ? real(loaded.first) : 0);
        if (i < j && batch.outcomes.residual)
            f(i, j) = entry;
        l(i, j) = entry * Scale<Real>(magnitude_bits(loaded.second)).factor;
        bits = max(bits, magnitude_bits(entry));
    });
    const Scale<Real> size(block_reduce(bits, Max()));
    const double logdet =
        reduce_indices(n, Sum(), [&](int i) { return 2 * log(double(real(l(i, i)))); });
    int status = batch.a.properties[item].status;
    if (status == BSV_OK && batch.a.info[item] != 0)
        status = BSV_NOT_POSITIVE_DEFINITE;
    if (status == BSV_OK && !(size.finite && isfinite(logdet)))
        status = BSV_INACCURATE;
    if (status != BSV_OK)
        fill_with_nan<T>(batch.factor, item);
    if (threadIdx.x != 0)
        return;
    batch.outcomes.status[item] = status;
    static_cast<Real *>(batch.logdet)[item] =
        status == BSV_OK ? Real(logdet) : not_a_number<Real>();
}

// Records rcond and the residual ‖L Lᴴ − A‖ / ‖A‖. The weights undo D in F Fᴴ − D A D, and scale A
// as a whole instead.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS) check_cholesky(bsv_staged_cholesky batch) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x;
    const int n = batch.factor.rows;
    const Real *balance = static_cast<const Real *>(batch.a.row_scale) + item * n;
    const Stored<T> a = matrix_of<T>(batch.a.matrices, item, batch.a.copy);
    const Stored<T> product = matrix_of<T>(batch.products, item);
    const double scale = batch.a.properties[item].least_scale;
    const auto weight = [&](int i, int j) {
        return Real(reciprocal_of_scale(balance[i]) * scale * reciprocal_of_scale(balance[j]));
    };
    const bool fails = batch.outcomes.status[item] == BSV_OK &&
                       batch.a.properties[item].rcond < batch.outcomes.failing_rcond;
    const double norm = block_norm(n, n, [&](int i, int j) { return a(i, j) * weight(i, j); });
    const double error =
        block_norm(n, n, [&](int i, int j) { return (product(i, j) - a(i, j)) * weight(i, j); });
    if (fails)
        fill_with_nan<T>(batch.factor, item);
    if (threadIdx.x != 0)
        return;
    if (fails) {
        static_cast<Real *>(batch.logdet)[item] = not_a_number<Real>();
        batch.outcomes.status[item] = BSV_ILL_CONDITIONED;
    }
    record_condition(batch.outcomes, item, Real(batch.a.properties[item].rcond));
    record_residual(batch.outcomes, item, error / norm);
}

} // namespace bsv

cudaError_t bsv_launch_store_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream) {
    return bsv::launch_blocks(batch->factor, stream, BSV_BY_TYPE(store_cholesky), *batch);
}

cudaError_t bsv_launch_check_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream) {
    return bsv::launch_blocks(batch->factor, stream, BSV_BY_TYPE(check_cholesky), *batch);
}
