// One sparse system A x = b as a team sees it (see cuda/device/team.cuh), and the normwise and
// componentwise backward errors of its solution:
//
//     ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞)       (Rigal and Gaches, J. ACM 14, 1967)
//     maxᵢ |b − A x|ᵢ / (|A| |x| + |b|)ᵢ    (Oettli and Prager, Numer. Math. 6, 1964)
//
// R and C are the diagonal matrices of the row and column scales.
#pragma once

#include "cuda/device/team.cuh"
#include "linalg/gpu/sparse_kernels.h"

namespace bsv {

constexpr int MOST_TEAM_THREADS = 1024;

// The stored values of one sparse matrix, and its scales.
template <class T>
struct Matrix {
    using Real = RealOf<T>;
    const bsv_sparse_batch &batch;
    const T *values;
    Strided<Real> row_scale, column_scale;

    // Takes the scales from the workspace of matrix `owner`, and the values from item `source`.
    BSV_INLINE Matrix(const bsv_sparse_batch &batch, const Team &team, int64_t owner,
                      int64_t source)
        : batch(batch), values(static_cast<const T *>(batch.a) + source * batch.a_stride),
          row_scale(team.part<Real>(batch.scales, batch.rows + batch.columns, owner)),
          column_scale{&row_scale[batch.rows], row_scale.stride} {}

    // This thread's position among the batch.line_lanes neighbours that share a row or a column.
    BSV_INLINE int lane() const { return int(threadIdx.x) & (batch.line_lanes - 1); }

    // Calls visit(index, leads) for this worker's share of `count` rows or columns. `leads` is true
    // for one thread of each. A warp's spare lanes repeat the last, as `combined` needs them.
    template <class Visit>
    BSV_INLINE void each_line(const Team &team, int count, Visit visit) const {
        const int lanes = batch.line_lanes, within = lanes > 1 ? team.worker % WARP / lanes : 0;
        for (int i = team.worker / lanes; i - within < count; i += team.workers / lanes)
            visit(min(i, count - 1), i < count && lane() == 0);
    }

    // Combines `value` over the lanes of a row or column.
    template <class V, class Combine>
    BSV_INLINE V combined(V value, Combine combine) const {
        for (int distance = batch.line_lanes / 2; distance > 0; distance /= 2)
            value = combine(value, exchange(value, distance));
        return value;
    }

    // Calls visit(j, index of the entry in `values`) for this lane's entries of row i.
    template <class Visit>
    BSV_INLINE void along_pattern_row(int i, Visit visit) const {
        const int end = batch.row_start[i + 1];
#pragma unroll 4
        for (int at = batch.row_start[i] + lane(); at < end; at += batch.line_lanes)
            visit(batch.column[at], at);
    }

    // Calls visit(j, aᵢⱼ, that index) for the same entries, unscaled.
    template <class Visit>
    BSV_INLINE void along_row(int i, Visit visit) const {
        along_pattern_row(i, [&](int j, int at) { visit(j, values[at], at); });
    }

    // Calls visit(i, aᵢⱼ) for this lane's entries of column j, unscaled.
    template <class Visit>
    BSV_INLINE void along_column(int j, Visit visit) const {
        const int end = batch.column_start[j + 1];
#pragma unroll 4
        for (int at = batch.column_start[j] + lane(); at < end; at += batch.line_lanes)
            visit(batch.row[at], values[batch.position[at]]);
    }
};

// The order of the rows and columns in factors whose pivots the batch shares.
struct SharedPlaces {
    const bsv_sparse_batch &batch;

    BSV_INLINE SharedPlaces(const bsv_sparse_batch &batch, const Team &, int64_t) : batch(batch) {}
    // The index in y at which a solve expects entry i of the right-hand side.
    BSV_INLINE int row_place(int i) const { return batch.row_place[i]; }
    // The index in y at which a solve leaves unknown j.
    BSV_INLINE int column_place(int j) const { return batch.column_place[j]; }
};

// Returns the team's part of the batch's `vectors` or `estimate_vectors`.
template <class T>
BSV_INLINE Strided<T> vector_of(const bsv_sparse_batch &batch, const Team &team, void *vectors) {
    return team.part<T>(vectors, int64_t(batch.rows) + batch.frontal.tree.below_count, team.index);
}

// One right-hand side b, and its solution x, as they are stored.
template <class T>
struct RightHandSide {
    Strided<const T> b;
    Strided<T> x;

