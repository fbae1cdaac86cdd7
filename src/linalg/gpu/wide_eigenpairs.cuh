// The eigenpairs of a Hermitian matrix in double precision, for the retries on the GPU. For a
// positive definite A, Cholesky with pivoting gives a factor G, whose columns one-sided Jacobi
// makes orthogonal:
//
//     A = G Gᴴ,    G Y = V S,    A = V S² Vᴴ.
//
// This finds the small eigenvalues of a graded matrix to high relative accuracy (Veselić and Hari,
// "A note on a one-sided Jacobi algorithm", Numer. Math. 56, 1989). Any other A goes to
// two_sided.cuh, which takes about three times as long. A thread block serves one item.
#pragma once

#include "linalg/gpu/two_sided.cuh"
#include "linalg/gpu/wide_svd.cuh"

namespace bsv {

template <class T>
struct WideEigenpairs {
    using W = Wide<T>;
    const bsv_crew_batch &batch;
    int n, even_n; // two-sided Jacobi pads an odd matrix with zeros
    double *values;
    int *ascending; // the index of each value, from the lowest on
    PlaneRotation<W> *turns;
    W *vector_data, *matrix_data;

    BSV_HOST_AND_DEVICE WideEigenpairs(const bsv_crew_batch &batch, Scratch &scratch)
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

    // Finds the pairs of the item's A times `scale`, which it sets, and leaves that matrix loaded.
    // Returns false if the item is for the CPU.
    BSV_INLINE bool find(int64_t item, double &scale) const {
        const Source<T> a(batch.a, item);
        const double largest =
            reduce_entries(n, n, Worst(), [&](int i, int j) { return largest_part(a(i, j)); });
        scale = unit_scale(largest);
        if (!(largest > BSV_LEAST_GRADED_ENTRY && isfinite(largest)) ||
            !is_clearly_hermitian<T>(batch.a, item))
            return false;
        load(a, scale);
        if (has_tiny_row(a, scale) || !decompose(a, scale) ||
            reduce_indices(n, Max(), [&](int k) { return int(isnan(values[k])); }))
            return false;
        rank_values();
        return true;
    }

    // The residual of `count` pairs from the place `first` on. docs/operations.md gives the
    // formulas.
    BSV_INLINE double residual_of(int first, int count) const {
        const double norm = block_norm(n, n, [&](int i, int j) { return matrix()[j][i]; });
        if (batch.options.values_only) {
            const double trace_error =
                reduce_indices(n, Sum(), [&](int k) { return values[k] - real(matrix()[k][k]); });
            const double size =
                sqrt(reduce_indices(n, Sum(), [&](int k) { return abs2(values[k]); }));
            return relative(worse(fabs(trace_error) / sqrt(double(n)), fabs(size - norm)), norm);
        }
        const int *chosen = ascending + first;
        double error2 = 0;
        for_each_entry(n, count, [&](int i, int place) {
            const W *v = vectors(n)[chosen[place]];
            error2 += abs2(dot(n, matrix()[i], v) - v[i] * values[chosen[place]]);
        });
        const double error = sqrt(block_reduce(error2, Sum()));
        return worse(relative(error, norm),
                     skew_of(n, count, [&](int place) { return vectors(n)[chosen[place]]; }));
    }
};

} // namespace bsv
