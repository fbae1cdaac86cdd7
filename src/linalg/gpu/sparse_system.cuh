// One sparse matrix, and one right-hand side with its solution, as a team sees them.
#pragma once

#include "cuda/device/team.cuh"
#include "linalg/gpu/sparse_kernels.h"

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

    BSV_INLINE Side(const bsv_sparse_batch &batch, int64_t item, int64_t rhs)
        : b(column_of(batch, static_cast<const T *>(batch.b) + item * batch.b_stride, batch.rows,
                      rhs)),
          x(column_of(batch, static_cast<T *>(batch.x) + item * batch.columns * batch.rhs_count,
                      batch.columns, rhs)) {}

    template <class E>
    static BSV_INLINE Strided<E> column_of(const bsv_sparse_batch &batch, E *matrix, int rows,
                                           int64_t rhs) {
        if (batch.column_major)
            return {matrix + rhs * rows, 1};
        return {matrix + rhs, int(batch.rhs_count)};
    }

    struct Size {
        double scaled, plain; // the largest |R b|, and |b|·least_scale
        double underflow;     // the relative error that scaling b made, which no residual shows
        bool finite;
    };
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

// (R (b − A x))ᵢ, and (R (|A| |x| + |b|))ᵢ to within √2.
template <class T>
struct Misfit {
    T value;
    RealOf<T> bound;

    BSV_INLINE Misfit(const Matrix<T> &matrix, const Side<T> &rhs, int i) {
        const RealOf<T> scale = matrix.row_scale[i];
        value = rhs.b[i] * scale;
        bound = rough_size(value) + Limits<RealOf<T>>::least_normal;
        matrix.along_row(i, [&](int j, T entry, int) {
            value = mul_add(entry * -scale, rhs.x[j], value);
            bound += rough_size(entry * scale * rhs.x[j]);
        });
    }
};

struct Errors {
    double normwise, componentwise;

    // As bsv_sparse_batch::errors has it.
    BSV_INLINE float verdict(bool finite, double componentwise_limit) const {
        return !finite ? -1 : (componentwise <= componentwise_limit ? float(normwise) : INFINITY);
    }
};

// For a square system; docs/sparse.md gives the formula. Calls keep(i, the scaled misfit of row i).
template <class T, class Keep>
BSV_INLINE Errors backward_error(const Team &team, const Matrix<T> &matrix,
                                 const bsv_matrix_properties &properties, const Side<T> &rhs,
                                 typename Side<T>::Size given, Keep keep) {
    double scaled = 0, plain = 0, size = 0, componentwise = 0;
    team.share(matrix.batch.rows, [&](int i) {
        const Misfit<T> row(matrix, rhs, i);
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
