// Reduces A v = λ B v to a standard problem inside the fused kernel, for n ≤ 32. With D the
// diagonal scale that takes B's diagonal near 1,
//
//     D B D = L Lᴴ,   C = L⁻¹ D A D L⁻ᴴ,   C z = λ z,   v = D L⁻ᴴ z.
//
// Source: Martin and Wilkinson, "Reduction of the symmetric eigenproblem Ax = λBx and related
// problems to standard form", Numer. Math. 11, 1968.
//
// Each lane of a warp does the triangular solves for its own rows and vectors, and reads the factor
// from shared memory as broadcasts. The rows and vectors wait in the tile and enter the registers
// one at a time. If the code were unrolled over all that a lane holds, the larger kernels would
// spend their time fetching instructions.
//
// In the code, the template parameter L is the layout of cuda/device/tile.cuh, not the factor.
#pragma once

#include "linalg/gpu/cholesky.cuh"
#include "linalg/gpu/hermitian.cuh"

namespace bsv {

// The Cholesky factor of D B D, with the reciprocals of the pivots on its diagonal.
template <class L>
struct Triangle {
    typename L::T packed[L::size * (L::size + 1) / 2];
    typename L::Real balance[L::size]; // D
    int16_t a_exponent;                // the exponent of the largest entry of D A D
    bool is_harmful;                   // B's condition costs small eigenvalues their digits

    // Entry (i, j) of the factor, for j ≤ i.
    BSV_INLINE typename L::T &at(int i, int j) { return packed[i * (i + 1) / 2 + j]; }
};

// The status and the scales of an item after its reduction.
template <class Real>
struct Reduced {
    bsv_status status;
    Scale<Real> scale, vector_scale; // the scale of C, and the least entry of D
};

// How far to unroll a loop of LENGTH steps. Only the smallest kernels have room for the code.
template <class L, int LENGTH>
constexpr int UNROLLING = L::size <= 6 ? LENGTH : 1;

// Calls visit(i) for each row that the lane holds.
template <class L, class Visit>
BSV_INLINE void for_own_rows(Visit visit) {
    constexpr int turns = UNROLLING<L, L::rows>;
#pragma unroll turns
    for (int r = 0; r < L::rows; r++)
        if (L::holds(r))
            visit(L::row(r));
}

// Loads a Hermitian item into the tile, unscaled, and returns its scale and its status after
// screening.
template <class L, class Storage>
BSV_INLINE Screened<typename L::Real>
screen_tile(const Place<L, Storage> &place, const TileMap &map, const bsv_hermitian_batch &batch) {
    load_tiles(place, map, batch.data, batch.uplo != BSV_UPLO_BOTH, batch.is_shared);
    const typename L::Tile &tile = place.storage().tile;
    int bits = 0, gap_bits = 0;
    for_own_rows<L>([&](int i) {
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            bits = max(bits, magnitude_bits(tile[i][j]));
            gap_bits = max(gap_bits, leading_bits(tile[i][j] - conj(tile[j][i])));
        }
    });
    const Scale<typename L::Real> scale(group_reduce<L::lanes>(bits, Max()));
    return screening_outcome<L>(batch, tile, scale, gap_bits);
}

// Returns the matrix's entry for an `entry` below the tile's diagonal. For an upper triangle,
// hermitian_map has loaded the transpose, so the entry is conjugated.
template <class T>
BSV_INLINE T as_lower(T entry, bsv_uplo uplo) {
    return uplo == BSV_UPLO_UPPER ? conj(entry) : entry;
}

// Returns the trace of (D B D)⁻¹. It equals the squared Frobenius norm of the factor's inverse, and
// is within a factor of n of the 2-norm of (D B D)⁻¹.
template <class L>
BSV_INLINE typename L::Real inverse_trace(Triangle<L> &factor) {
    typename L::Real sum = 0;
    for_own_rows<L>([&](int column) {
        typename L::T x[L::size];
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            x[j] = make<typename L::T>(j == column ? 1 : 0);
#pragma unroll
            for (int k = 0; k < j; k++)
                x[j] = mul_add(x[k], -factor.at(j, k), x[j]);
            x[j] = x[j] * real(factor.at(j, j));
            sum = dot_add(x[j], x[j], sum);
        }
        asm volatile("" ::: "memory"); // or the compiler would try to keep all of L in registers
    });
    return group_reduce<L::lanes>(sum, Sum());
}

