// Screening and scaling of small Hermitian items, on their way into registers.
#pragma once

#include "hermitian.h"
#include "stored.cuh"
#include "tile.cuh"

namespace bsv {

// Puts the triangle to be read below the tile's diagonal. For the upper one that transposes the
// matrix, and load_hermitian undoes it by conjugating.
inline TileMap hermitian_map(const bsv_hermitian_batch &batch) {
    return {batch.n, batch.n, batch.column_major != (batch.uplo == BSV_UPLO_UPPER)};
}

// Leaves in `a` this lane's rows of the whole matrix, scaled if SCALED. The tiles are free
// afterwards.
template <bool SCALED = true, bool MAY_SHARE = false, class L, class Storage>
BSV_INLINE Screened<typename L::Real>
load_hermitian(const Place<L, Storage> &place, const TileMap &map, const bsv_hermitian_batch &batch,
               typename L::Rows &a) {
    using T = typename L::T;
    using Real = typename L::Real;
    load_tiles(place, map, batch.data, batch.uplo != BSV_UPLO_BOTH, MAY_SHARE && batch.is_shared);
    const typename L::Tile &tile = place.storage().tile;

    int largest_bits = 0;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            a[r][j] = L::holds(r) ? tile[L::row(r)][j] : make<T>(0);
            largest_bits = max(largest_bits, magnitude_bits(a[r][j]));
        }
    const Scale<Real> scale(group_reduce<L::lanes>(largest_bits, Max()));

    const Real imag_factor = batch.uplo == BSV_UPLO_UPPER ? -scale.factor : scale.factor;
    const auto scaled = [&](T x) { return make<T>(real(x) * scale.factor, imag(x) * imag_factor); };
    float largest2 = 0, asymmetry2 = 0; // a threshold needs no more precision
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            const int i = L::row(r);
            const T own = scaled(a[r][j]);
            const T mirror = L::holds(r) ? conj(scaled(tile[j][i])) : own;
            largest2 = max(largest2, float(abs2(own)));
            asymmetry2 = max(asymmetry2, float(abs2(own - mirror)));
            if constexpr (SCALED) {
                a[r][j] = j < i ? own : (j > i ? mirror : make<T>(real(own)));
            } else {
                const T lower = j < i || !L::holds(r) ? a[r][j] : conj(tile[j][i]);
                const Real sign = j == i ? 0 : (batch.uplo == BSV_UPLO_UPPER ? -1 : 1);
                a[r][j] = make<T>(real(lower), imag(lower) * sign);
            }
        }
    largest2 = group_reduce<L::lanes>(largest2, Max());
    asymmetry2 = group_reduce<L::lanes>(asymmetry2, Max());
    __syncwarp();

    if (!scale.finite)
        return {scale, BSV_NONFINITE};
    const bool asymmetric = asymmetry2 > float(batch.tolerance * batch.tolerance) * largest2;
    return {scale, batch.uplo == BSV_UPLO_BOTH && asymmetric ? BSV_NOT_HERMITIAN : BSV_OK};
}

} // namespace bsv
