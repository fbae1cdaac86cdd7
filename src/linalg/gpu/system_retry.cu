// The retry of solve and inv on the GPU. With the factors of wide_system.cuh, it solves (R A C) y =
// R b and refines y:
//
//     y ← y + (R A C)⁻¹ (R b − (R A C) y),    x = C y.
//
// Refinement makes the componentwise error small even if the pivots are poor (Skeel, "Iterative
// refinement implies numerical stability for Gaussian elimination", Math. Comp. 35, 1980).
#include "linalg/gpu/system_kernels.h"
#include "linalg/gpu/wide_system.cuh"

namespace bsv {

template <class T>
struct SystemRetry {
    using W = Wide<T>;
    static constexpr int REFINEMENTS = 2;
    const bsv_crew_batch &batch;
    WideSystem<T> system;
    int n, rhs_count;
    double *row_sums; // of |R A|
    W *corrections;

    BSV_HOST_AND_DEVICE SystemRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : batch(batch), system(batch, batch.options.assume, scratch), n(system.n),
          rhs_count(batch.b.rows > 0 ? batch.b.columns : n), row_sums(scratch.take<double>(n)),
          corrections(system.take_vectors(scratch)) {}

    BSV_INLINE Stored<T> x_of(int64_t item) const {
        return item_of<T>(batch.results[0], item, n, rhs_count, batch.options.column_major);
    }

    // Returns entry i of a column of b, or of I for an inverse.
    BSV_INLINE W b(int64_t item, int i, int rhs) const {
        return batch.b.data ? convert<W>(matrix_of<const T>(batch.b, item)(i, rhs))
                            : make<W>(i == rhs ? 1 : 0);
    }

    // Returns vector k of those that are being solved for.
    BSV_INLINE W *y(int k) const { return system.vector(system.vectors, k); }

    // Returns entry i of R b − (R A C) y.
    BSV_INLINE W misfit(int64_t item, int i, int rhs, const W *y) const {
        W rest = b(item, i, rhs) * system.row_scale[i];
#pragma unroll 8
        for (int j = 0; j < n; j++)
            rest = mul_add(-system.a(i, j), y[j], rest);
        return rest;
    }

    // Solves for `count` right-hand sides from number `first` on. It ends with a barrier.
    BSV_INLINE void solve_some(int64_t item, int first, int count) const {
        system.solve(
            count, [&](int i, int k) { return b(item, i, first + k) * system.row_scale[i]; },
            system.vectors);
        for (int round = 0; system.status == BSV_OK && round < REFINEMENTS; round++) {
            system.solve(
                count, [&](int i, int k) { return misfit(item, i, first + k, y(k)); }, corrections);
            for_each_entry(n, count, [&](int j, int k) {
                y(k)[j] = y(k)[j] + system.vector(corrections, k)[j];
            });
            __syncthreads();
        }
        for_each_entry(n, count, [&](int j, int k) {
            x_of(item)(j, first + k) = convert<T>(y(k)[j] * system.column_scale[j]);
        });
        __syncthreads();
    }

    // Writes the size of each equation's misfit to the corrections, for `count` stored columns of x
    // from number `first` on. It is infinite if another scaling might make the column more
    // accurate. It ends with a barrier.
    BSV_INLINE void measure_misfits(int64_t item, int first, int count) const {
        const bool needs_each_equation =
            system.status == BSV_OK && system.is_uneven && system.rcond < BSV_GOOD_RCOND;
        const double share = bsv_componentwise_epsilons(n) * Limits<RealOf<T>>::epsilon;
        for_each_entry(n, count, [&](int j, int k) {
            y(k)[j] =
                convert<W>(x_of(item)(j, first + k)) * reciprocal_of_scale(system.column_scale[j]);
        });
        __syncthreads();
        for_each_entry(n, count, [&](int i, int k) {
            const double left = magnitude(misfit(item, i, first + k, y(k)));
            double bound = magnitude(b(item, i, first + k)) * system.row_scale[i];
            const bool has_underflowed = bound == 0 && largest_part(b(item, i, first + k)) != 0;
            for (int j = 0; needs_each_equation && j < n; j++)
                bound += rough_size(system.a(i, j) * y(k)[j]);
            const bool is_sound =
                !has_underflowed && (!needs_each_equation || left <= share * bound);
            system.vector(corrections, k)[i] = make<W>(is_sound ? left : INFINITY);
        });
        __syncthreads();
    }

    // Returns the residual of the stored column `rhs` of x, whose misfits are the line's vector;
    // docs/operations.md gives the formula. It is not finite if the column is out of range.
    BSV_INLINE double residual_of(Line line, int64_t item, int rhs) const {
        const W *misfits = system.vector(corrections, line.index);
        const auto largest = [&](auto size) { return line.reduce(0, n, Worst(), size); };
        const auto given = [&](int i) { return magnitude(b(item, i, rhs)) * system.row_scale[i]; };
        const double size = largest([&](int j) { return magnitude(x_of(item)(j, rhs)); });
        const auto weighted_error = [&](auto weight) {
            const double error = largest([&](int i) { return real(misfits[i]) * weight(i); });
            const double norm = largest([&](int i) { return row_sums[i] * weight(i); });
            return relative(error,
                            norm * size + largest([&](int i) { return given(i) * weight(i); }));
        };
        const double scaled = weighted_error([](int) { return 1.0; });
        const double plain =
            weighted_error([&](int i) { return reciprocal_of_scale(system.row_scale[i]); });
        const double most_given = largest(given);
        const bool is_in_range =
            isfinite(size) && (most_given == 0 || is_in_wide_range(most_given));
        return is_in_range ? worse(scaled, plain) : INFINITY;
    }

    BSV_INLINE double worst_residual(int64_t item) const {
        for_each_index(n, [&](int i) {
            double sum = 0;
            for (int j = 0; j < n; j++)
                sum += modulus(system.a(i, j)) * reciprocal_of_scale(system.column_scale[j]);
            row_sums[i] = sum;
        });
        double residual = 0;
        for (int first = 0; first < rhs_count; first += system.width) {
            const int count = min(system.width, rhs_count - first);
            measure_misfits(item, first, count);
            for_each_line(0, count, [&](Line line) {
                residual = worse(residual, residual_of(line, item, first + line.index));
            });
        }
        return block_reduce(residual, Worst());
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
        for (int first = 0; first < rhs_count; first += system.width)
            solve_some(item, first, min(system.width, rhs_count - first));
        if (!batch.b.data &&
            is_exactly_hermitian(batch.a, matrix_of<const T>(batch.a.matrices, item)))
            average_with_adjoint(x_of(item));
        const double residual = worst_residual(item);
        return isfinite(residual) ? Verdict{system.status, residual} : Verdict{};
    }
};

} // namespace bsv

cudaError_t bsv_launch_system_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                    cudaStream_t stream) {
    return bsv::launch_typed_retry<bsv::SystemRetry>(
        *batch, needs, bsv::lines_of_retry(batch->a.matrices.rows), stream);
}
