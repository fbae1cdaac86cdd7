// The retry of lstsq on the GPU. With the SVD of linalg/gpu/wide_svd.cuh cut to the rank of A, it
// starts from x = 0 and twice computes
//
//     x ← x + V S⁻¹ Uᴴ (b − A x).
//
// It settles an item only if the rank is clear whatever the units of the rows and columns. Any
// other is left to the CPU, which tries several scalings (linalg/wide/rank.h).
#include "linalg/gpu/wide_svd.cuh"
#include "ops/lstsq/kernels.h"

namespace bsv {

template <class T>
struct FitRetry {
    using W = Wide<T>;
    static constexpr bool IS_SINGLE = !IS_DOUBLE<RealOf<T>>;
    // The largest condition, with the columns scaled, at which no value is near the default
    // cut-off.
    static constexpr double CLEAR_CONDITION = 0.5 / BSV_CLEAR_SINGULAR_VALUE;
    const bsv_retry_batch &batch;
    WideSvd<T> svd;
    W *weights, *x, *misfit;
    bool is_factored = false;
    int rank = -1; // −1 if it is not clear
    double cutoff = 0;

    BSV_HOST_AND_DEVICE FitRetry(const bsv_retry_batch &batch, Scratch &scratch)
        : batch(batch), svd(batch, scratch), weights(scratch.take<W>(svd.columns)),
          x(scratch.take<W>(svd.n)), misfit(scratch.take<W>(svd.m)) {}

    // Returns an upper bound on the condition of W C, where C takes each column to length 1. It is
    // infinite or NaN if a value is zero.
    BSV_INLINE double scaled_condition() const {
        const int count = svd.columns;
        return sqrt(count * reduce_indices(count, Sum(), [&](int j) {
                        double length2 = 0, inverse2 = 0;
                        for (int k = 0; k < count; k++) {
                            length2 += abs2(svd.v()[k][j] * svd.values[k]);
                            inverse2 += abs2(svd.v()[k][j] * (1 / svd.values[k]));
                        }
                        return length2 * inverse2;
                    }));
    }

    // Sets each column's size to its largest entry after the rows have been equilibrated.
    BSV_INLINE void measure_equilibrated(int64_t item) const {
        for_each_line(0, svd.columns, [&](Line line) {
            const double size = line.reduce(0, svd.rows, Max(), [&](int i) {
                return relative(largest_part(svd.w(item, i, line.index)), svd.row_sizes[i]);
            });
            if (line.leads())
                svd.column_sizes[line.index] = size;
        });
        __syncthreads();
    }

    // Whether the values that are cut off come from rounding and not from units. They must also be
    // below the cut-off after equilibration, and each of their vectors must satisfy |W v| ≤
    // rcond·|W| |v|, which no scaling changes.
    BSV_INLINE bool drops_only_noise(int64_t item, int kept) const {
        const double rcond = batch.options.rcond;
        measure_equilibrated(item);
        double dropped2 = 0, norm2 = 0;
        bool has_signal = false;
        for_each_entry(svd.rows, svd.columns, [&](int i, int j) {
            W dropped = make<W>(0);
            double bound = 0;
            for (int k = 0; k < svd.columns; k++) {
                if (svd.values[k] <= cutoff)
                    dropped = mul_add(svd.u()[k][i] * svd.values[k], conj(svd.v()[k][j]), dropped);
                bound += rough_size(svd.w(item, i, k) * svd.v()[j][k]);
            }
            const double size = svd.row_sizes[i] * svd.column_sizes[j];
            dropped2 += relative(abs2(dropped), size * size);
            norm2 += relative(abs2(svd.w(item, i, j)), size * size);
            has_signal |= svd.values[j] <= cutoff &&
                          !(largest_part(svd.u()[j][i]) * svd.values[j] <= rcond * bound);
        });
        dropped2 = block_reduce(dropped2, Sum());
        norm2 = block_reduce(norm2, Sum());
        return !__syncthreads_or(has_signal) && dropped2 * kept <= rcond * rcond * norm2;
    }

