// The retry of eigh on the GPU, in double precision. For a positive definite A, Cholesky with
// pivoting gives a factor G, whose columns one-sided Jacobi makes orthogonal:
//
//     A = G Gᴴ,    G Y = V S,    A = V S² Vᴴ.
//
// This finds the small eigenvalues of a graded matrix to high relative accuracy (Veselić and Hari,
// "A note on a one-sided Jacobi algorithm", Numer. Math. 56, 1989). Any other A goes to
// two_sided.cuh, which takes about three times as long. A thread block serves one item.
#include "linalg/gpu/phase.cuh"
#include "linalg/gpu/wide_svd.cuh"
#include "ops/eigh/kernels.h"
#include "ops/eigh/op.h"
#include "ops/eigh/two_sided.cuh"

namespace bsv {

template <class T>
struct EighRetry {
    using W = Wide<T>;
    using Real = RealOf<T>;
    const bsv_retry_batch &batch;
    int n, even_n; // two-sided Jacobi pads an odd matrix with zeros
    double *values;
    int *ascending; // the index of each value, from the lowest on
    PlaneRotation<W> *turns;
    W *vector_data, *matrix_data;

    BSV_HOST_AND_DEVICE EighRetry(const bsv_retry_batch &batch, Scratch &scratch)
        : batch(batch), n(batch.a.matrices.rows), even_n(n + n % 2),
          values(scratch.take<double>(n)), ascending(scratch.take<int>(n)),
          turns(scratch.take<PlaneRotation<W>>(even_n / 2)),
          vector_data(scratch.take<W>(int64_t(pitch_for_lines(n)) * even_n)),
          matrix_data(scratch.take<W>(int64_t(even_n + 1) * even_n)) {}

    BSV_INLINE Working<W> vectors(int rows) const {
        return {vector_data, rows, pitch_for_lines(n)};
    }
    BSV_INLINE Working<W> matrix() const { return {matrix_data, even_n, even_n + 1}; }

    // Writes A times `scale` to the matrix. It ends with a barrier.
    BSV_INLINE void load(const Source<T> &a, double scale) const {
        for_each_entry(even_n, even_n, [&](int i, int j) {
            matrix()[j][i] = max(i, j) < n ? convert<W>(a(i, j)) * scale : make<W>(0);
        });
        __syncthreads();
    }

    // Whether a row is so small that its eigenvalue could underflow on the way.
    BSV_INLINE bool has_tiny_row(const Source<T> &a, double scale) const {
        return reduce_indices(n, Max(), [&](int i) {
            if (fabs(real(matrix()[i][i])) >= BSV_LEAST_GRADED_SIZE)
                return 0;
            double size = 0;
            for (int j = 0; j < n; j++)
                size = max(size, largest_part(a(i, j)));
            return int(size > 0 && abs2(size * scale) < BSV_LEAST_GRADED_SIZE);
        });
    }

    // Writes G to the vectors, with its rows in the order of A's. Returns false if A is not
    // positive definite. `values` holds what is left of each diagonal entry, or NaN after its row's
    // step.
    BSV_INLINE bool factor() const {
        const Working<W> g = vectors(n);
        for_each_index(n, [&](int i) { values[i] = real(matrix()[i][i]); });
        __syncthreads();
        for (int k = 0; k < n; k++) {
            double own = 0;
            int own_row = n;
            for (int i = int(threadIdx.x % WARP); i < n; i += WARP)
                if (values[i] > own) {
                    own = values[i];
                    own_row = i;
                }
            const double pivot = group_reduce<WARP>(own, Max());
            const int p = group_reduce<WARP>(own == pivot ? own_row : n, Min());
            __syncthreads();
            if (pivot < BSV_LEAST_GRADED_SIZE)
                return false;
            const double normalizer = inverse_sqrt(pivot);
            for_each_index(n, [&](int i) {
                W rest = make<W>(i == p ? pivot : 0);
                if (i != p && !isnan(values[i])) {
                    rest = matrix()[p][i];
                    for (int j = 0; j < k; j++)
                        rest = mul_add(-g[j][i], conj(g[j][p]), rest);
                }
                g[k][i] = rest * normalizer;
                values[i] = i == p ? NAN : values[i] - abs2(g[k][i]);
            });
            __syncthreads();
        }
        return true;
    }

