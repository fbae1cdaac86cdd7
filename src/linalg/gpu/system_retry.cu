// The retry of solve and inv on the GPU. With the factors of wide_system.cuh, it solves (R A C) y =
// R b and refines y:
//
//     y ← y + (R A C)⁻¹ (R b − (R A C) y),    x = C y.
//
// Refinement makes the componentwise error small even if the pivots are poor (Skeel, "Iterative
// refinement implies numerical stability for Gaussian elimination", Math. Comp. 35, 1980). Each of
// the first n threads takes whole right-hand sides.
#include "linalg/gpu/system_kernels.h"
#include "linalg/gpu/wide_system.cuh"

namespace bsv {

template <class T>
struct SystemRetry {
    using W = Wide<T>;
    static constexpr int REFINEMENTS = 2;
    const bsv_retry_batch &batch;
    WideSystem<T> system;
    int n, rhs_count;
    W *corrections;

    BSV_HOST_AND_DEVICE SystemRetry(const bsv_retry_batch &batch, Scratch &scratch)
        : batch(batch), system(batch, batch.options.assume, scratch), n(system.n),
          rhs_count(batch.b.rows > 0 ? batch.b.columns : n),
          corrections(scratch.take<W>(int64_t(n) * n)) {}

    BSV_INLINE Stored<T> x_of(int64_t item) const {
        return item_of<T>(batch.results[0], item, n, rhs_count, batch.options.column_major);
    }

    // Returns entry i of a column of b, or of I for an inverse.
    BSV_INLINE W b(int64_t item, int i, int rhs) const {
        return batch.b.data ? convert<W>(matrix_of<const T>(batch.b, item)(i, rhs))
                            : make<W>(i == rhs ? 1 : 0);
    }

    // Returns entry i of R b − (R A C) y.
    BSV_INLINE W misfit(int64_t item, int i, int rhs, Strided<W> y) const {
        W rest = b(item, i, rhs) * system.row_scale[i];
        for (int j = 0; j < n; j++)
            rest = mul_add(-system.a(i, j), y[j], rest);
        return rest;
    }

    // Calls visit(rhs) for this thread's right-hand sides.
    template <class Visit>
    BSV_INLINE void for_each_rhs(Visit visit) const {
        const int threads = min(n, int(blockDim.x));
        for (int rhs = int(threadIdx.x); int(threadIdx.x) < threads && rhs < rhs_count;
             rhs += threads)
            visit(rhs);
    }

    BSV_INLINE void solve_rhs(int64_t item, int rhs) const {
        const Strided<W> y = system.own_vector(), step = {corrections + threadIdx.x, n};
        system.solve([&](int i) { return b(item, i, rhs) * system.row_scale[i]; }, y);
        for (int round = 0; system.status == BSV_OK && round < REFINEMENTS; round++) {
            system.solve([&](int i) { return misfit(item, i, rhs, y); }, step);
            for (int j = 0; j < n; j++)
                y[j] = y[j] + step[j];
        }
        for (int j = 0; j < n; j++)
            x_of(item)(j, rhs) = convert<T>(y[j] * system.column_scale[j]);
    }

    // Returns the residual of a stored column of x; docs/operations.md gives the formula. It is
    // infinite if the column is out of range, or if another scaling might make it more accurate.
    BSV_INLINE double residual_of(int64_t item, int rhs) const {
        const Strided<W> y = system.own_vector();
        const bool needs_each_equation =
            system.status == BSV_OK && system.is_uneven && system.rcond < BSV_GOOD_RCOND;
        const double share = bsv_componentwise_epsilons(n) * Limits<RealOf<T>>::epsilon;
        double size = 0;
        for (int j = 0; j < n; j++) {
            y[j] = convert<W>(x_of(item)(j, rhs));
            size = worse(size, magnitude(y[j]));
            y[j] = y[j] * reciprocal_of_scale(system.column_scale[j]);
        }
        enum { SCALED, PLAIN };
        double error[2] = {}, norm[2] = {}, given[2] = {};
        bool is_sound = isfinite(size);
        for (int i = 0; i < n; i++) {
            const double left = magnitude(misfit(item, i, rhs, y));
            const double right = magnitude(b(item, i, rhs)) * system.row_scale[i];
            double sum = 0, bound = right;
            for (int j = 0; j < n; j++) {
                sum += modulus(system.a(i, j)) * reciprocal_of_scale(system.column_scale[j]);
                bound += rough_size(system.a(i, j) * y[j]);
            }
            is_sound &= !needs_each_equation || left <= share * bound;
            is_sound &= right > 0 || largest_part(b(item, i, rhs)) == 0;
            for (int way = SCALED; way <= PLAIN; way++) {
                const double weight = way == SCALED ? 1 : reciprocal_of_scale(system.row_scale[i]);
                error[way] = worse(error[way], left * weight);
                norm[way] = max(norm[way], sum * weight);
                given[way] = max(given[way], right * weight);
            }
        }
        if (!is_sound || (given[SCALED] != 0 && !is_in_wide_range(given[SCALED])))
            return INFINITY;
        return worse(relative(error[SCALED], norm[SCALED] * size + given[SCALED]),
                     relative(error[PLAIN], norm[PLAIN] * size + given[PLAIN]));
    }

    // The mean of X and Xᴴ is still the inverse of a matrix near A. One triangle of X is not.
    BSV_INLINE void average_with_adjoint(Stored<T> x) const {
        for_each_pair(n, [&](int i, int j) {
            const T mean = x(i, j) * RealOf<T>(0.5) + conj(x(j, i)) * RealOf<T>(0.5);
            x(j, i) = conj(mean);
            x(i, j) = mean;
        });
        __syncthreads();
    }

    BSV_INLINE Verdict solve(int64_t item) {
        system.assess(item);
        if (!keeps_results(batch, system.status))
            return {system.status};
        for_each_rhs([&](int rhs) { solve_rhs(item, rhs); });
        __syncthreads();
        if (!batch.b.data &&
            is_exactly_hermitian(batch.a, matrix_of<const T>(batch.a.matrices, item)))
            average_with_adjoint(x_of(item));
        double residual = 0;
        for_each_rhs([&](int rhs) { residual = worse(residual, residual_of(item, rhs)); });
        residual = block_reduce(residual, Worst());
        return isfinite(residual) ? Verdict{system.status, residual} : Verdict{};
    }
};

} // namespace bsv

cudaError_t bsv_launch_system_retry(const bsv_retry_batch *batch, bsv_retry_needs *needs,
                                    cudaStream_t stream) {
    return bsv::launch_typed_retry<bsv::SystemRetry>(*batch, needs, batch->a.matrices.rows / 2,
                                                     stream);
}
