// The parts of the one-sided Jacobi SVD that its kernels share (Hestenes, J. SIAM 6, 1958). A
// rotation makes two columns p and q orthogonal:
//
//     (p, q) ← (c p − s̄ q, s p + c q),    c = 1 / √(1 + |t|²),    s = c t,
//     t = pᴴq / (δ + sign(δ) √(δ² + |pᴴq|²)),    δ = (‖q‖² − ‖p‖²) / 2.
//
// A cycle visits every pair of columns once, in rounds of pairs that can be rotated in parallel
// (compare Brent and Luk, SIAM J. Sci. Stat. Comput. 6, 1985).
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

constexpr int MAX_JACOBI_CYCLES = 40;

// Returns 1 / ‖x‖ for a column with ‖x‖² = `norm2`, or 0 if the column is negligible.
template <class Real>
BSV_INLINE Real column_normalizer(Real norm2) {
    return norm2 >= Limits<Real>::negligible * Limits<Real>::negligible ? inverse_sqrt(norm2) : 0;
}

// The rotation of one pair of columns.
template <class T>
struct Rotation {
    using Real = RealOf<T>;
    bool is_needed; // false if the cosine of the columns' angle is at most √length·eps
    Real c = 1;
    T s = {};

    // Computes the rotation for columns of `length` entries, with ‖p‖² = alpha, ‖q‖² = beta and pᴴq
    // = gamma.
    BSV_INLINE Rotation(int length, Real alpha, Real beta, T gamma) {
        constexpr Real epsilon = Limits<Real>::epsilon;
        const T cosine = gamma * (column_normalizer(alpha) * column_normalizer(beta));
        is_needed = abs2(cosine) > Real(length) * epsilon * epsilon;
        if (!is_needed)
            return;
        // Everything is divided by the larger of alpha and beta, or the squares would underflow.
        const Real unit = inverse(max(alpha, beta)), half_gap = Real(0.5) * (beta - alpha) * unit;
        gamma = gamma * unit;
        const Real radius2 = fma(half_gap, half_gap, abs2(gamma));
        const T tangent =
            gamma * inverse(fma(copysign(radius2, half_gap), inverse_sqrt(radius2), half_gap));
        c = inverse_sqrt(1 + abs2(tangent));
        s = tangent * c;
    }

    // Rotates one entry of p and the matching entry of q.
    BSV_INLINE void apply(T &p, T &q) const {
        const T left = p, right = q;
        p = mul_add(-conj(s), right, left * c);
        q = mul_add(s, left, right * c);
    }
};

// The order of the pairs in a cycle, as a round-robin tournament whose players are the columns. In
// each round the last player meets player number `round`, and the others pair off around that one.
struct Tournament {
    int rounds;

    BSV_INLINE explicit Tournament(int players) : rounds((players + 1) / 2 * 2 - 1) {}

    // Returns the number of pairs in a round.
    BSV_INLINE int pairs() const { return (rounds + 1) / 2; }

    // Returns the first player of a pair.
    BSV_INLINE int first(int round, int pair) const {
        return round + pair - (round + pair >= rounds ? rounds : 0);
    }

    // Returns the second player of a pair. If the number of players is odd, that of pair 0 does not
    // exist, and the caller must skip the pair.
    BSV_INLINE int second(int round, int pair) const {
        return pair == 0 ? rounds : round - pair + (round < pair ? rounds : 0);
    }
};

} // namespace bsv
