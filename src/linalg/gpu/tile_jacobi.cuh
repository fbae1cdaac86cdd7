// One-sided Jacobi for a group of lanes that serves one matrix W of at most 32 rows and columns
// (see cuda/device/tile.cuh). jacobi.cuh has the rotation. A row of a tile holds one column of W,
// and one or two lanes serve each pair of columns. The whole warp must call these functions.
#pragma once

#include "cuda/device/layouts.cuh"
#include "linalg/gpu/jacobi.cuh"

namespace bsv {

// Calls `launcher` with the Layout for matrices of up to `size` rows and columns.
template <class T, class Launcher>
cudaError_t with_jacobi_layout(int size, Launcher launcher) {
    return with_layout<T, Tier<4, 2, 2, 2, 2>, Tier<8, 4, 4, 4, 4>, Tier<16, 8, 8, 8, 8>,
                       Tier<32, 32, 32, 32, 32>>(size, launcher);
}

template <class L>
BSV_INLINE typename L::Real length2(const typename L::T *column) {
    typename L::Real sum = 0;
#pragma unroll
    for (int i = 0; i < L::size; i++)
        sum = dot_add(column[i], column[i], sum);
    return sum;
}

// If the lane `plays`, rotates columns p and q of W so that they are orthogonal, and those of `v`
// alike unless it is NULL. Returns whether the pair needed a rotation.
template <class L>
BSV_INLINE bool orthogonalize_pair(typename L::Tile &w, typename L::Tile *v, int p, int q,
                                   bool plays) {
    using T = typename L::T;
    constexpr int PAIRS = L::size / 2, LENGTH = L::size * PAIRS / L::lanes;
    const int first = L::lane() / PAIRS * LENGTH;
    T left[LENGTH], right[LENGTH], gamma = make<T>(0);
    typename L::Real alpha = 0, beta = 0;
    if (plays) {
#pragma unroll
        for (int i = 0; i < LENGTH; i++) {
            left[i] = w[p][first + i];
            right[i] = w[q][first + i];
            alpha = dot_add(left[i], left[i], alpha);
            beta = dot_add(right[i], right[i], beta);
            gamma = mul_add(conj(left[i]), right[i], gamma);
        }
    }
    if constexpr (L::lanes > PAIRS) {
        const int partner = L::lane() ^ PAIRS;
        alpha += group_broadcast<L::lanes>(alpha, partner);
        beta += group_broadcast<L::lanes>(beta, partner);
        gamma = gamma + group_broadcast<L::lanes>(gamma, partner);
    }
    if (!plays)
        return false;
    const Rotation<T> rotation(L::size, alpha, beta, gamma);
    if (!rotation.is_needed)
        return false;
#pragma unroll
    for (int i = 0; i < LENGTH; i++) {
        rotation.apply(left[i], right[i]);
        w[p][first + i] = left[i];
        w[q][first + i] = right[i];
    }
    if (!v)
        return true;
        // All loads come first, as the compiler cannot tell that a store does not affect the next
        // one.
#pragma unroll
    for (int i = 0; i < LENGTH; i++) {
        left[i] = (*v)[p][first + i];
        right[i] = (*v)[q][first + i];
    }
#pragma unroll
    for (int i = 0; i < LENGTH; i++) {
        rotation.apply(left[i], right[i]);
        (*v)[p][first + i] = left[i];
        (*v)[q][first + i] = right[i];
    }
    return true;
}

// Runs Jacobi cycles, each over all pairs of columns, until one needs no rotation. Returns whether
// that happened within MAX_JACOBI_CYCLES. A group that is not `active` leaves its tiles alone.
template <class L>
BSV_INLINE bool cycle_until_orthogonal(typename L::Tile &w, typename L::Tile *v, int columns,
                                       bool active = true) {
    const Tournament tournament(columns);
    const int pair = L::lane() % (L::size / 2);
    for (int cycle = 0; cycle < MAX_JACOBI_CYCLES && __any_sync(ALL_LANES, active); cycle++) {
        bool rotated = false;
        for (int round = 0; round < tournament.rounds; round++) {
            rotated |= orthogonalize_pair<L>(w, v, tournament.first(round, pair),
                                             tournament.second(round, pair),
                                             active && pair < tournament.pairs());
            group_sync<L::lanes>();
        }
        active = group_reduce<L::lanes>(int(rotated), Max());
    }
    return !active;
}

// Divides each column of W by its norm, which it writes to `norms`. A negligible column becomes
// zero. Returns the largest norm.
template <class L>
BSV_INLINE typename L::Real normalize(typename L::Tile &w, int columns, typename L::Real *norms) {
    using Real = typename L::Real;
    Real largest = 0;
    for (int j = L::lane(); j < columns; j += L::lanes) {
        const Real norm2 = length2<L>(w[j]);
        const Real normalizer = column_normalizer(norm2);
        largest = max(largest, norms[j] = norm2 * normalizer);
        for (int i = 0; i < L::size; i++)
            w[j][i] = w[j][i] * normalizer;
    }
    group_sync<L::lanes>();
    return group_reduce<L::lanes>(largest, Max());
}

// The shared memory for the SVD W = U S Vᴴ of one item.
template <class L>
struct SvdStorage {
    typename L::Tile tile, v;        // W and then U; V
    typename L::Real norms[L::size]; // S, in no order
};
template <class L>
using SvdPlace = Place<L, SvdStorage<L>>;

// Scales W, or clears it if it is not finite, and sets V = I. Returns the scale.
template <class L>
BSV_INLINE Scale<typename L::Real> start_svd(SvdStorage<L> &svd) {
    using T = typename L::T;
    int bits = 0;
    for (int j = L::lane(); j < L::size; j += L::lanes)
        for (int i = 0; i < L::size; i++)
            bits = max(bits, magnitude_bits(svd.tile[j][i]));
    const Scale<typename L::Real> scale(group_reduce<L::lanes>(bits, Max()));
    for (int j = L::lane(); j < L::size; j += L::lanes)
        for (int i = 0; i < L::size; i++) {
            svd.tile[j][i] = scale.finite ? svd.tile[j][i] * scale.factor : make<T>(0);
            svd.v[j][i] = make<T>(i == j ? 1 : 0);
        }
    group_sync<L::lanes>();
    return scale;
}

} // namespace bsv
