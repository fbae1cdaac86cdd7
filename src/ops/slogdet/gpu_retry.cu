// The retry of slogdet on the GPU, from the factors of linalg/gpu/wide_system.cuh. op.c has the
// formulas. A pivot that is exactly zero gives the determinant zero, which is a result and not a
// failure.
#include "linalg/gpu/angle.cuh"
#include "linalg/gpu/wide_system.cuh"
#include "ops/slogdet/kernels.h"
#include "ops/slogdet/op.h"

namespace bsv {

template <class T>
struct DeterminantRetry {
    using W = Wide<T>;
    const bsv_crew_batch &batch;
    WideSystem<T> system;

    BSV_HOST_AND_DEVICE DeterminantRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : batch(batch), system(batch, batch.options.assume, scratch) {}

    BSV_INLINE void store(int64_t item, W sign, double logarithm) const {
        if (threadIdx.x != 0)
            return;
        static_cast<T *>(batch.results[BSV_SLOGDET_SIGN])[item] = convert<T>(sign);
        static_cast<RealOf<T> *>(batch.results[BSV_SLOGDET_LOGABSDET])[item] = RealOf<T>(logarithm);
    }

    // Returns the backward error with which the factors solve (R A C) y = probe.
    BSV_INLINE double probe_residual() const {
        const int n = system.n;
        const auto probe = [](int i) { return make<W>(bsv_random_uniform(0, i)); };
        const W *y = system.vectors;
        system.solve(
            1, [&](int i, int) { return probe(i); }, system.vectors);
        double error = 0, norm = 0;
        for_each_index(n, [&](int i) {
            W misfit = probe(i);
            double row_sum = 0;
            for (int j = 0; j < n; j++) {
                misfit = mul_add(-system.a(i, j), y[j], misfit);
                row_sum += modulus(system.a(i, j));
            }
            error = worse(error, magnitude(misfit));
            norm = worse(norm, row_sum);
        });
        const double size = reduce_indices(n, Worst(), [&](int i) { return magnitude(y[i]); });
        const double given = reduce_indices(n, Worst(), [&](int i) { return magnitude(probe(i)); });
        error = block_reduce(error, Worst());
        return relative(error, block_reduce(norm, Worst()) * size + given);
    }

    // Whether the product of two entries of the factors can be too small for double precision.
    BSV_INLINE bool may_have_underflowed() const {
        return reduce_entries(system.n, system.n, Max(), [&](int i, int j) {
            const double size = largest_part(system.lu(i, j));
            return int(size > 0 && size < 0x1p-510);
        });
    }

    BSV_INLINE Verdict solve(int64_t item) {
        system.assess(item);
        if (system.status == BSV_SINGULAR) {
            store(item, make<W>(0), -INFINITY);
            // In another scaling, the pivot of an uneven matrix may not be zero.
            if (system.is_uneven || may_have_underflowed())
                return {};
            return {batch.options.is_rounded ? BSV_ILL_CONDITIONED : BSV_OK};
        }
        if (!keeps_results(batch, system.status))
            return {system.status};
        const int n = system.n;
        const double of_pivots =
            reduce_indices(n, Sum(), [&](int i) { return log(magnitude(system.lu(i, i))); });
        const double of_scales = reduce_indices(n, Sum(), [&](int i) {
            return logb(system.row_scale[i]) + logb(system.column_scale[i]);
        });
        const double angle =
            system.assume == BSV_ASSUME_SPD ? 0 : reduce_indices(n, Sum(), [&](int i) {
                                                      return half_turns(system.lu(i, i));
                                                  }) + system.is_odd;
        store(item, make<W>(cospi(angle), sinpi(angle)), of_pivots - of_scales * M_LN2);
        return {system.status, probe_residual()};
    }
};

} // namespace bsv

cudaError_t bsv_launch_slogdet_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                     cudaStream_t stream) {
    const bsv_matrices &a = batch->a.matrices;
    return bsv::launch_typed_retry<bsv::DeterminantRetry>(*batch, needs,
                                                          bsv::lines_of_retry(a.rows), stream);
}
