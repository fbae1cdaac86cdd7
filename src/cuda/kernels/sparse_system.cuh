// One sparse matrix, and one right side with its solution, as a team sees them.
#pragma once

#include "sparse.h"
#include "team.cuh"

namespace bsv {

constexpr int MOST_TEAM_THREADS = 1024;

template <class T>
struct Matrix {
    using Real = RealOf<T>;
    const bsv_sparse_batch &batch;
    const T *values;
    Strided<Real> row_scale, column_scale;

    // `owner` has the workspace, and `source` the values.
    BSV_INLINE Matrix(const bsv_sparse_batch &batch, const Team &team, int64_t owner,
                      int64_t source)
        : batch(batch), values(static_cast<const T *>(batch.a) + source * batch.a_stride),
          row_scale(team.part<Real>(batch.scales, batch.rows + batch.columns, owner)),
          column_scale{&row_scale[batch.rows], row_scale.stride} {}

    // Call visit(j, aᵢⱼ, its place) and visit(i, aᵢⱼ), unscaled.
    template <class Visit>
    BSV_INLINE void along_row(int i, Visit visit) const {
        const int end = batch.row_start[i + 1];
#pragma unroll 4
        for (int at = batch.row_start[i]; at < end; at++)
            visit(batch.column[at], values[at], at);
    }
    template <class Visit>
    BSV_INLINE void along_column(int j, Visit visit) const {
        const int end = batch.column_start[j + 1];
#pragma unroll 4
        for (int at = batch.column_start[j]; at < end; at++)
            visit(batch.row[at], values[batch.position[at]]);
    }
};

template <class T>
struct Side {
    Strided<const T> b;
    Strided<T> x;

    BSV_INLINE Side(const bsv_sparse_batch &batch, int64_t item, int64_t side)
        : b(column_of(batch, static_cast<const T *>(batch.b) + item * batch.b_stride, batch.rows,
                      side)),
          x(column_of(batch, static_cast<T *>(batch.x) + item * batch.columns * batch.sides,
                      batch.columns, side)) {}

    template <class E>
    static BSV_INLINE Strided<E> column_of(const bsv_sparse_batch &batch, E *matrix, int rows,
                                           int64_t side) {
        if (batch.column_major)
            return {matrix + side * rows, 1};
        return {matrix + side, int(batch.sides)};
    }

    // The largest |R b| and |b|·least_scale, or a negative `scaled` if b is not finite.
    struct Size {
        double scaled, plain;
    };
    BSV_INLINE Size size(const Team &team, const Matrix<T> &matrix, double least_scale) const {
        double scaled = 0, plain = 0, faults = 0;
        team.share(matrix.batch.rows, [&](int i) {
            faults += !Scale<RealOf<T>>(magnitude_bits(b[i])).finite;
            scaled = worse(scaled, magnitude(b[i]) * matrix.row_scale[i]);
            plain = worse(plain, magnitude(b[i]) * least_scale);
        });
        scaled = team.reduce(scaled, Worst());
        plain = team.reduce(plain, Worst());
        return {team.reduce(faults, Sum()) > 0 ? -1 : scaled, plain};
    }
};

// (R (b − A x))ᵢ
template <class T>
BSV_INLINE T scaled_misfit(const Matrix<T> &matrix, const Side<T> &side, int i) {
    const RealOf<T> scale = matrix.row_scale[i];
    T sum = side.b[i] * scale;
    matrix.along_row(i,
                     [&](int j, T value, int) { sum = mul_add(value * -scale, side.x[j], sum); });
    return sum;
}

// For a square system; docs/sparse.md gives the formula. Calls keep(i, the scaled misfit of row i).
template <class T, class Keep>
BSV_INLINE double backward_error(const Team &team, const Matrix<T> &matrix,
                                 const bsv_matrix_facts &facts, const Side<T> &side,
                                 typename Side<T>::Size given, Keep keep) {
    double scaled = 0, plain = 0, size = 0;
    team.share(matrix.batch.rows, [&](int i) {
        const T misfit = scaled_misfit(matrix, side, i);
        keep(i, misfit);
        scaled = worse(scaled, magnitude(misfit));
        plain = worse(plain, magnitude(misfit) *
                                 (facts.least_scale * reciprocal_of_scale(matrix.row_scale[i])));
        size = worse(size, magnitude(side.x[i]));
    });
    size = team.reduce(size, Worst());
    return team.reduce(worse(relative(plain, facts.plain_norm * size + given.plain),
                             relative(scaled, facts.scaled_norm * size + given.scaled)),
                       Worst());
}

} // namespace bsv
