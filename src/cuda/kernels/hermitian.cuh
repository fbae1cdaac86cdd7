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

// How far the scaled entries of an item are from their mirror images.
struct Asymmetry {
    float largest2 = 0, gap2 = 0; // a threshold needs no more precision

    template <class T>
    BSV_INLINE void add(T own, T mirror) {
        largest2 = max(largest2, float(abs2(own)));
        gap2 = max(gap2, float(abs2(own - mirror)));
    }

    // The whole group calls it, once it has read the tile.
    template <class L>
    BSV_INLINE Screened<typename L::Real> verdict(const bsv_hermitian_batch &batch,
                                                  Scale<typename L::Real> scale) const {
        const float allowed2 =
            float(batch.tolerance * batch.tolerance) * group_reduce<L::lanes>(largest2, Max());
        const bool asymmetric = group_reduce<L::lanes>(gap2, Max()) > allowed2;
        __syncwarp();
        if (!scale.finite)
            return {scale, BSV_NONFINITE};
        return {scale, batch.uplo == BSV_UPLO_BOTH && asymmetric ? BSV_NOT_HERMITIAN : BSV_OK};
    }
};

// Leaves in `a` this lane's rows of the whole matrix, scaled if SCALED. The tiles are free
// afterwards.
template <bool SCALED = true, class L, class Storage>
BSV_INLINE Screened<typename L::Real>
load_hermitian(const Place<L, Storage> &place, const TileMap &map, const bsv_hermitian_batch &batch,
               typename L::Rows &a) {
    using T = typename L::T;
    using Real = typename L::Real;
    load_tiles(place, map, batch.data, batch.uplo != BSV_UPLO_BOTH);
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
    Asymmetry asymmetry;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            const int i = L::row(r);
            const T own = scaled(a[r][j]);
            const T mirror = L::holds(r) ? conj(scaled(tile[j][i])) : own;
            asymmetry.add(own, mirror);
            if constexpr (SCALED) {
                a[r][j] = j < i ? own : (j > i ? mirror : make<T>(real(own)));
            } else {
                const T lower = j < i || !L::holds(r) ? a[r][j] : conj(tile[j][i]);
                const Real sign = j == i ? 0 : (batch.uplo == BSV_UPLO_UPPER ? -1 : 1);
                a[r][j] = make<T>(real(lower), imag(lower) * sign);
            }
        }
    return asymmetry.verdict<L>(batch, scale);
}

} // namespace bsv
