// The products of packed matrices that the checks of our own methods need.
#include "cuda/device/source.cuh"
#include "cuda/device/warp_product.cuh"

namespace bsv {

__host__ __device__ inline int inner_length(const bsv_stored &left) {
    return left.form == BSV_FORM_ADJOINT ? left.matrices.rows : left.matrices.columns;
}

// A thread block serves one item, and a thread one entry at a time.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    multiply_entries(bsv_stored left, bsv_stored right, bsv_matrices products) {
    const Source<T> a(left, blockIdx.x), b(right, blockIdx.x);
    const Stored<T> product = matrix_of<T>(products, blockIdx.x);
    const int inner = inner_length(left);
    for_each_entry(products.rows, products.columns, [&](int i, int j) {
        T sum = make<T>(0);
#pragma unroll 8
        for (int k = 0; k < inner; k++)
            sum = mul_add(a(i, k), b(k, j), sum);
        product(i, j) = sum;
    });
}

constexpr int PRODUCT_WARPS = 4;

// A warp serves one tile. As l·conj(r) is the conjugate of conj(l)·r, only the left factor is ever
// conjugated.
template <class T>
__global__ void __launch_bounds__(PRODUCT_WARPS *WARP, 3)
    multiply_tiles(bsv_stored left, bsv_stored right, bsv_matrices products, int down, int tiles) {
    using Tile = ProductTile<T>;
    const int64_t index = int64_t(blockIdx.x) * PRODUCT_WARPS + threadIdx.x / WARP;
    const int64_t item = index / tiles;
    if (item >= products.count)
        return;
    const int own = int(index - item * tiles), rows = products.rows, columns = products.columns;
    const bool left_adjoint = left.form == BSV_FORM_ADJOINT,
               right_adjoint = right.form == BSV_FORM_ADJOINT;
    const auto a = matrix_of<const T>(left.matrices, item),
               b = matrix_of<const T>(right.matrices, item);
    Tile tile = {own % down * Tile::ROWS, own / down * Tile::COLUMNS};
    tile.multiply(left_adjoint ? columns_of(a, rows) : rows_of(a, rows),
                  left_adjoint != right_adjoint,
                  right_adjoint ? rows_of(b, columns) : columns_of(b, columns), inner_length(left));
    const Stored<T> product = matrix_of<T>(products, item);
    tile.visit([&](int i, int j, const typename Tile::Entry &sum) {
        using Real = RealOf<T>;
        if (i < rows && j < columns)
            product(i, j) = make<T>(Real(real(sum)), Real(right_adjoint ? -imag(sum) : imag(sum)));
    });
}

template <class T>
cudaError_t launch_product(const bsv_stored &left, const bsv_stored &right,
                           const bsv_matrices &products, cudaStream_t stream) {
    using Tile = ProductTile<T>;
    constexpr int FEW_COLUMNS = 4;
    if (products.columns <= FEW_COLUMNS ||
        std::max({products.rows, products.columns, inner_length(left)}) <= BSV_FUSED_MAX_SIZE) {
        const int threads =
            std::max(threads_for(products), threads_for_lines(products.rows / LINE_LANES));
        return launch(multiply_entries<T>, products.count, threads, stream, left, right, products);
    }
    const int down = (products.rows - 1) / Tile::ROWS + 1;
    const int tiles = down * ((products.columns - 1) / Tile::COLUMNS + 1);
    return launch(multiply_tiles<T>, (products.count * tiles + PRODUCT_WARPS - 1) / PRODUCT_WARPS,
                  PRODUCT_WARPS * WARP, stream, left, right, products, down, tiles);
}

} // namespace bsv

cudaError_t bsv_launch_multiply(const bsv_stored *left, const bsv_stored *right,
                                const bsv_matrices *products, cudaStream_t stream) {
    return bsv::with_type(products->type, [&](auto zero) {
        return bsv::launch_product<decltype(zero)>(*left, *right, *products, stream);
    });
}
