// The residual of the method `fused` of eigh, from the input and the results as stored.
#include "cuda/device/layouts.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "linalg/gpu/tile_product.cuh"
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

template <class L>
__global__ void __launch_bounds__(TilePlace<L>::threads)
    eigh_check_small(bsv_eigh_batch batch, TileMap input, TileMap output) {
    using Real = typename L::Real;
    const TilePlace<L> place(batch.a.count);
    if (place.is_idle(batch.gate))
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
        const auto v = [&](int i, int column) { return place.storage().tile[i][column]; };
        const Real *values = static_cast<const Real *>(batch.values) + item * batch.k;
        sums.first = product_error<L>(rows, batch.k, v, [&](int i, int column) {
            return v(i, column) * (values[column] * scale);
        });
        sums.second = gram_error<L>(batch.k, v);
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
    if (batch->a.n > BSV_FUSED_MAX_SIZE)
        return launcher(Layout<float, 48, 16>{}); // its lanes must divide its size
    return with_type(batch->a.type, [&](auto zero) {
        return with_row_layout<decltype(zero)>(batch->a.n, launcher);
    });
}
