// The retry of svd on the GPU. It stores and checks the decomposition of linalg/gpu/wide_svd.cuh.
#include "linalg/gpu/phase.cuh"
#include "linalg/gpu/wide_svd.cuh"
#include "ops/svd/kernels.h"
#include "ops/svd/op.h"

namespace bsv {

template <class T>
struct SvdRetry {
    using W = Wide<T>;
    using Real = RealOf<T>;
    const bsv_crew_batch &batch;
    WideSvd<T> svd;
    int *places; // of each value in descending order

    BSV_HOST_AND_DEVICE SvdRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : batch(batch), svd(batch, scratch), places(scratch.take<int>(svd.columns)) {}

    // Stores value k with its vectors, and leaves them all as they were stored.
    BSV_INLINE void store_triple(int64_t item, int k) const {
        const int count = svd.columns, place = places[k];
        Real &value = static_cast<Real *>(batch.results[BSV_SVD_S])[item * count + place];
        svd.values[k] = store_rounded(value, svd.values[k] / svd.scale) * svd.scale;
        if (batch.options.values_only)
            return;
        const bool by_columns = batch.options.column_major;
        const Stored<T> u = item_of<T>(batch.results[BSV_SVD_U], item, svd.m, count, by_columns);
        const Stored<T> vh = item_of<T>(batch.results[BSV_SVD_VH], item, count, svd.n, by_columns);
        W *left = svd.left(k), *right = svd.right(k);
        const Phase<W> phase = find_wide_phase<Real>(batch.options.phase, svd.m, left);
        for (int i = 0; i < svd.m; i++)
            left[i] = store_rounded(u(i, place), phase.turned(i, left[i]));
        for (int j = 0; j < svd.n; j++)
            right[j] = conj(store_rounded(vh(place, j), conj(right[j] * phase.turn)));
    }

    // docs/operations.md gives the formulas.
    BSV_INLINE double residual_of(int64_t item) const {
        const int count = svd.columns;
        const double norm =
            block_norm(svd.m, svd.n, [&](int i, int j) { return svd.a(item, i, j); });
        if (batch.options.values_only)
            return relative(
                fabs(block_norm(count, 1, [&](int k, int) { return svd.values[k]; }) - norm), norm);
        const double error = block_norm(svd.m, svd.n, [&](int i, int j) {
            W rest = -svd.a(item, i, j);
            for (int k = 0; k < count; k++)
                rest = mul_add(svd.left(k)[i] * svd.values[k], conj(svd.right(k)[j]), rest);
            return rest;
        });
        const double of_left = skew_of(svd.m, count, [&](int k) { return svd.left(k); });
        const double of_right = skew_of(svd.n, count, [&](int k) { return svd.right(k); });
        return worse(relative(error, norm), worse(of_left, of_right));
    }

    BSV_INLINE Verdict solve(int64_t item) {
        const int count = svd.columns;
        if (!svd.load(item, svd.m < svd.n))
            return {};
        if (svd.m == svd.n && svd.least_row < svd.least_column) // graded columns take fewer cycles
            svd.load(item, true);
        if (!svd.decompose(!batch.options.values_only))
            return {};
        for (int k = 0; !batch.options.values_only && k < count; k++)
            if (svd.values[k] == 0)
                complete_column(svd.u(), count, k);
        for_each_index(count, [&](int k) {
            places[k] = 0;
            for (int j = 0; j < count; j++)
                places[k] += j < k ? svd.values[j] >= svd.values[k] : svd.values[j] > svd.values[k];
        });
        __syncthreads();
        for_each_index(count, [&](int k) { store_triple(item, k); });
        __syncthreads();
        return {BSV_OK, residual_of(item)};
    }
};

} // namespace bsv

cudaError_t bsv_launch_svd_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                 cudaStream_t stream) {
    const bsv_matrices &a = batch->a.matrices;
    return bsv::launch_typed_retry<bsv::SvdRetry>(
        *batch, needs, std::max(std::min(a.rows, a.columns) / 2, std::max(a.rows, a.columns) / 64),
        stream);
}