// Screens and factors B, and leaves the Triangle in the item's storage. `rows` is workspace.
// Returns the least entry of D as the scale, and B's status, which is BSV_INACCURATE if its rcond
// may be below `least_rcond`.
template <class L, class Storage>
BSV_INLINE Screened<typename L::Real> factor_b(const Place<L, Storage> &place, const TileMap &map,
                                               const bsv_hermitian_batch &b, double least_rcond,
                                               typename L::Rows &rows) {
    using T = typename L::T;
    using Real = typename L::Real;
    Storage &storage = place.storage();
    const auto [scale, screened] = screen_tile(place, map, b);
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++)
            rows[r][j] = L::holds(r) ? as_lower(storage.tile[L::row(r)][j], b.uplo) : make<T>(0);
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
    const Real trace = inverse_trace(storage.factor);
    if (L::lane() == 0)
        storage.factor.is_harmful =
            trace * Real(bsv_harmless_b_rcond(IS_DOUBLE<Real>, 1)) > Real(b.n);
    bsv_status status = factored == BSV_OK && is_singular ? BSV_NOT_POSITIVE_DEFINITE : factored;
    if (status == BSV_OK && !(trace * Real(least_rcond) <= 1))
        status = BSV_INACCURATE;
    return {Scale<Real>(magnitude_bits(Real(reciprocal_of_scale(root_scale(scale.inverse))))),
            screened == BSV_OK ? status : screened};
}

// Replaces x by conj(L⁻¹ x), where x is the row or column of the tile whose entry j is
// line[j·step].
template <class L>
BSV_INLINE void divide_line(Triangle<L> &factor, typename L::T *line, int step) {
    typename L::T x[L::size];
#pragma unroll
    for (int j = 0, at = 0; j < L::size; j++, at += step) {
        x[j] = line[at];
#pragma unroll
        for (int k = 0; k < j; k++)
            x[j] = mul_add(x[k], -factor.at(j, k), x[j]);
        x[j] = x[j] * real(factor.at(j, j));
    }
#pragma unroll
    for (int j = 0, at = 0; j < L::size; j++, at += step)
        line[at] = conj(x[j]);
}

// Loads A and B, and writes this lane's rows of the scaled C to `c`. An item is left to the retry
// if C is near the ends of the type's range, or B's rcond may be below `least_rcond`.
template <class L, class Storage>
BSV_INLINE Reduced<typename L::Real>
reduce_pencil(const Place<L, Storage> &place, const TileMap &map, const bsv_hermitian_batch &a,
              const bsv_hermitian_batch &b, double least_rcond, typename L::Rows &c) {
    using T = typename L::T;
    using Real = typename L::Real;
    typename L::Tile &tile = place.storage().tile;
    const Screened<Real> of_b = factor_b(place, map, b, least_rcond, c);
    const Screened<Real> of_a = screen_tile(place, map, a);
    Triangle<L> &factor = place.storage().factor;
    int is_zero = 1, a_bits = 0;
    for_own_rows<L>([&](int i) {
        for (int j = 0; j <= i; j++) {
            const T entry = j < i ? as_lower(tile[i][j], a.uplo) : make<T>(real(tile[i][i]));
            const T balanced = scaled_by(entry, factor.balance[i], factor.balance[j]);
            is_zero &= real(entry) == 0 && imag(entry) == 0;
            a_bits = max(a_bits, magnitude_bits(balanced));
            tile[j][i] = conj(balanced);
            tile[i][j] = balanced;
        }
    });
    is_zero = group_reduce<L::lanes>(is_zero, Min());
    a_bits = group_reduce<L::lanes>(a_bits, Max());
    if (L::lane() == 0)
        factor.a_exponent = int16_t(a_bits >> EXPONENT_SHIFT<Real>);
    // C = L⁻¹ (L⁻¹ A)ᴴ: first the columns, then the rows.
    constexpr int passes = UNROLLING<L, 2>;
#pragma unroll passes
    for (int pass = 0; pass < 2; pass++) {
        group_sync<L::lanes>();
        for_own_rows<L>([&](int i) {
            divide_line(factor, pass ? &tile[i][0] : &tile[0][i], pass ? 1 : L::stride);
        });
    }
    group_sync<L::lanes>();
    // Rounding leaves C not quite Hermitian, so it is averaged with its adjoint.
    int bits = 0;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            const int i = L::row(r);
            c[r][j] = L::holds(r) ? (tile[i][j] + conj(tile[j][i])) * Real(0.5) : make<T>(0);
            bits = max(bits, magnitude_bits(c[r][j]));
        }
    group_sync<L::lanes>();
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

// Replaces v by `unit`·D L⁻ᴴ v. Returns whether its squared norm is finite, which the phase rule
// needs.
template <class L>
BSV_INLINE bool restore_vector(Triangle<L> &factor, typename L::Real unit,
                               typename L::T (&v)[L::size]) {
    typename L::Real norm2 = 0;
#pragma unroll
    for (int i = L::size - 1; i >= 0; i--) {
#pragma unroll
        for (int k = L::size - 1; k > i; k--)
            v[i] = mul_add(v[k], -conj(factor.at(k, i)), v[i]);
        v[i] = v[i] * real(factor.at(i, i));
    }
#pragma unroll
    for (int i = 0; i < L::size; i++) {
        v[i] = v[i] * (factor.balance[i] * unit);
        norm2 = dot_add(v[i], v[i], norm2);
    }
    return isfinite(norm2);
}

} // namespace bsv
