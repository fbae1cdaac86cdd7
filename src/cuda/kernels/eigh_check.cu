// The residual of eigh, from the input and the results as stored. docs/eigh.md gives the formulas.
#include "eigh.h"
#include "hermitian.cuh"
#include "layouts.cuh"

namespace bsv {

// Each thread adds its share. For vectors, `first` is ‖AV − VΛ‖² and `second` is ‖VᴴV − I‖²; for
// values only they are Σλ − tr A and Σλ².
struct Sums {
    double norm2 = 0, first = 0, second = 0;
};

template <class Real>
BSV_INLINE void add_invariants(const bsv_eigh_batch &batch, int64_t item, int j, Real scale,
                               Real diagonal, Sums &sums) {
    const int column = j - batch.first;
    const double value =
        column >= 0 && column < batch.k
            ? static_cast<const Real *>(batch.values)[item * batch.k + column] * scale
            : static_cast<const Real *>(batch.spectrum)[item * batch.a.n + j];
    sums.first += value - diagonal;
    sums.second += value * value;
}

BSV_INLINE void judge(const bsv_eigh_batch &batch, int64_t item, Sums total) {
    if (batch.status[item] != BSV_OK) {
        batch.residual[item] = NAN;
        return;
    }
    const double norm = sqrt(total.norm2);
    const double residual =
        batch.vectors ? worse(relative(sqrt(total.first), norm), sqrt(total.second / batch.k))
                      : relative(worse(fabs(total.first) / sqrt(double(batch.a.n)),
                                       fabs(sqrt(total.second) - norm)),
                                 norm);
    batch.residual[item] = float(residual);
    if (!(float(residual) <= batch.tolerance))
        batch.status[item] = BSV_INACCURATE;
}

// This lane's share of ‖M V − E‖², for its rows of M, V in the tile and E = expected(i, column).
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
    Real norm2 = 0;
#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        Real diagonal = 0;
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            norm2 = dot_add(rows[r][j], rows[r][j], norm2);
            diagonal = j == L::row(r) ? real(rows[r][j]) : diagonal;
        }
        if (!batch.vectors && L::row(r) < batch.a.n)
            add_invariants(batch, item, L::row(r), scale, diagonal, sums);
    }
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
    const Sums total = {group_reduce<L::lanes>(double(norm2), Sum()),
                        group_reduce<L::lanes>(sums.first, Sum()),
                        group_reduce<L::lanes>(sums.second, Sum())};
    if (place.in_batch() && L::lane() == 0)
        judge(batch, item, total);
}

// A block serves one item.
template <class T>
__global__ void __launch_bounds__(1024)
    eigh_check_large(bsv_eigh_batch batch, const T *scaled, const RealOf<T> *scales,
                     const T *product, const T *gram) {
    using Real = RealOf<T>;
    const int64_t n = batch.a.n, k = batch.k, item = blockIdx.x;
    scaled += item * n * n;
    Sums sums;
    for (int64_t i = threadIdx.x; i < n * n; i += blockDim.x)
        sums.norm2 += abs2(scaled[i]);
    if (batch.vectors) {
        const T *v = static_cast<const T *>(batch.vectors) + item * n * k;
        for (int64_t j = threadIdx.x / WARP; j < k; j += blockDim.x / WARP) {
            const Real value = static_cast<const Real *>(batch.values)[item * k + j] * scales[item];
            for (int64_t i = threadIdx.x % WARP; i < n; i += WARP)
                sums.first += abs2(mul_add(v[batch.a.column_major ? j * n + i : i * k + j], -value,
                                           product[(item * k + j) * n + i]));
            for (int64_t i = threadIdx.x % WARP; i < k; i += WARP)
                sums.second += abs2(gram[(item * k + j) * k + i] - make<T>(i == j ? 1 : 0));
        }
    } else {
        for (int j = int(threadIdx.x); j < n; j += int(blockDim.x))
            add_invariants(batch, item, j, scales[item], real(scaled[j * n + j]), sums);
    }
    const Sums total = {block_reduce(sums.norm2, Sum()), block_reduce(sums.first, Sum()),
                        block_reduce(sums.second, Sum())};
    if (threadIdx.x == 0)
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

cudaError_t bsv_launch_eigh_check_large(const bsv_eigh_batch *batch, const void *scaled,
                                        const void *scales, const void *product, const void *gram,
                                        cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->a.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(eigh_check_large<T>, batch->a.count,
                      threads_for(int64_t(batch->a.n) * batch->a.n), stream, *batch,
                      static_cast<const T *>(scaled), static_cast<const RealOf<T> *>(scales),
                      static_cast<const T *>(product), static_cast<const T *>(gram));
    });
}
