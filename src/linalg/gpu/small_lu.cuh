// LU with partial pivoting for n ≤ 32: P R A = L U, where R holds the powers of two that scale the
// rows (Golub and Van Loan, Matrix Computations, chapter 3). A lane holds rows of R A while it is
// factored into the tile. Triangular and positive definite items need no pivoting, and are
// otherwise no special case.
#pragma once

#include "cuda/device/layouts.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "linalg/gpu/small_system.cuh"

namespace bsv {

template <class L>
struct SolveStorage {
    typename L::Tile tile; // L below the diagonal, U above, and the pivots' reciprocals on it
    typename L::Real row_scale[L::size], column_scale[L::size];
    unsigned char pivot_row[L::size];
};
template <class L>
using SolvePlace = Place<L, SolveStorage<L>>;

// The warp calls it. One pair of entries settles it for most matrices.
template <class L>
BSV_INLINE bool is_exactly_hermitian(int n, const typename L::Tile &tile) {
    const auto differs = [&](int i, int j) { return leading_bits(tile[i][j] - conj(tile[j][i])); };
    if (__all_sync(ALL_LANES, differs(1, 0) != 0))
        return false;
    int gap_bits = 0;
    for (int i = L::lane(); i < n; i += L::lanes)
        for (int j = 0; j <= i; j++)
            gap_bits |= differs(i, j);
    return group_reduce<L::lanes>(gap_bits, Max()) == 0;
}

struct Loaded {
    bsv_status status;
    bool is_hermitian; // exactly, and it is to be inverted
    int row_spread;    // the exponent of the largest row, less that of this lane's least
};

template <class L>
BSV_INLINE Loaded load_scaled_rows(const SolvePlace<L> &place, const TileMap &map,
                                   const bsv_solve_batch &batch, typename L::Rows &a) {
    using Real = typename L::Real;
    const bsv_status status = load_rows(place, map, batch, a);
    bool is_mirrored = is_hermitian(batch);
    if (!is_mirrored && !batch.b && batch.assume == BSV_ASSUME_GENERAL)
        is_mirrored = is_exactly_hermitian<L>(batch.a.n, place.storage().tile);
    int largest_bits = 0, least_bits = INT32_MAX;
#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        int bits = 0;
#pragma unroll
        for (int j = 0; j < L::size; j++)
            bits = max(bits, magnitude_bits(a[r][j]));
        const Real diagonal = real(place.storage().tile[L::row(r)][L::row(r)]);
        largest_bits = max(largest_bits, bits);
        least_bits = L::row(r) < batch.a.n ? min(least_bits, bits) : least_bits;
        const Real scale =
            batch.assume == BSV_ASSUME_SPD ? root_scale(diagonal) : Scale<Real>(bits).factor;
        place.storage().row_scale[L::row(r)] = scale;
#pragma unroll
        for (int j = 0; j < L::size; j++)
            a[r][j] = a[r][j] * scale;
    }
    largest_bits = group_reduce<L::lanes>(largest_bits, Max());
    group_sync<L::lanes>();
    return {Scale<Real>(largest_bits).finite ? status : BSV_NONFINITE, is_mirrored && !batch.b,
            (largest_bits - least_bits) >> EXPONENT_SHIFT<Real>};
}

// Rows never move: the one that wins step k is copied to row k of the tile. Returns whether every
// pivot was positive.
template <class L>
BSV_INLINE bool factor_lu(int n, bool pivoting, typename L::Rows &a, SolveStorage<L> &lu) {
    using T = typename L::T;
    int position[L::rows];
    bool positive = true;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
        position[r] = L::size;
#pragma unroll
    for (int k = 0; k < L::size; k++) {
        if (k >= n)
            break;
        int key = -1;
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            if (position[r] == L::size && L::row(r) < n)
                key = max(key, pivot_key<WARP>(a[r][k], L::row(r)));
        const int winner = pivoting ? row_of_key<WARP>(group_reduce<L::lanes>(key, Max())) : k;
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            if (L::row(r) == winner) {
                position[r] = k;
                positive &= real(a[r][k]) > 0;
                lu.pivot_row[k] = winner;
                lu.tile[k][k] = reciprocal(a[r][k]);
#pragma unroll
                for (int j = k + 1; j < L::size; j++)
                    lu.tile[k][j] = a[r][j];
            }
        group_sync<L::lanes>();
        // A row that has won keeps its entries before the diagonal.
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            a[r][k] = a[r][k] * lu.tile[k][k];
#pragma unroll
        for (int j = k + 1; j < L::size; j++) {
            const T above = -lu.tile[k][j];
#pragma unroll
            for (int r = 0; r < L::rows; r++)
                a[r][j] = mul_add(a[r][k], above, a[r][j]);
        }
    }
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size - 1; j++)
            if (j < position[r] && position[r] < L::size)
                lu.tile[position[r]][j] = a[r][j];
    group_sync<L::lanes>();
    return group_reduce<L::lanes>(int(positive), Min());
}

// x = (R A)⁻¹ c, for entries c(i).
template <class L, class Entry>
BSV_INLINE void substitute(int n, const SolveStorage<L> &lu, Entry c, typename L::T (&x)[L::size]) {
    using T = typename L::T;
#pragma unroll
    for (int i = 0; i < L::size; i++)
        x[i] = i < n ? c(lu.pivot_row[i]) : make<T>(0);
#pragma unroll
    for (int i = 1; i < L::size; i++)
        if (i < n) {
#pragma unroll
            for (int j = 0; j < i; j++)
                x[i] = mul_add(-lu.tile[i][j], x[j], x[i]);
        }
#pragma unroll
    for (int i = L::size - 1; i >= 0; i--)
        if (i < n) {
#pragma unroll
            for (int j = L::size - 1; j > i; j--)
                x[i] = mul_add(-lu.tile[i][j], x[j], x[i]);
            x[i] = x[i] * lu.tile[i][i];
        }
}

// Sets the scale C of each column, and returns ‖R A C‖₁.
template <class L>
BSV_INLINE double scale_columns(const System<typename L::T> &system, SolveStorage<L> &lu) {
    const int n = system.batch.a.n;
    double norm = 0;
    for (int j = L::lane(); j < n; j += L::lanes) {
        typename L::T column[L::size];
        int bits = 0;
#pragma unroll
        for (int i = 0; i < L::size; i++) {
            column[i] = i < n ? system.a(i, j) * lu.row_scale[i] : make<typename L::T>(0);
            bits = max(bits, magnitude_bits(column[i]));
        }
        const typename L::Real scale = lu.column_scale[j] =
            system.batch.assume == BSV_ASSUME_SPD ? lu.row_scale[j]
                                                  : Scale<typename L::Real>(bits).factor;
        typename L::Real sum = 0;
#pragma unroll
        for (int i = 0; i < L::size; i++)
            sum += modulus(column[i] * scale);
        norm = max(norm, double(sum));
    }
    group_sync<L::lanes>();
    return group_reduce<L::lanes>(norm, Max());
}

// The most by which the rows or columns differ, as far as that is known. It is 0 without pivoting,
// which is all that it could mislead.
template <class L>
BSV_INLINE int spread_of(const bsv_solve_batch &batch, const SolveStorage<L> &lu, int row_spread) {
    int spread = row_spread;
    for (int j = L::lane(); batch.outcomes.residual && j < batch.a.n; j += L::lanes)
        spread = max(spread, exponent_of(lu.column_scale[j]) - Limits<typename L::Real>::bias);
    spread = group_reduce<L::lanes>(spread, Max());
    return batch.assume == BSV_ASSUME_GENERAL ? spread : 0;
}

} // namespace bsv
