// The retry of cholesky on the GPU. linalg/gpu/wide_system.cuh factors D A D = F P Fᴴ, where F has
// a unit diagonal and P holds the pivots. Then
//
//     L = D⁻¹ F √P,    log det A = 2 Σ log lᵢᵢ.
#include "linalg/gpu/wide_system.cuh"
#include "ops/cholesky/kernels.h"
#include "ops/cholesky/op.h"

namespace bsv {

template <class T>
struct CholeskyRetry {
    using W = Wide<T>;
    const bsv_crew_batch &batch;
    WideSystem<T> system;

    BSV_HOST_AND_DEVICE CholeskyRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : batch(batch), system(batch, BSV_ASSUME_SPD, scratch) {}

    BSV_INLINE Verdict solve(int64_t item) {
        system.assess(item);
        if (!keeps_results(batch, system.status))
            return {system.status};
        const int n = system.n;
        const Stored<T> stored =
            item_of<T>(batch.results[BSV_CHOLESKY_L], item, n, n, batch.options.column_major);
        const Stored<W> l(system.matrix, n, n, true); // as it was stored, in place of D A D
        const auto diagonal_factor = [&](int i, int j) {
            return sqrt(real(system.lu(j, j))) * reciprocal_of_scale(system.row_scale[i]);
        };
        for_each_entry(n, n, [&](int i, int j) {
            const W entry = i > j ? system.lu(i, j) : make<W>(i == j ? 1 : 0);
            l(i, j) = store_rounded(stored(i, j), entry * diagonal_factor(i, j));
        });
        const double logdet =
            reduce_indices(n, Sum(), [&](int i) { return 2 * log(diagonal_factor(i, i)); });
        if (threadIdx.x == 0)
            static_cast<RealOf<T> *>(batch.results[BSV_CHOLESKY_LOGDET])[item] = RealOf<T>(logdet);
        const Source<T> a(batch.a, item);
        const double error = block_norm(n, n, [&](int i, int j) {
            W rest = -convert<W>(a(i, j));
            for (int k = 0; k <= min(i, j); k++)
                rest = mul_add(l(i, k), conj(l(j, k)), rest);
            return rest;
        });
        return {system.status,
                error / block_norm(n, n, [&](int i, int j) { return convert<W>(a(i, j)); })};
    }
};

} // namespace bsv

cudaError_t bsv_launch_cholesky_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                      cudaStream_t stream) {
    const bsv_matrices &a = batch->a.matrices;
    return bsv::launch_typed_retry<bsv::CholeskyRetry>(*batch, needs, bsv::lines_of_retry(a.rows),
                                                       stream);
}
