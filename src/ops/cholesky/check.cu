// The check of the method `fused` of cholesky, from A and L as they are stored. With D the diagonal
// scale that takes A's diagonal near 1, and F = D L, it computes
//
//     residual = ‖L Lᴴ − A‖ / ‖A‖,   rcond = 1 / (‖D A D‖₁ ‖(F Fᴴ)⁻¹‖₁).
//
// Both are computed from D A D and F, whose entries are at most a few times 1. In the code, the
// template parameter L is the layout of cuda/device/tile.cuh.
#include "cuda/device/layouts.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "ops/cholesky/kernels.h"

namespace bsv {

template <class L>
struct CholeskyCheckStorage {
    typename L::Tile tile;                                      // A, and then F
    typename L::Real balance[L::size], inverse_pivots[L::size]; // D, and 1 / fᵢᵢ
};
template <class L>
using CholeskyCheckPlace = Place<L, CholeskyCheckStorage<L>>;

// Returns the 1-norm of a column of (F Fᴴ)⁻¹, which it finds by forward and back substitution. A
// column of the padding gives 0. The whole warp must call it.
template <class L>
BSV_INLINE typename L::Real inverse_column_norm(const CholeskyCheckStorage<L> &f, int column) {
    using T = typename L::T;
    T x[L::size];
#pragma unroll
    for (int i = 0; i < L::size; i++) {
        x[i] = make<T>(i == column ? 1 : 0);
#pragma unroll
        for (int k = 0; k < i; k++)
            x[i] = mul_add(x[k], -f.tile[i][k], x[i]);
        x[i] = x[i] * f.inverse_pivots[i];
    }
    __syncwarp(); // or the compiler would try to keep all of F in registers
    typename L::Real norm = 0;
#pragma unroll
    for (int i = L::size - 1; i >= 0; i--) {
#pragma unroll
        for (int k = L::size - 1; k > i; k--)
            x[i] = mul_add(x[k], -conj(f.tile[k][i]), x[i]);
        x[i] = x[i] * f.inverse_pivots[i];
        norm += modulus(x[i]);
    }
    return norm;
}

template <class Real>
struct CholeskySums {
    Real norm1 = 0;              // ‖D A D‖₁
    Real norm2 = 0, misfit2 = 0; // ‖A‖² and ‖L Lᴴ − A‖², scaled alike
};

// Adds row i of A, given in `a`, to the sums. `root` is the least entry of D. The weights undo D,
// so that the residual is that of A times root².
template <class L>
BSV_INLINE void add_row(const CholeskyCheckStorage<L> &f, const typename L::T (&a)[L::size], int i,
                        typename L::Real root, CholeskySums<typename L::Real> &sums) {
    using Real = typename L::Real;
    const auto weight = [&](int k) {
        return root * Scale<Real>(magnitude_bits(f.balance[k])).factor;
    };
    Real sum = 0;
#pragma unroll
    for (int j = 0; j < L::size; j++) {
        const typename L::T entry = scaled_by(a[j], f.balance[i], f.balance[j]);
        typename L::T misfit = -entry;
#pragma unroll 4
        for (int k = 0; k <= j; k++)
            misfit = mul_add(f.tile[i][k], conj(f.tile[j][k]), misfit);
        sum += modulus(entry);
        sums.norm2 += abs2(entry * (weight(i) * weight(j)));
        sums.misfit2 += abs2(misfit * (weight(i) * weight(j)));
    }
    sums.norm1 = max(sums.norm1, sum);
}

template <class L>
__global__ void __launch_bounds__(CholeskyCheckPlace<L>::threads)
    cholesky_check(bsv_cholesky_batch batch, TileMap input, TileMap output) {
    using Real = typename L::Real;
    const CholeskyCheckPlace<L> place(batch.a.count);
    if (place.warp_items == 0)
        return;
    CholeskyCheckStorage<L> &f = place.storage();
    const int n = batch.a.n;
    typename L::Rows a;
    const Real root = root_scale(load_hermitian<false>(place, input, batch.a, a).scale.inverse);
    for (int i = L::lane(); i < L::size; i += L::lanes)
        f.balance[i] = i < n ? root_scale(real(f.tile[i][i])) : root;
    __syncwarp();
    load_tiles(place, output, batch.factor);
    for (int i = L::lane(); i < L::size; i += L::lanes) {
        for (int j = 0; j <= i; j++)
            f.tile[i][j] = f.tile[i][j] * f.balance[i];
        f.inverse_pivots[i] = i < n ? inverse(real(f.tile[i][i])) : 0;
    }
    __syncwarp();

    CholeskySums<Real> sums;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
        add_row<L>(f, a[r], L::row(r), root, sums);
    Real inverse_norm = 0;
#pragma unroll 1
    for (int first = 0; first < n; first += L::lanes)
        inverse_norm = worse(inverse_norm, inverse_column_norm(f, first + L::lane()));
    const Real rcond = 1 / (group_reduce<L::lanes>(sums.norm1, Max()) *
                            group_reduce<L::lanes>(inverse_norm, Worst()));
    const Real residual = sqrt(group_reduce<L::lanes>(sums.misfit2, Sum()) /
                               group_reduce<L::lanes>(sums.norm2, Sum()));
    const bool fails = place.in_batch() && rcond < batch.outcomes.failing_rcond &&
                       batch.outcomes.status[place.item()] == BSV_OK;
    __syncwarp();
    for (int at = L::lane(); fails && at < n * n; at += L::lanes)
        static_cast<typename L::T *>(batch.factor)[place.item() * n * n + at] =
            not_a_number<typename L::T>();
    if (!place.in_batch() || L::lane() != 0)
        return;
    if (fails) {
        static_cast<Real *>(batch.logdet)[place.item()] = not_a_number<Real>();
        batch.outcomes.status[place.item()] = BSV_ILL_CONDITIONED;
    }
    record_condition(batch.outcomes, place.item(), rcond);
    record_residual(batch.outcomes, place.item(), residual);
}

} // namespace bsv

cudaError_t bsv_launch_cholesky_check(const bsv_cholesky_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const bsv_hermitian_batch &a = batch->a;
    return with_type(a.type, [&](auto zero) {
        return with_layout<decltype(zero), Tier<4, 1, 1, 2, 2>, Tier<8, 4, 4, 4, 8>,
                           Tier<BSV_CHOLESKY_CHECK_MAX_SIZE, 8, 8, 8, 16>>(a.n, [&](auto layout) {
            using Where = CholeskyCheckPlace<decltype(layout)>;
            return launch(cholesky_check<decltype(layout)>, Where::blocks(a.count), Where::threads,
                          stream, *batch, hermitian_map(a), TileMap(a.n, a.n, a.column_major));
        });
    });
}
