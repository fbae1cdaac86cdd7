// The residual of eigh for n ≤ 32, from the input and the results as stored.
#include "cuda/device/layouts.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "ops/eigh/check.cuh"

namespace bsv {

// Returns eigenvalue j of the scaled matrix: from the stored results if it is in the subset, and
// otherwise from the spectrum.
template <class Real>
BSV_INLINE Real scaled_value(const bsv_eigh_batch &batch, int64_t item, int j, Real scale) {
    const int column = j - batch.first;
    return column >= 0 && column < batch.k
               ? static_cast<const Real *>(batch.values)[item * batch.k + column] * scale
               : static_cast<const Real *>(batch.spectrum)[item * batch.a.n + j];
}

// Returns this lane's share of ‖M V − E‖². `m` holds the lane's rows of M, the tile `v` holds the k
// columns of V, and expected(i, column) is an entry of E.
template <class L, class Expected>
BSV_INLINE typename L::Real product_error(const typename L::Rows &m, const typename L::Tile &v,
                                          int k, Expected expected) {
    typename L::Real sum = 0;
    for (int column = 0; column < k; column++)
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            typename L::T error = -expected(L::row(r), column);
#pragma unroll
            for (int j = 0; j < L::size; j++)
                error = mul_add(m[r][j], v[j][column], error);
            sum = dot_add(error, error, sum);
        }
    return sum;
}

template <class L>
__global__ void __launch_bounds__(TilePlace<L>::threads)
    eigh_check_small(bsv_eigh_batch batch, TileMap input, TileMap output) {
    using T = typename L::T;
    using Real = typename L::Real;
    static_assert(L::size % L::lanes == 0);
    const TilePlace<L> place(batch.a.count);
    if (place.warp_items == 0)
        return;
    const int64_t item = min(place.item(), batch.a.count - 1);
    typename L::Rows rows;
    const Real scale = load_hermitian(place, input, batch.a, rows).scale.factor;

    Sums sums;
    sums.add_rows<L>(rows);
    for (int j = L::lane(); !batch.vectors && j < batch.a.n; j += L::lanes)
        sums.add_value(scaled_value(batch, item, j, scale));
    if (batch.vectors) {
        load_tiles(place, output, batch.vectors);
        const typename L::Tile &v = place.storage().tile;
        const Real *values = static_cast<const Real *>(batch.values) + item * batch.k;
        sums.first = product_error<L>(rows, v, batch.k, [&](int i, int column) {
            return v[i][column] * (values[column] * scale);
        });
#pragma unroll
        for (int r = 0; r < L::rows; r++)
#pragma unroll
            for (int j = 0; j < L::size; j++)
                rows[r][j] = conj(v[j][L::row(r)]);
        sums.second = product_error<L>(
            rows, v, batch.k, [](int i, int column) { return make<T>(i == column ? 1 : 0); });
    }
    const Sums total = sums.of_group<L::lanes>();
    if (place.in_batch() && L::lane() == 0)
        judge(batch, item, total);
}

} // namespace bsv

cudaError_t bsv_launch_eigh_check_small(const bsv_eigh_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const auto launcher = [&](auto layout) {
        using L = decltype(layout);
        return launch(eigh_check_small<L>, TilePlace<L>::blocks(batch->a.count),
                      TilePlace<L>::threads, stream, *batch, hermitian_map(batch->a),
                      TileMap(batch->a.n, batch->k, batch->a.column_major));
    };
    return with_type(batch->a.type, [&](auto zero) {
        return with_row_layout<decltype(zero)>(batch->a.n, launcher);
    });
}
