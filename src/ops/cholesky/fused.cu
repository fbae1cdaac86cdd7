// The method `fused` of cholesky, for n ≤ 32:
//
//     A = L Lᴴ,   log det A = 2 Σ log lᵢᵢ.
//
// A group of lanes of one warp serves an item. The factorization itself is in
// linalg/gpu/cholesky.cuh. In the code, the template parameter L is the layout of
// cuda/device/tile.cuh.
#include "cuda/device/layouts.cuh"
#include "linalg/gpu/cholesky.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "ops/cholesky/kernels.h"

namespace bsv {

template <class L>
__global__ void __launch_bounds__(TilePlace<L>::threads)
    cholesky(bsv_cholesky_batch batch, TileMap input, TileMap output) {
    using T = typename L::T;
    using Real = typename L::Real;
    const TilePlace<L> place(batch.a.count);
    if (place.warp_items == 0)
        return;
    typename L::Tile &tile = place.storage().tile;
    const int n = batch.a.n;
    typename L::Rows a;
    const bsv_status screened = load_hermitian<false>(place, input, batch.a, a).status;
    int has_denormal_diagonal = 0; // whose pivot may round to zero or below
    for (int i = L::lane(); i < n; i += L::lanes)
        has_denormal_diagonal |=
            real(tile[i][i]) > 0 && real(tile[i][i]) < Limits<Real>::least_normal;
    group_sync<L::lanes>();
    bsv_status factored = factor_cholesky<L>(n, a, tile);
    if (group_reduce<L::lanes>(has_denormal_diagonal, Max()))
        factored = BSV_INACCURATE;
    const bsv_status status = screened == BSV_OK ? factored : screened;

    Real logdet = 0;
    for (int i = L::lane(); i < n; i += L::lanes)
        logdet += 2 * log(real(tile[i][i]));
    logdet = group_reduce<L::lanes>(logdet, Sum());
    group_sync<L::lanes>();
    for (int i = L::lane(); status != BSV_OK && i < n; i += L::lanes)
        for (int j = 0; j < n; j++)
            tile[i][j] = not_a_number<T>();
    if (place.in_batch() && L::lane() == 0) {
        static_cast<Real *>(batch.logdet)[place.item()] =
            status == BSV_OK ? logdet : not_a_number<Real>();
        batch.outcomes.status[place.item()] = status;
    }
    store_tiles(place, output, batch.factor);
}

} // namespace bsv

cudaError_t bsv_launch_cholesky(const bsv_cholesky_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const bsv_hermitian_batch &a = batch->a;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        return with_row_layout<T>(a.n, [&](auto layout) {
            using L = decltype(layout);
            return launch(cholesky<L>, TilePlace<L>::blocks(a.count), TilePlace<L>::threads, stream,
                          *batch, hermitian_map(a), TileMap(a.n, a.n, a.column_major));
        });
    });
}