    // Writes the index of each value to `ascending`, from the lowest on. It ends with a barrier.
    BSV_INLINE void rank_values() const {
        for_each_index(n, [&](int k) {
            int place = 0;
            for (int j = 0; j < n; j++)
                place += j < k ? values[j] <= values[k] : values[j] < values[k];
            ascending[place] = k;
        });
        __syncthreads();
    }

    // Reorders the matrix so that its largest rows come first, and writes that permutation to `v`.
    BSV_INLINE void sort_rows(const Source<T> &a, double scale, const Working<W> &v) const {
        for_each_index(n, [&](int i) {
            values[i] = 0;
            for (int j = 0; j < n; j++)
                values[i] = min(values[i], -largest_part(matrix()[i][j]));
        });
        __syncthreads();
        rank_values();
        for_each_entry(n, n, [&](int i, int j) {
            matrix()[j][i] = convert<W>(a(ascending[i], ascending[j])) * scale;
        });
        for_each_entry(v.rows, even_n, [&](int i, int j) {
            v[j][i] = make<W>(j < n && i == ascending[j] ? 1 : 0);
        });
        __syncthreads();
    }

    // Sets the values and the vectors, in no order, and returns whether the iteration has
    // converged.
    BSV_INLINE bool decompose(const Source<T> &a, double scale) const {
        if (factor()) {
            const bool has_converged = orthogonalize(vectors(n), vectors(0), n);
            normalize_columns(vectors(n), n, values);
            for_each_index(n, [&](int k) { values[k] *= values[k]; });
            __syncthreads();
            return has_converged;
        }
        const Working<W> v = vectors(batch.options.values_only ? 0 : n);
        sort_rows(a, scale, v);
        const bool has_converged = diagonalize_by_rotations(matrix(), v, turns);
        for_each_index(n, [&](int k) { values[k] = real(matrix()[k][k]); });
        __syncthreads();
        load(a, scale);
        return has_converged;
    }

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

    // docs/operations.md gives the formulas.
    BSV_INLINE double residual_of(int count) const {
        const double norm = block_norm(n, n, [&](int i, int j) { return matrix()[j][i]; });
        if (batch.options.values_only) {
            const double trace_error =
                reduce_indices(n, Sum(), [&](int k) { return values[k] - real(matrix()[k][k]); });
            const double size =
                sqrt(reduce_indices(n, Sum(), [&](int k) { return abs2(values[k]); }));
            return relative(worse(fabs(trace_error) / sqrt(double(n)), fabs(size - norm)), norm);
        }
        const int *chosen = ascending + batch.options.subset.start;
        double error2 = 0;
        for_each_entry(n, count, [&](int i, int place) {
            const W *v = vectors(n)[chosen[place]];
            error2 += abs2(dot(n, matrix()[i], v) - v[i] * values[chosen[place]]);
        });
        const double error = sqrt(block_reduce(error2, Sum()));
        return worse(relative(error, norm),
                     skew_of(n, count, [&](int place) { return vectors(n)[chosen[place]]; }));
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        const Source<T> a(batch.a, item);
        const int count = int(batch.options.subset.stop - batch.options.subset.start);
        const double largest =
            reduce_entries(n, n, Worst(), [&](int i, int j) { return largest_part(a(i, j)); });
        const double scale = unit_scale(largest);
        if (!(largest > BSV_LEAST_GRADED_ENTRY && isfinite(largest)) ||
            !is_clearly_hermitian<T>(batch.a, item))
            return {};
        load(a, scale);
        if (has_tiny_row(a, scale) || !decompose(a, scale) ||
            reduce_indices(n, Max(), [&](int k) { return int(isnan(values[k])); }))
            return {};
        rank_values();
        for_each_index(count, [&](int place) { store_pair(item, place, count, scale); });
        __syncthreads();
        return {BSV_OK, residual_of(count)};
    }
};

} // namespace bsv

cudaError_t bsv_launch_eigh_retry(const bsv_retry_batch *batch, bsv_retry_needs *needs,
                                  cudaStream_t stream) {
    const bsv_matrices &a = batch->a.matrices;
    return bsv::launch_typed_retry<bsv::EighRetry>(*batch, needs, a.rows / 2, stream);
}
