// A v = λ B v for n ≤ 32, as C z = λ z with D B D = L Lᴴ, C = L⁻¹ D A D L⁻ᴴ and v = D L⁻ᴴ z, where
// D takes B's diagonal near 1. A lane solves for its own rows and vectors, reading L as broadcasts.
#pragma once

#include "cholesky.cuh"
#include "hermitian.cuh"

namespace bsv {

// L, with reciprocals on its diagonal, and D.
template <class L>
struct Triangle {
    typename L::T packed[L::size * (L::size + 1) / 2];
    typename L::Real balance[L::size];

    BSV_INLINE typename L::T &at(int i, int j) { return packed[i * (i + 1) / 2 + j]; }
};

template <class Real>
struct Reduced {
    bsv_status status;
    Scale<Real> scale, vector_scale; // of C, and the least entry of D
};

// Its scale is the least entry of D.
template <class L, class Storage>
BSV_INLINE Screened<typename L::Real> factor_b(const Place<L, Storage> &place, const TileMap &map,
                                               const bsv_hermitian_batch &b,
                                               typename L::Rows &rows) {
    using T = typename L::T;
    using Real = typename L::Real;
    Storage &storage = place.storage();
    const auto [scale, screened] = load_hermitian<false, true>(place, map, b, rows);
    for (int i = L::lane(); i < L::size; i += L::lanes)
        storage.factor.balance[i] = i < b.n ? root_scale(real(storage.tile[i][i])) : 0;
    __syncwarp();
    const bsv_status factored = factor_cholesky<L>(b.n, rows, storage.tile);
    int is_singular = 0;
#pragma unroll 1
    for (int i = L::lane(); i < L::size; i += L::lanes) {
        const Real balance = storage.factor.balance[i], pivot = real(storage.tile[i][i]) * balance;
        for (int j = 0; j < i; j++)
            storage.factor.at(i, j) = storage.tile[i][j] * balance;
        storage.factor.at(i, i) = make<T>(i < b.n ? inverse(pivot) : 0);
        is_singular |= i < b.n && pivot * pivot < BSV_LEAST_PIVOT_EPSILONS * Limits<Real>::epsilon;
    }
    is_singular = group_reduce<L::lanes>(is_singular, Max());
    __syncwarp();
    const bsv_status status =
        factored == BSV_OK && is_singular ? BSV_NOT_POSITIVE_DEFINITE : factored;
    return {Scale<Real>(magnitude_bits(Real(reciprocal_of_scale(root_scale(scale.inverse))))),
            screened == BSV_OK ? status : screened};
}

// Each row times L⁻ᴴ.
template <class L>
BSV_INLINE void divide_rows(Triangle<L> &factor, typename L::Rows &a) {
#pragma unroll
    for (int j = 0; j < L::size; j++) {
#pragma unroll
        for (int k = 0; k < j; k++) {
            const typename L::T entry = -conj(factor.at(j, k));
#pragma unroll
            for (int r = 0; r < L::rows; r++)
                a[r][j] = mul_add(a[r][k], entry, a[r][j]);
        }
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            a[r][j] = a[r][j] * real(factor.at(j, j));
    }
}

// Leaves in `c` this lane's rows of C, scaled. What nears the ends of the range is left to the
// retry.
template <class L, class Storage>
BSV_INLINE Reduced<typename L::Real>
reduce_pencil(const Place<L, Storage> &place, const TileMap &map, const bsv_hermitian_batch &a,
              const bsv_hermitian_batch &b, typename L::Rows &c) {
    using T = typename L::T;
    using Real = typename L::Real;
    typename L::Tile &tile = place.storage().tile;
    const Screened<Real> of_b = factor_b(place, map, b, c);
    const Screened<Real> of_a = load_hermitian<false, true>(place, map, a, c);
    const Real *balance = place.storage().factor.balance;
    int is_zero = 1;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            is_zero &= real(c[r][j]) == 0 && imag(c[r][j]) == 0;
            c[r][j] = scaled_by(c[r][j], balance[min(L::row(r), L::size - 1)], balance[j]);
        }
    is_zero = group_reduce<L::lanes>(is_zero, Min());
    int bits = 0;
    // C = (A L⁻ᴴ)ᴴ L⁻ᴴ. Rounding leaves it not quite Hermitian, so it is averaged with its adjoint.
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        divide_rows<L>(place.storage().factor, c);
#pragma unroll
        for (int r = 0; r < L::rows; r++)
#pragma unroll
            for (int j = 0; j < L::size; j++)
                if (L::holds(r))
                    tile[L::row(r)][j] = c[r][j];
        group_sync<L::lanes>();
        bits = 0;
#pragma unroll
        for (int r = 0; r < L::rows; r++)
#pragma unroll
            for (int j = 0; j < L::size; j++) {
                const T mirror = L::holds(r) ? conj(tile[j][L::row(r)]) : make<T>(0);
                c[r][j] = pass == 0 ? mirror : (c[r][j] + mirror) * Real(0.5);
                bits = max(bits, magnitude_bits(c[r][j]));
            }
        group_sync<L::lanes>();
    }
    const Scale<Real> scale(group_reduce<L::lanes>(bits, Max()));
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++)
            c[r][j] = c[r][j] * scale.factor;
    const bsv_status status =
        of_a.status == BSV_OK || of_b.status == BSV_NONFINITE ? of_b.status : of_a.status;
    const bool in_range = scale.finite && (is_zero || scale.inverse > Limits<Real>::least_normal /
                                                                          Limits<Real>::epsilon);
    return {status == BSV_OK && !in_range ? BSV_INACCURATE : status, scale, of_b.scale};
}

// v ← D L⁻ᴴ v times `unit`. Returns whether the group's vectors are small enough for the phase
// rule.
template <class L>
BSV_INLINE bool restore_vectors(Triangle<L> &factor, typename L::Real unit, typename L::Rows &v) {
    typename L::Real norm2 = 0;
#pragma unroll
    for (int i = L::size - 1; i >= 0; i--) {
#pragma unroll
        for (int k = L::size - 1; k > i; k--) {
            const typename L::T entry = -conj(factor.at(k, i));
#pragma unroll
            for (int r = 0; r < L::rows; r++)
                v[r][i] = mul_add(v[r][k], entry, v[r][i]);
        }
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            v[r][i] = v[r][i] * real(factor.at(i, i));
    }
#pragma unroll
    for (int i = 0; i < L::size; i++)
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            v[r][i] = v[r][i] * (factor.balance[i] * unit);
            norm2 = dot_add(v[r][i], v[r][i], norm2);
        }
    return group_reduce<L::lanes>(int(isfinite(norm2)), Min());
}

} // namespace bsv
