// The SVD in double precision for the retries on the GPU. Let W be A or Aᴴ, so that it is not wide,
// times a power of two. One-sided Jacobi gives W V = U S, with each singular value accurate to its
// own size even if the rows or columns differ in scale (Demmel and Veselić, "Jacobi's method is
// more accurate than QR", SIAM J. Matrix Anal. Appl. 13, 1992). A thread block serves one matrix.
#pragma once

#include "cuda/device/retry.cuh"
#include "linalg/gpu/block_jacobi.cuh"

namespace bsv {

template <class T>
struct WideSvd {
    using W = Wide<T>;
    const bsv_crew_batch &batch;
    int m, n, rows, columns; // of A, and of W
    double *values;          // S, in no order
    W *left_data, *right_data;
    double *row_sizes, *column_sizes; // the largest entry in each line of W

    // What `load` has found.
    bool is_adjoint = false;
    double scale = 1;
    double least_row = 1, least_column = 1; // of the sizes that are not zero

    BSV_HOST_AND_DEVICE WideSvd(const bsv_crew_batch &batch, Scratch &scratch)
        : batch(batch), m(batch.a.matrices.rows), n(batch.a.matrices.columns), rows(m < n ? n : m),
          columns(m < n ? m : n), values(scratch.take<double>(columns)),
          left_data(scratch.take<W>(int64_t(pitch_for_lines(rows)) * columns)),
          right_data(scratch.take<W>(int64_t(pitch_for_lines(columns)) * columns)),
          row_sizes(scratch.take<double>(rows)), column_sizes(scratch.take<double>(columns)) {}

    BSV_INLINE Working<W> u() const { return {left_data, rows, pitch_for_lines(rows)}; }
    BSV_INLINE Working<W> v() const { return {right_data, columns, pitch_for_lines(columns)}; }

    // Returns an entry of the scaled A, and of W.
    BSV_INLINE W a(int64_t item, int i, int j) const {
        return convert<W>(matrix_of<const T>(batch.a.matrices, item)(i, j)) * scale;
    }
    BSV_INLINE W w(int64_t item, int i, int j) const {
        return is_adjoint ? conj(a(item, j, i)) : a(item, i, j);
    }

    // Returns the least of the `count` sizes that is not zero, or 2 if all are. It is a barrier.
    static BSV_INLINE double least_of(int count, const double *sizes) {
        double least = 2;
        for_each_index(count, [&](int k) { least = sizes[k] > 0 ? min(least, sizes[k]) : least; });
        return block_reduce(least, Min());
    }

    // Writes W to U and I to V, and sets the sizes of the lines. A size is zero only if its line
    // is. Returns false if A is too near the ends of the range of numbers, or if its lines are so
    // small that Jacobi could take a singular value as zero.
    BSV_INLINE bool load(int64_t item, bool as_adjoint) {
        is_adjoint = as_adjoint;
        scale = 1;
        const double largest = reduce_entries(
            m, n, Worst(), [&](int i, int j) { return largest_part(a(item, i, j)); });
        const double unit = largest > 0 ? unit_scale(largest) : 1;
        const auto scaled = [&](double size) { return size > 0 ? max(size * unit, DBL_MIN) : 0; };
        for_each_index(rows, [&](int i) {
            double size = 0;
            for (int j = 0; j < columns; j++)
                size = max(size, largest_part(w(item, i, j)));
            row_sizes[i] = scaled(size);
        });
        for_each_line(0, columns, [&](Line line) {
            const double size = line.reduce(
                0, rows, Max(), [&](int i) { return largest_part(w(item, i, line.index)); });
            if (line.leads())
                column_sizes[line.index] = scaled(size);
        });
        scale = unit;
        for_each_entry(rows, columns, [&](int i, int j) { u()[j][i] = w(item, i, j); });
        for_each_entry(columns, columns,
                       [&](int i, int j) { v()[j][i] = make<W>(i == j ? 1 : 0); });
        __syncthreads();
        least_row = least_of(rows, row_sizes);
        least_column = least_of(columns, column_sizes);
        return largest == 0 ||
               (largest > 0x1p-700 && largest < 0x1p700 && least_row * least_column >= 0x1p-150);
    }

    // Turns the loaded matrices into U, S and V, and returns whether the iteration has converged. A
    // column of U is zero if its value is.
    BSV_INLINE bool decompose(bool with_v) const {
        const bool has_converged = orthogonalize(
            u(), {right_data, with_v ? columns : 0, pitch_for_lines(columns)}, columns);
        normalize_columns(u(), columns, values);
        return has_converged;
    }

    // Returns the singular vectors of A that belong to value k.
    BSV_INLINE W *left(int k) const { return is_adjoint ? v()[k] : u()[k]; }
    BSV_INLINE W *right(int k) const { return is_adjoint ? u()[k] : v()[k]; }
};

// Returns xᴴy. One thread calls it.
template <class W>
BSV_INLINE W dot(int length, const W *x, const W *y) {
    W sum = make<W>(0);
    for (int i = 0; i < length; i++)
        sum = mul_add(conj(x[i]), y[i], sum);
    return sum;
}

// Returns ‖XᴴX − I‖ / √count, for the `count` columns column(k) of that `length`. It is a barrier.
template <class Column>
BSV_INLINE double skew_of(int length, int count, Column column) {
    double sum = 0;
    for_each_pair(count, [&](int i, int j) {
        const auto product = dot(length, column(i), column(j));
        sum += i == j ? abs2(real(product) - 1) : 2 * abs2(product);
    });
    return sqrt(block_reduce(sum, Sum()) / count);
}

} // namespace bsv
