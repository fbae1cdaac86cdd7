// The rotation of one-sided Jacobi that makes two columns orthogonal.
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

constexpr int MAX_JACOBI_CYCLES = 40;

// A negligible column counts as zero.
template <class Real>
BSV_INLINE Real column_normalizer(Real norm2) {
    return norm2 >= Limits<Real>::negligible * Limits<Real>::negligible ? inverse_sqrt(norm2) : 0;
}

template <class T>
struct Rotation {
    using Real = RealOf<T>;
    bool is_needed;
    Real c = 1;
    T s = {};

    // For columns of `length` with ‖p‖² = alpha, ‖q‖² = beta and pᴴq = gamma.
    BSV_INLINE Rotation(int length, Real alpha, Real beta, T gamma) {
        constexpr Real epsilon = Limits<Real>::epsilon;
        const T cosine = gamma * (column_normalizer(alpha) * column_normalizer(beta));
        is_needed = abs2(cosine) > Real(length) * epsilon * epsilon;
        if (!is_needed)
            return;
        // Everything is divided by the larger of the two, or the squares would underflow.
        const Real unit = inverse(max(alpha, beta)), half_gap = Real(0.5) * (beta - alpha) * unit;
        gamma = gamma * unit;
        const Real radius2 = fma(half_gap, half_gap, abs2(gamma));
        const T tangent =
            gamma * inverse(fma(copysign(radius2, half_gap), inverse_sqrt(radius2), half_gap));
        c = inverse_sqrt(1 + abs2(tangent));
        s = tangent * c;
    }

    // (p, q) ← (c p − s̄ q, s p + c q)
    BSV_INLINE void apply(T &p, T &q) const {
        const T left = p, right = q;
        p = mul_add(-conj(s), right, left * c);
        q = mul_add(s, left, right * c);
    }
};

// Round robin: in a round, the last player meets `round`, and the others pair off around it.
struct Tournament {
    int rounds;

    BSV_INLINE explicit Tournament(int players) : rounds((players + 1) / 2 * 2 - 1) {}
    BSV_INLINE int pairs() const { return (rounds + 1) / 2; }
    BSV_INLINE int first(int round, int pair) const {
        return round + pair - (round + pair >= rounds ? rounds : 0);
    }
    // Of an odd number of players, one meets a player that does not exist.
    BSV_INLINE int second(int round, int pair) const {
        return pair == 0 ? rounds : round - pair + (round < pair ? rounds : 0);
    }
};

} // namespace bsv
