// The Cholesky factorization A = L Lᴴ for n ≤ 32, in its outer-product form (Golub and Van Loan,
// Matrix Computations, 4th edition, 2013, section 4.2). Step k computes
//
//     lᵢₖ = aᵢₖ / √aₖₖ for i ≥ k,    and then    aᵢⱼ ← aᵢⱼ − lᵢₖ conj(lⱼₖ) for i, j > k.
//
// Each lane updates its rows of A in registers, while L grows in the tile.
#pragma once

#include "cuda/device/tile.cuh"

namespace bsv {

// Writes L to the tile, with zeros above the diagonal, and destroys this lane's rows `a`. It
// returns BSV_OK, BSV_NOT_POSITIVE_DEFINITE, or BSV_INACCURATE if a pivot is positive but denormal.
// The whole warp must call it.
template <class L>
BSV_INLINE bsv_status factor_cholesky(int n, typename L::Rows &a, typename L::Tile &tile) {
    using T = typename L::T;
    using Real = typename L::Real;
    bsv_status status = BSV_OK;
#pragma unroll
    for (int k = 0; k < L::size; k++) {
        if (k >= n)
            break;
        const Real pivot = group_broadcast<L::lanes>(real(a[k / L::lanes][k]), k % L::lanes);
        if (status == BSV_OK && !(pivot >= Limits<Real>::least_normal))
            status = pivot > 0 ? BSV_INACCURATE : BSV_NOT_POSITIVE_DEFINITE;
        const Real normalizer = inverse_sqrt(pivot);
        T column[L::rows];
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            const T below = L::row(r) > k ? a[r][k] : make<T>(L::row(r) == k ? pivot : 0);
            column[r] = below * normalizer;
            if (L::holds(r))
                tile[L::row(r)][k] = column[r];
        }
        group_sync<L::lanes>();
#pragma unroll
        for (int j = k + 1; j < L::size; j++) {
            const T mirror = -conj(tile[j][k]);
#pragma unroll
            for (int r = j / L::lanes; r < L::rows; r++)
                a[r][j] = mul_add(column[r], mirror, a[r][j]);
        }
    }
    return status;
}

} // namespace bsv
