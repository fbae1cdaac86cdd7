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

// Finds a column of A⁻¹ that is about the largest, and leaves it in y, which has n elements. `norm`
// is the norm of A, which only seeds the random start. The whole thread block must call it.
template <class T, class Factors>
BSV_INLINE InverseColumn largest_inverse_column(const Team &team, const Factors &factors, int n,
                                                double norm, Strided<T> y) {
    using Real = RealOf<T>;
    team.share(n, [&](int i) {
        y[factors.row_place(i)] =
            make<T>(Real(1 + bsv_random_uniform(bsv_estimate_key(norm), i) / 2));
    });
    factors.solve(y);
    // Only magnitudes of z matter, so A⁻ᵀ conj(sign(y)) serves for A⁻ᴴ sign(y).
    team.share(n, [&](int i) {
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
