// The products with which small decompositions are checked (see cuda/device/tile.cuh). Each
// function returns this lane's share of a sum.
#pragma once

#include "cuda/device/tile.cuh"

namespace bsv {

// Returns ‖M V − E‖² for the first `columns` columns. `m` holds the lane's rows of M, and v(j,
// column) and expected(i, column) are entries of V and E.
template <class L, class Right, class Expected>
BSV_INLINE typename L::Real product_error(const typename L::Rows &m, int columns, Right v,
                                          Expected expected) {
    typename L::Real sum = 0;
    for (int column = 0; column < columns; column++)
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            typename L::T error = -expected(L::row(r), column);
#pragma unroll
            for (int j = 0; j < L::size; j++)
                error = mul_add(m[r][j], v(j, column), error);
            sum = dot_add(error, error, sum);
        }
    return sum;
}

// Returns ‖VᴴV − I‖² for the `columns` columns of V, whose entries v(i, column) are padded with
// zeros to the layout's size.
template <class L, class Entry>
BSV_INLINE typename L::Real gram_error(int columns, Entry v) {
    static_assert(L::size % L::lanes == 0);
    typename L::Rows adjoint;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++)
            adjoint[r][j] = conj(v(j, L::row(r)));
    return product_error<L>(adjoint, columns, v, [](int i, int column) {
        return make<typename L::T>(i == column ? 1 : 0);
    });
}

} // namespace bsv
