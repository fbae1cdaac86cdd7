// The steps of one-sided Jacobi for a thread block that serves one matrix W. jacobi.cuh has the
// rotation.
#pragma once

#include "cuda/device/block.cuh"
#include "linalg/gpu/jacobi.cuh"

namespace bsv {

// Rotates the pairs of columns of one round, and returns whether this thread's lanes rotated any.
// It ends with a barrier.
template <class T>
BSV_INLINE bool play_round(const Working<T> &w, const Working<T> &v, int columns, int round) {
    const Tournament tournament(columns);
    bool rotated = false;
    for_each_line(columns % 2, tournament.pairs(), [&](Line pair) {
        const int p = tournament.first(round, pair.index), q = tournament.second(round, pair.index);
        T *left = w[p], *right = w[q];
        RealOf<T> alpha = 0, beta = 0;
        T gamma = make<T>(0);
        pair.share(0, w.rows, [&](int i) {
            alpha = dot_add(left[i], left[i], alpha);
            beta = dot_add(right[i], right[i], beta);
            gamma = mul_add(conj(left[i]), right[i], gamma);
        });
        const Rotation<T> rotation(min(w.rows, 256), group_reduce<LINE_LANES>(alpha, Sum()),
                                   group_reduce<LINE_LANES>(beta, Sum()),
                                   group_reduce<LINE_LANES>(gamma, Sum()));
        if (!rotation.is_needed)
            return;
        rotated = true;
        pair.share(0, w.rows, [&](int i) { rotation.apply(left[i], right[i]); });
        left = v[p];
        right = v[q];
        pair.share(0, v.rows, [&](int i) { rotation.apply(left[i], right[i]); });
    });
    __syncthreads();
    return rotated;
}

// Replaces the zero column j of U by a unit vector that is orthogonal to the other columns. It
// starts from the coordinate vector with the smallest projection on them, and applies Gram-Schmidt.
// Each thread accesses only its own rows.
template <class T>
BSV_INLINE void complete_column(const Working<T> &u, int columns, int j) {
    using Real = RealOf<T>;
    Real own_cover = 2;
    int own_row = 0;
    for_each_index(u.rows, [&](int i) {
        Real cover = 0;
        for (int k = 0; k < columns; k++)
            cover += abs2(u[k][i]);
        own_row = cover < own_cover ? i : own_row;
        own_cover = min(own_cover, cover);
    });
    const Real least = block_reduce(own_cover, Min());
    const int freest = block_reduce(own_cover == least ? own_row : u.rows, Min());
    T *column = u[j];
    for_each_index(u.rows, [&](int i) { column[i] = make<T>(i == freest ? 1 : 0); });
    for (int pass = 0; pass < 2 * columns; pass++) { // orthogonalizing twice is enough
        const T *other = u[pass % columns];
        if (other == column)
            continue;
        const T overlap =
            reduce_indices(u.rows, Sum(), [&](int i) { return conj(other[i]) * column[i]; });
        for_each_index(u.rows, [&](int i) { column[i] = mul_add(-overlap, other[i], column[i]); });
    }
    const Real normalizer =
        inverse_sqrt(reduce_indices(u.rows, Sum(), [&](int i) { return abs2(column[i]); }));
    for_each_index(u.rows, [&](int i) { column[i] = column[i] * normalizer; });
}

// Rotates the columns of `w` until they are orthogonal, and those of `v` alike. Returns whether
// that was reached. `v` may have no rows. It ends with a barrier.
template <class T>
BSV_INLINE bool orthogonalize(const Working<T> &w, const Working<T> &v, int columns) {
    bool rotated = false; // a matrix of zeros needs no cycle
    for_each_entry(w.rows, columns, [&](int i, int j) { rotated |= rough_size(w[j][i]) != 0; });
    rotated = __syncthreads_or(rotated);
    for (int cycle = 0; rotated && cycle < MAX_JACOBI_CYCLES; cycle++) {
        rotated = false;
        for (int round = 0; round < Tournament(columns).rounds; round++)
            rotated |= play_round(w, v, columns, round);
        rotated = __syncthreads_or(rotated);
    }
    return !rotated;
}

// Divides each column of `w` by its norm, and writes that to `values`. A negligible column becomes
// zero. It ends with a barrier.
template <class T>
BSV_INLINE void normalize_columns(const Working<T> &w, int columns, RealOf<T> *values) {
    using Real = RealOf<T>;
    for_each_line(0, columns, [&](Line line) {
        T *column = w[line.index];
        const auto norm2 =
            Real(line.reduce(0, w.rows, Sum(), [&](int i) { return double(abs2(column[i])); }));
        const Real normalizer = column_normalizer(norm2);
        line.share(0, w.rows, [&](int i) { column[i] = column[i] * normalizer; });
        if (line.leads())
            values[line.index] = norm2 * normalizer;
    });
    __syncthreads();
}

} // namespace bsv
