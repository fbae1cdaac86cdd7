// Loads small Hermitian items into registers, and screens and scales them on the way.
#pragma once

#include "cuda/device/grading.cuh"
#include "cuda/device/tile.cuh"

namespace bsv {

// Returns the map that puts the triangle to be read below the tile's diagonal. For the upper
// triangle that transposes the matrix, which load_hermitian undoes by conjugating.
inline TileMap hermitian_map(const bsv_hermitian_batch &batch) {
    return {batch.n, batch.n, batch.column_major != (batch.uplo == BSV_UPLO_UPPER)};
}

// Returns `scale` with the status of the item in the tile, which says whether the item is finite
// and Hermitian. `gap_bits` are the leading_bits of the largest aᵢⱼ − conj(aⱼᵢ) in this lane's
// rows. The whole warp must call it.
template <class L>
BSV_INLINE Screened<typename L::Real>
screening_outcome(const bsv_hermitian_batch &batch, const typename L::Tile &tile,
                  Scale<typename L::Real> scale, int gap_bits) {
    const int top = top_exponent(scale.factor);
    const Asymmetry<typename L::Real> asymmetry(
        batch.uplo == BSV_UPLO_BOTH ? group_reduce<L::lanes>(gap_bits, Max()) : 0, top,
        batch.tolerance_exponent);
    int has_small_row = 0;
    if (__any_sync(ALL_LANES, asymmetry.least_row > 0)) {
#pragma unroll 1
        for (int i = L::lane(); i < batch.n; i += L::lanes)
            has_small_row |= is_small_row(batch.n, i, top, asymmetry.least_row, [&](int j) {
                return max(exponent_of(tile[i][j]), exponent_of(tile[j][i]));
            });
        has_small_row = group_reduce<L::lanes>(has_small_row, Max());
    }
    __syncwarp();
    return {scale, scale.finite ? asymmetry.status(has_small_row) : BSV_NONFINITE};
}

// Writes to `a` this lane's rows of the whole Hermitian matrix, scaled if SCALED, and returns the
// item's scale and status. `map` must come from hermitian_map. The whole warp must call it, and may
// reuse the tiles afterwards.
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

    const Real factor = SCALED ? scale.factor : 1;
    const Real imag_factor = batch.uplo == BSV_UPLO_UPPER ? -factor : factor;
    int gap_bits = 0;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            const int i = L::row(r);
            const T mirror = L::holds(r) ? conj(tile[j][i]) : a[r][j];
            gap_bits = max(gap_bits, leading_bits(a[r][j] - mirror));
            const T lower = j < i ? a[r][j] : mirror;
            a[r][j] = make<T>(real(lower) * factor, j == i ? 0 : imag(lower) * imag_factor);
        }
    return screening_outcome<L>(batch, tile, scale, gap_bits);
}

} // namespace bsv
