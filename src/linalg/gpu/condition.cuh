// Estimates ‖A⁻¹‖₁ by one round of Hager's method (Condition estimates, SIAM J. Sci. Stat. Comput.
// 5, 1984):
//
//     y = A⁻¹ x,    z = A⁻ᴴ sign(y),    j = argmax |zⱼ|,    ‖A⁻¹‖₁ ≈ ‖A⁻¹ eⱼ‖₁.
//
// The start x is random, for the reason that linalg/cpu/condition.c gives. The factors may be of
// any type that has the functions row_place, solve and solve_transposed of DenseFactors.
#pragma once

#include "core/retry_limits.h"
#include "cuda/device/team.cuh"

namespace bsv {

// The index of a column of A⁻¹, and its 1-norm.
struct InverseColumn {
    int index;
    double norm1;
};

// The steps before, between and after the three solves. y has n elements, and the whole thread
// block must call each step. `norm` is the norm of A, which only seeds the random start.
template <class T, class Factors>
BSV_INLINE void start_estimate(const Team &team, const Factors &factors, int n, double norm,
                               Strided<T> y) {
    team.share(n, [&](int i) {
        y[factors.row_place(i)] =
            make<T>(RealOf<T>(1 + bsv_random_uniform(bsv_estimate_key(norm), i) / 2));
    });
}

// Only magnitudes of z matter, so A⁻ᵀ conj(sign(y)) serves for A⁻ᴴ sign(y).
template <class T>
BSV_INLINE void take_signs(const Team &team, int n, Strided<T> y) {
    team.share(n, [&](int i) {
        const double size = magnitude(y[i]);
        const bool is_tiny = size < Limits<RealOf<T>>::least_normal;
        y[i] = is_tiny ? make<T>(1) : conj(y[i]) * RealOf<T>(isfinite(size) ? 1 / size : NAN);
    });
}

// Returns j, and replaces z by eⱼ. If a solve has overflowed, the entries that are still finite
// would point to a harmless column. So z then becomes NaN, and with it the estimate.
template <class T, class Factors>
BSV_INLINE int pick_column(const Team &team, const Factors &factors, int n, Strided<T> y) {
    double own_size = -1, own_row = 0;
    team.share(n, [&](int i) {
        const double found = magnitude(y[factors.row_place(i)]);
        const double size = isnan(found) ? double(INFINITY) : found;
        own_row = size > own_size ? i : own_row;
        own_size = max(own_size, size);
    });
    const double largest = team.reduce(own_size, Max());
    const int picked = int(team.reduce(own_size == largest ? own_row : n, Min()));
    team.share(n, [&](int i) {
        y[factors.row_place(i)] =
            isfinite(largest) ? make<T>(i == picked ? 1 : 0) : not_a_number<T>();
    });
    return picked;
}

template <class T>
BSV_INLINE InverseColumn measure_column(const Team &team, int n, int picked, Strided<T> y) {
    return {picked, team.norm1(n, [&](int i) { return magnitude(y[i]); })};
}

// Finds a column of A⁻¹ that is about the largest, and leaves it in y.
template <class T, class Factors>
BSV_INLINE InverseColumn largest_inverse_column(const Team &team, const Factors &factors, int n,
                                                double norm, Strided<T> y) {
    start_estimate(team, factors, n, norm, y);
    factors.solve(y);
    take_signs(team, n, y);
    factors.solve_transposed(y);
    const int picked = pick_column(team, factors, n, y);
    factors.solve(y);
    return measure_column(team, n, picked, y);
}

} // namespace bsv
