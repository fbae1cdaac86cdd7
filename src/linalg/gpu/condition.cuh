// The condition estimate, for any factors with the interface of DenseFactors.
#pragma once

#include "core/retry_limits.h"
#include "cuda/device/team.cuh"

namespace bsv {

struct InverseColumn {
    int index;
    double norm1;
};

// One round of Hager's method, as in linalg/cpu/condition.c, for a matrix of that `norm`.
// It leaves in y a column of A⁻¹ that is about the largest.
template <class T, class Factors>
BSV_INLINE InverseColumn largest_inverse_column(const Team &team, const Factors &factors, int n,
                                                double norm, Strided<T> y) {
    using Real = RealOf<T>;
    team.share(n, [&](int i) {
        y[factors.row_place(i)] =
            make<T>(Real(1 + bsv_random_uniform(bsv_estimate_key(norm), i) / 2));
    });
    factors.solve(y);
    team.share(n, [&](int i) { // conjugated, which turns the transpose into the adjoint
        const double size = magnitude(y[i]);
        y[i] = size == 0 ? make<T>(1) : conj(y[i]) * Real(1 / size);
    });
    factors.solve_transposed(y);

    double own_size = -1, own_row = 0;
    team.share(n, [&](int i) {
        const double size = magnitude(y[factors.row_place(i)]);
        own_row = size > own_size ? i : own_row;
        own_size = max(own_size, size);
    });
    const double largest = team.reduce(own_size, Max());
    const int picked = int(team.reduce(own_size == largest ? own_row : n, Min()));
    team.share(n, [&](int i) { y[factors.row_place(i)] = make<T>(i == picked ? 1 : 0); });
    factors.solve(y);
    return {picked, team.norm1(n, [&](int i) { return magnitude(y[i]); })};
}

} // namespace bsv
