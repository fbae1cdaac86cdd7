// The retry of lstsq on the GPU. With the SVD of linalg/gpu/wide_rank.cuh cut to the rank of A, it
// starts from x = 0 and twice computes
//
//     x ← x + V S⁻¹ Uᴴ (b − A x).
#include "linalg/gpu/wide_rank.cuh"
#include "ops/lstsq/kernels.h"

namespace bsv {

template <class T>
struct FitRetry : WideRank<T> {
    using W = Wide<T>;
    using WideRank<T>::batch;
    using WideRank<T>::svd;
    using WideRank<T>::cutoff;
    W *weights, *x, *misfit;
    bool is_factored = false;
    int rank = -1; // −1 if it is not clear

    BSV_HOST_AND_DEVICE FitRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : WideRank<T>(batch, scratch), weights(scratch.take<W>(svd.columns)),
          x(scratch.take<W>(svd.n)), misfit(scratch.take<W>(svd.m)) {}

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
            rank = this->find_rank(item);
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

cudaError_t bsv_launch_lstsq_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                   cudaStream_t stream) {
    return bsv::launch_typed_retry<bsv::FitRetry>(*batch, needs,
                                                  bsv::lines_for_rank(batch->a.matrices), stream);
}
