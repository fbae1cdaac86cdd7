// The residual of svd for m, n ≤ 32, from the input and the results as they are stored.
// docs/operations.md gives the formulas.
#include "cuda/device/layouts.cuh"
#include "cuda/device/stored.cuh"
#include "linalg/gpu/tile_product.cuh"
#include "ops/svd/kernels.h"

namespace bsv {

template <class L>
struct SvdCheckStorage {
    typename L::Tile tile, a; // what was loaded last, and the scaled A
};
template <class L>
using SvdCheckPlace = Place<L, SvdCheckStorage<L>>;

struct SvdMaps {
    TileMap a, u, vh;
};

template <class L>
__global__ void __launch_bounds__(SvdCheckPlace<L>::threads)
    svd_check(bsv_svd_batch batch, SvdMaps maps) {
    using Real = typename L::Real;
    const SvdCheckPlace<L> place(batch.count);
    if (place.warp_items == 0)
        return;
    SvdCheckStorage<L> &own = place.storage();
    const int least = min(batch.m, batch.n);
    const Real *values =
        static_cast<const Real *>(batch.values) + min(place.item(), batch.count - 1) * least;
    const auto total = [](Real share) { return group_reduce<L::lanes>(double(share), Sum()); };
    const auto for_own_entries = [](auto visit) {
#pragma unroll
        for (int r = 0; r < L::rows; r++)
#pragma unroll
            for (int j = 0; j < L::size; j++)
                visit(r, L::row(r), j);
    };

    load_tiles(place, maps.a, batch.a);
    int bits = 0;
    for_own_entries([&](int, int i, int j) { bits = max(bits, magnitude_bits(own.tile[i][j])); });
    const Real scale = Scale<Real>(group_reduce<L::lanes>(bits, Max())).factor;
    Real norm2 = 0, values2 = 0;
    for_own_entries(
        [&](int, int i, int j) { norm2 += abs2(own.a[i][j] = own.tile[i][j] * scale); });
    for (int k = L::lane(); k < least; k += L::lanes)
        values2 += abs2(values[k] * scale);
    const double norm = sqrt(total(norm2));
    double residual = relative(fabs(sqrt(total(values2)) - norm), norm);
    if (batch.u) {
        const auto loaded = [&](int i, int j) { return own.tile[i][j]; };
        __syncwarp();
        load_tiles(place, maps.u, batch.u);
        const double left = total(gram_error<L>(least, loaded));
        typename L::Rows weighted; // U S
        for_own_entries([&](int r, int i, int k) {
            weighted[r][k] = own.tile[i][k] * (values[min(k, least - 1)] * scale);
        });
        __syncwarp();
        load_tiles(place, maps.vh, batch.vh);
        const double error = total(
            product_error<L>(weighted, batch.n, loaded, [&](int i, int j) { return own.a[i][j]; }));
        const double right =
            total(gram_error<L>(least, [&](int j, int k) { return own.tile[k][j]; }));
        residual = worse(relative(sqrt(error), norm), sqrt(worse(left, right) / least));
    }
    if (place.in_batch() && L::lane() == 0)
        record_residual(batch.outcomes, place.item(), residual);
}

} // namespace bsv

cudaError_t bsv_launch_svd_check(const bsv_svd_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const int m = batch->m, n = batch->n, least = m < n ? m : n;
    const bool by_columns = batch->column_major;
    const SvdMaps maps = {{m, n, by_columns}, {m, least, by_columns}, {least, n, by_columns}};
    return with_type(batch->type, [&](auto zero) {
        return with_row_layout<decltype(zero)>(m + n - least, [&](auto layout) {
            using Where = SvdCheckPlace<decltype(layout)>;
            return launch(svd_check<decltype(layout)>, Where::blocks(batch->count), Where::threads,
                          stream, *batch, maps);
        });
    });
}