    // Decomposes the item's matrix, sets `cutoff`, and returns the rank or −1.
    BSV_INLINE int find_rank(int64_t item) {
        const int count = svd.columns;
        if (!svd.load(item, svd.m < svd.n))
            return -1;
        const bool may_be_noise = svd.least_column < 64 * DBL_EPSILON * svd.rows;
        if (may_be_noise || !svd.decompose(true))
            return -1;
        const double largest = reduce_indices(count, Max(), [&](int k) { return svd.values[k]; });
        cutoff = batch.options.rcond * largest;
        const int kept =
            reduce_indices(count, Sum(), [&](int k) { return int(svd.values[k] > cutoff); });

        // Heavy rows cost digits that only the CPU's sorted QR would keep. Single precision does
        // not need those.
        constexpr double EVEN = 1.0 / (1 << BSV_UNEVEN_BITS);
        const double harmless = bsv_harmless_fit_condition(true);
        if ((kept == count || batch.options.scales_for_rank) &&
            scaled_condition() <=
                (IS_SINGLE || svd.least_row >= EVEN ? CLEAR_CONDITION : harmless * count)) {
            cutoff = 0;
            return count;
        }
        const double condition = reduce_indices(count, Max(), [&](int k) {
            return svd.values[k] > cutoff ? largest / svd.values[k] : 1;
        });
        if (condition > (IS_SINGLE ? 4 * harmless : harmless))
            return -1;
        return !batch.options.scales_for_rank || drops_only_noise(item, kept) ? kept : -1;
    }

    // Sets `misfit` to b − A x, where A is scaled and b is multiplied by `unit`.
    BSV_INLINE void find_misfit(int64_t item, int rhs, double unit) const {
        for_each_index(svd.m, [&](int i) {
            W rest = convert<W>(matrix_of<const T>(batch.b, item)(i, rhs)) * unit;
            for (int j = 0; j < svd.n; j++)
                rest = mul_add(-svd.a(item, i, j), x[j], rest);
            misfit[i] = rest;
        });
        __syncthreads();
    }

    // Adds A⁺ times the misfit to x.
    BSV_INLINE void correct() const {
        for_each_line(0, svd.columns, [&](Line line) {
            const int k = line.index;
            const W along = line.reduce(0, svd.m, Sum(),
                                        [&](int i) { return conj(svd.left(k)[i]) * misfit[i]; });
            if (line.leads())
                weights[k] = svd.values[k] > cutoff ? along * (1 / svd.values[k]) : make<W>(0);
        });
        __syncthreads();
        for_each_index(svd.n, [&](int j) {
            for (int k = 0; k < svd.columns; k++)
                x[j] = mul_add(svd.right(k)[j], weights[k], x[j]);
        });
        __syncthreads();
    }

    // Stores x for one right-hand side, and returns ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)).
    BSV_INLINE double solve_rhs(int64_t item, int rhs, double norm) const {
        const int m = svd.m, n = svd.n;
        const Stored<const T> b = matrix_of<const T>(batch.b, item);
        const Stored<T> stored =
            item_of<T>(batch.results[0], item, n, batch.b.columns, batch.options.column_major);
        const double largest =
            reduce_indices(m, Worst(), [&](int i) { return largest_part(b(i, rhs)); });
        const double unit = largest > 0 ? unit_scale(largest) : svd.scale, back = svd.scale / unit;
        if (!(back > 0x1p-700 && back < 0x1p700))
            return INFINITY;
        for_each_index(n, [&](int j) { x[j] = make<W>(0); });
        const double given =
            block_norm(m, 1, [&](int i, int) { return convert<W>(b(i, rhs)) * unit; });
        for (int step = 0; step < 2; step++) {
            find_misfit(item, rhs, unit);
            correct();
        }
        for_each_index(
            n, [&](int j) { x[j] = store_rounded(stored(j, rhs), x[j] * back) * (1 / back); });
        __syncthreads();
        find_misfit(item, rhs, unit);
        double gradient2 = 0;
        for_each_line(0, n, [&](Line line) {
            const W sum = line.reduce(
                0, m, Sum(), [&](int i) { return conj(svd.a(item, i, line.index)) * misfit[i]; });
            gradient2 += line.leads() ? abs2(sum) : 0;
        });
        const double size = block_norm(n, 1, [&](int j, int) { return x[j]; });
        return relative(sqrt(block_reduce(gradient2, Sum())), norm * (norm * size + given));
    }

    BSV_INLINE Verdict solve(int64_t item) {
        if (!is_factored)
            rank = find_rank(item);
        is_factored = batch.a.matrices.count == 1;
        if (rank < 0)
            return {};
        const double norm =
            block_norm(svd.m, svd.n, [&](int i, int j) { return svd.a(item, i, j); });
        double residual = 0;
        for (int rhs = 0; rhs < batch.b.columns; rhs++)
            residual = worse(residual, solve_rhs(item, rhs, norm));
        if (threadIdx.x == 0)
            static_cast<int32_t *>(batch.results[1])[item] = rank;
        return {BSV_OK, residual};
    }
};

} // namespace bsv

cudaError_t bsv_launch_lstsq_retry(const bsv_retry_batch *batch, bsv_retry_needs *needs,
                                   cudaStream_t stream) {
    const bsv_matrices &a = batch->a.matrices;
    return bsv::launch_typed_retry<bsv::FitRetry>(
        *batch, needs, std::max(std::min(a.rows, a.columns) / 2, std::max(a.rows, a.columns) / 64),
        stream);
}