    // Selects column `rhs` of the b and x of `item`.
    BSV_INLINE RightHandSide(const bsv_sparse_batch &batch, int64_t item, int64_t rhs)
        : b(column_of(batch, static_cast<const T *>(batch.b) + item * batch.b_stride, batch.rows,
                      rhs)),
          x(column_of(batch, static_cast<T *>(batch.x) + item * batch.columns * batch.rhs_count,
                      batch.columns, rhs)) {}

    // Returns column `rhs` of a dense matrix that has the batch's storage order.
    template <class E>
    static BSV_INLINE Strided<E> column_of(const bsv_sparse_batch &batch, E *matrix, int rows,
                                           int64_t rhs) {
        if (batch.column_major)
            return {matrix + rhs * rows, 1};
        return {matrix + rhs, int(batch.rhs_count)};
    }

    struct Size {
        double scaled, plain; // ‖R b‖∞, and least_scale·‖b‖∞
        double underflow;     // the relative error from scaling b, which no residual shows
        bool finite;
    };

    // Measures b. It is a barrier.
    BSV_INLINE Size size(const Team &team, const Matrix<T> &matrix, double least_scale) const {
        double scaled = 0, raw = 0;
        team.share(matrix.batch.rows, [&](int i) {
            const bool finite = Scale<RealOf<T>>(magnitude_bits(b[i])).finite;
            scaled = worse(scaled, magnitude(b[i]) * matrix.row_scale[i]);
            raw = worse(raw, finite ? magnitude(b[i]) : double(NAN));
        });
        scaled = team.reduce(scaled, Worst());
        raw = team.reduce(raw, Worst());
        return {scaled, raw * least_scale, underflow_error<RealOf<T>>(raw, scaled), !isnan(raw)};
    }
};

// The scaled misfit of equation i. `value` is (R (b − A x))ᵢ, and `bound` is (R (|A| |x| + |b|))ᵢ
// to within a factor of √2.
template <class T>
struct Misfit {
    T value;
    RealOf<T> bound;

    BSV_INLINE Misfit(const Matrix<T> &matrix, const RightHandSide<T> &rhs, int i) {
        const RealOf<T> scale = matrix.row_scale[i];
        value = matrix.lane() == 0 ? rhs.b[i] * scale : make<T>(0);
        bound = rough_size(value) + (matrix.lane() == 0 ? Limits<RealOf<T>>::least_normal : 0);
        matrix.along_row(i, [&](int j, T entry, int) {
            value = mul_add(entry * -scale, rhs.x[j], value);
            bound += rough_size(entry * scale * rhs.x[j]);
        });
        value = matrix.combined(value, Sum());
        bound = matrix.combined(bound, Sum());
    }
};

// The backward errors of one solution.
struct Errors {
    double normwise, componentwise;

    // Returns the value for bsv_sparse_batch::errors. `finite` tells whether b is finite.
    BSV_INLINE float outcome(bool finite, double componentwise_limit) const {
        return !finite ? -1 : (componentwise <= componentwise_limit ? float(normwise) : INFINITY);
    }
};

// Returns the backward errors of the solution of a square system. The normwise error is the larger
// of those with and without R, and includes the underflow of b. `given` is the size of b. It calls
// keep(i, the scaled misfit of equation i) for each row, and is a barrier.
template <class T, class Keep>
BSV_INLINE Errors backward_error(const Team &team, const Matrix<T> &matrix,
                                 const bsv_matrix_properties &properties,
                                 const RightHandSide<T> &rhs, typename RightHandSide<T>::Size given,
                                 Keep keep) {
    double scaled = 0, plain = 0, size = 0, componentwise = 0;
    matrix.each_line(team, matrix.batch.rows, [&](int i, bool leads) {
        const Misfit<T> row(matrix, rhs, i);
        if (!leads)
            return;
        const T misfit = row.value;
        keep(i, misfit);
        componentwise = worse(componentwise, magnitude(misfit) / row.bound);
        scaled = worse(scaled, magnitude(misfit));
        plain = worse(plain, magnitude(misfit) * (properties.least_scale *
                                                  reciprocal_of_scale(matrix.row_scale[i])));
        size = worse(size, magnitude(rhs.x[i]));
    });
    size = team.reduce(size, Worst());
    const double normwise = worse(relative(plain, properties.plain_norm * size + given.plain),
                                  relative(scaled, properties.scaled_norm * size + given.scaled));
    return {team.reduce(worse(normwise, given.underflow), Worst()),
            team.reduce(componentwise, Worst())};
}

} // namespace bsv
