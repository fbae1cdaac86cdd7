// The retry of eigh on the GPU, which stores the pairs of linalg/gpu/wide_eigenpairs.cuh.
#include "linalg/gpu/phase.cuh"
#include "linalg/gpu/wide_eigenpairs.cuh"
#include "ops/eigh/kernels.h"
#include "ops/eigh/op.h"

namespace bsv {

template <class T>
struct EighRetry : WideEigenpairs<T> {
    using Pairs = WideEigenpairs<T>;
    using W = Wide<T>;
    using Real = RealOf<T>;
    using Pairs::ascending;
    using Pairs::batch;
    using Pairs::n;
    using Pairs::values;
    using Pairs::vectors;

    BSV_HOST_AND_DEVICE EighRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : Pairs(batch, scratch) {}

    // Stores the pair at `place` of the subset, and leaves it as it was stored.
    BSV_INLINE void store_pair(int64_t item, int place, int count, double scale) const {
        const int k = ascending[batch.options.subset.start + place];
        Real &value = static_cast<Real *>(batch.results[BSV_EIGH_VALUES])[item * count + place];
        values[k] = store_rounded(value, values[k] / scale + 0) * scale;
        if (batch.options.values_only)
            return;
        const Stored<T> stored =
            item_of<T>(batch.results[BSV_EIGH_VECTORS], item, n, count, batch.options.column_major);
        W *v = vectors(n)[k];
        const Phase<W> phase = find_wide_phase<Real>(batch.options.phase, n, v);
        for (int i = 0; i < n; i++)
            v[i] = store_rounded(stored(i, place), phase.turned(i, v[i]));
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        const int first = int(batch.options.subset.start),
                  count = int(batch.options.subset.stop) - first;
        double scale = 1;
        if (!this->find(item, scale))
            return {};
        for_each_index(count, [&](int place) { store_pair(item, place, count, scale); });
        __syncthreads();
        return {BSV_OK, this->residual_of(first, count)};
    }
};

} // namespace bsv

cudaError_t bsv_launch_eigh_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                  cudaStream_t stream) {
    const bsv_matrices &a = batch->a.matrices;
    return bsv::launch_typed_retry<bsv::EighRetry>(*batch, needs, a.rows / 2, stream);
}
