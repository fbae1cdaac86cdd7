// The errors A V − V Λ and VᴴV − I of a standard problem, from the results as they are stored. A
// warp computes a tile of one of the products, and keeps only the sum of its squared errors.
#include "cuda/device/warp_product.cuh"
#include "ops/eigh/kernels.h"

namespace bsv {

constexpr int TILE_WARPS = 4;

// The tiles of A V come first, and then those of VᴴV. Both go by columns of tiles.
struct ErrorTiles {
    int down, gram_down, across;

    __host__ __device__ int of_product() const { return down * across; }
    __host__ __device__ int count() const { return (down + gram_down) * across; }
};

template <class T>
ErrorTiles error_tiles(int n, int k) {
    using Tile = ProductTile<T>;
    return {(n + Tile::ROWS - 1) / Tile::ROWS, (k + Tile::ROWS - 1) / Tile::ROWS,
            (k + Tile::COLUMNS - 1) / Tile::COLUMNS};
}

template <class T>
__global__ void __launch_bounds__(TILE_WARPS *WARP, 3)
    measure_tiles(const __grid_constant__ bsv_staged_eigh staged, ErrorTiles tiles) {
    using Tile = ProductTile<T>;
    using Entry = typename Tile::Entry;
    const bsv_eigh_batch &batch = staged.items;
    const int64_t index = int64_t(blockIdx.x) * TILE_WARPS + threadIdx.x / WARP;
    const int64_t item = index / tiles.count();
    if (item >= batch.a.count || is_skipped(batch.gate, item))
        return;
    const int n = batch.a.n, k = batch.k, of_item = int(index - item * tiles.count());
    const bool is_gram = of_item >= tiles.of_product();
    const int own = is_gram ? of_item - tiles.of_product() : of_item,
              down = is_gram ? tiles.gram_down : tiles.down;
    Tile tile = {own % down * Tile::ROWS, own / down * Tile::COLUMNS};
    const auto a = item_of<const T>(staged.standard.copy, item, n, n, true);
    const auto v = item_of<const T>(batch.vectors, item, n, k, batch.a.column_major);
    const auto *values = static_cast<const RealOf<T> *>(batch.spectrum) + item * n + batch.first;
    double squares = 0;
    if (!is_gram || tile.first_row < tile.first_column + Tile::COLUMNS) {
        if (is_gram)
            tile.visit([&](int i, int j, Entry &entry) { entry = make<Entry>(i == j ? -1 : 0); });
        else
            tile.visit([&](int i, int j, Entry &entry) {
                entry = Tile::widen(v(min(i, n - 1), min(j, k - 1))) *
                        RealOf<Entry>(-values[min(j, k - 1)]);
            });
        tile.multiply(is_gram ? columns_of(v, k) : rows_of(a, n), is_gram, columns_of(v, k), n);
        // An entry of VᴴV above the diagonal also stands for its mirror image.
        RealOf<Entry> once = 0, twice = 0;
        tile.visit([&](int i, int j, const Entry &entry) {
            if (j < k && (is_gram ? i == j : i < n))
                once = dot_add(entry, entry, once);
            if (j < k && is_gram && i < j)
                twice = dot_add(entry, entry, twice);
        });
        squares = once + 2 * twice;
    }
    squares = group_reduce<WARP>(squares, Sum());
    if (threadIdx.x % WARP == 0)
        staged.tile_errors.squares[index] = squares;
}

} // namespace bsv

bsv_tile_errors bsv_count_error_tiles(bsv_type type, int n, int k) {
    const bool is_complex = type == BSV_COMPLEX64 || type == BSV_COMPLEX128;
    const bsv::ErrorTiles tiles =
        is_complex ? bsv::error_tiles<bsv::Complex<double>>(n, k) : bsv::error_tiles<double>(n, k);
    return {nullptr, tiles.of_product(), tiles.count()};
}

cudaError_t bsv_launch_measure_tiles(const bsv_staged_eigh *batch, cudaStream_t stream) {
    using namespace bsv;
    const bsv_hermitian_batch &a = batch->items.a;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        const ErrorTiles tiles = error_tiles<T>(a.n, batch->items.k);
        return launch(measure_tiles<T>, (a.count * tiles.count() + TILE_WARPS - 1) / TILE_WARPS,
                      TILE_WARPS * WARP, stream, *batch, tiles);
    });
}
