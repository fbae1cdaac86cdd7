// The retry of eig on the GPU. A Hermitian item takes Jacobi's method, which keeps the small
// eigenvalues of a graded matrix. Any other repeats its first try, if that was in single precision.
#include "linalg/gpu/wide_eigenpairs.cuh"
#include "ops/eig/kernels.h"
#include "ops/eig/solver.cuh"

namespace bsv {

template <class T>
struct EigRetry {
    EigSolver<T, Wide<T>, BlockCrew> solver;
    WideEigenpairs<T> pairs;

    BSV_HOST_AND_DEVICE EigRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : solver(batch, BlockCrew(), scratch), pairs(batch, scratch) {}

    BSV_INLINE Verdict solve(int64_t item) const {
        const int n = pairs.n;
        if (!equals_its_adjoint<BlockCrew>(n, matrix_of<const T>(pairs.batch.a.matrices, item),
                                           1)) {
            if constexpr (IS_DOUBLE<RealOf<T>>)
                return {};
            else
                return solver.solve(item);
        }
        double factor = 1;
        if (!pairs.find(item, factor))
            return {};
        for_each_index(n, [&](int k) { solver.values[k] = {pairs.values[k], 0}; });
        for_each_entry(solver.has_vectors() ? n : 0, n,
                       [&](int i, int k) { solver.z(i, k) = pairs.vectors(n)[k][i]; });
        __syncthreads();
        const Scale<double> scale(magnitude_bits(inverse_of_scale(factor)));
        return solver.finish(item, scale, scale, true, true);
    }
};

} // namespace bsv

cudaError_t bsv_launch_eig_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                 cudaStream_t stream) {
    return bsv::launch_typed_retry<bsv::EigRetry>(*batch, needs, batch->a.matrices.rows / 3,
                                                  stream);
}
