// The second try of the method `fused` of eigh, for the positive definite items whose small
// eigenvalues the first may have lost. It has the algorithm of gpu_retry.cu, in double precision:
//
//     A = G Gᴴ by Cholesky with pivoting,    G Y = V S by one-sided Jacobi,    A = V S² Vᴴ.
//
// But a group of lanes serves an item, so that a warp solves several at once. It runs before the
// check, which judges its results like any others. It leaves every other item to the retry.
#include "cuda/device/retry.cuh"
#include "linalg/gpu/phase.cuh"
#include "linalg/gpu/tile_jacobi.cuh"
#include "ops/eigh/kernels.h"

namespace bsv {

template <class L>
struct GradedStorage {
    typename L::Tile tile; // G and then V, with a column in each row
    double roots[L::size]; // S, in no order
};

// One item of the type T. L is a layout in double precision. The whole warp must call the
// functions.
template <class T, class L>
struct GradedItem {
    using W = Wide<T>;
    using Real = RealOf<T>;
    const bsv_eigh_batch &batch;
    GradedStorage<L> &own;
    int64_t item;
    int n;
    Stored<const T> stored;
    double scale = 1; // takes the largest entry near 1

    BSV_INLINE GradedItem(const bsv_eigh_batch &batch, GradedStorage<L> &own, int64_t item)
        : batch(batch), own(own), item(item), n(batch.a.n),
          stored(item_of<const T>(batch.a.data, item, n, n, batch.a.column_major)) {}

    BSV_INLINE W a(int i, int j) const {
        return convert<W>(hermitian_entry(stored, batch.a.uplo, i, j)) * scale;
    }

    // Sets `scale`, and returns whether the item is clearly Hermitian and within range. The largest
    // entry of a positive definite matrix is on its diagonal.
    BSV_INLINE bool screen() {
        double largest = 0;
        int is_unclear = 0;
        for (int i = L::lane(); i < n; i += L::lanes) {
            largest = max(largest, double(real(stored(i, i))));
#pragma unroll 4
            for (int j = 0; batch.a.uplo == BSV_UPLO_BOTH && j <= i; j++)
                is_unclear |= !are_clearly_mirrored(stored, i, j, batch.a.tolerance_exponent);
        }
        largest = group_reduce<L::lanes>(largest, Max());
        scale = unit_scale(largest);
        return !group_reduce<L::lanes>(is_unclear, Max()) && largest > BSV_LEAST_GRADED_ENTRY;
    }

    // Writes G to the tile, with its rows in the order of A's. Returns false if A is not positive
    // definite.
    BSV_INLINE bool factor() const {
        double rest[L::rows]; // what is left of each diagonal entry, or NaN after its row's step
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            const int i = L::row(r);
            rest[r] = i < n ? real(stored(i, i)) * scale : NAN;
            for (int k = n; k < L::size; k++)
                own.tile[k][i] = make<W>(0);
        }
        bool is_definite = true;
#pragma unroll 1
        for (int k = 0; k < n && __any_sync(ALL_LANES, is_definite); k++) {
            double pivot = 0;
            int p = n - 1;
#pragma unroll
            for (int r = 0; r < L::rows; r++)
                pivot = max(pivot, rest[r]);
            pivot = group_reduce<L::lanes>(pivot, Max());
#pragma unroll
            for (int r = 0; r < L::rows; r++)
                p = rest[r] == pivot ? min(p, L::row(r)) : p;
            p = group_reduce<L::lanes>(p, Min());
            is_definite &= pivot >= BSV_LEAST_GRADED_SIZE;
            const double normalizer = inverse_sqrt(pivot);
#pragma unroll
            for (int r = 0; r < L::rows; r++) {
                const int i = L::row(r);
                W entry = a(min(i, n - 1), p);
                for (int j = 0; j < k; j++)
                    entry = mul_add(-own.tile[j][i], conj(own.tile[j][p]), entry);
                entry = i == p || isnan(rest[r]) ? make<W>(i == p ? pivot : 0) : entry;
                own.tile[k][i] = entry * normalizer;
                rest[r] = i == p ? NAN : rest[r] - abs2(entry * normalizer);
            }
            group_sync<L::lanes>();
        }
        return is_definite;
    }

    // Stores pair k, if it is in the subset. One lane calls it.
    BSV_INLINE void store_pair(int k) const {
        int rank = 0;
        for (int j = 0; j < n; j++)
            rank += j < k ? own.roots[j] <= own.roots[k] : own.roots[j] < own.roots[k];
        const double value = abs2(own.roots[k]) / scale;
        const int column = rank - batch.first;
        if (column < 0 || column >= batch.k)
            return;
        static_cast<Real *>(batch.values)[item * batch.k + column] = Real(value);
        if (!batch.vectors)
            return;
        const Stored<T> vectors = item_of<T>(batch.vectors, item, n, batch.k, batch.a.column_major);
        const Phase<W> phase = find_wide_phase<Real>(batch.phase, n, own.tile[k]);
        for (int i = 0; i < n; i++)
            vectors(i, column) = convert<T>(phase.turned(i, own.tile[k][i]));
    }

    // A group that is not `active` writes no results.
    BSV_INLINE void solve(bool active) {
        active &= screen();
        active &= factor();
        if (!__any_sync(ALL_LANES, active))
            return;
        active &= cycle_until_orthogonal<L>(own.tile, nullptr, n, active);
        const double largest = abs2(normalize<L>(own.tile, n, own.roots)) / scale;
        active &= bool(isfinite(Real(largest)));
        for (int k = L::lane(); active && k < n; k += L::lanes)
            store_pair(k);
        if (active && L::lane() == 0)
            batch.outcomes.status[item] = BSV_OK;
    }
};

// A thread block is one warp.
template <class T, class L>
__global__ void __launch_bounds__(WARP) solve_graded(const __grid_constant__ bsv_eigh_batch batch) {
    __shared__ Padded<L, GradedStorage<L>> shared[L::items_per_warp];
    const Share share(batch.outcomes.status, batch.a.count);
    const int group = int(threadIdx.x) / L::lanes;
    if (!__any_sync(ALL_LANES, int(share.survey() & Share::FOR_RETRY)))
        return;
    for (int64_t first = 0; first < share.length; first += WARP)
        for (unsigned found = share.find_retries(first); found;) {
            int place = __ffs(int(found)) - 1; // a spare group repeats the first item
            bool has_item = false;
            for (int taker = 0; taker < L::items_per_warp && found; taker++, found &= found - 1)
                if (taker == group) {
                    place = __ffs(int(found)) - 1;
                    has_item = true;
                }
            __syncwarp();
            GradedItem<T, L>(batch, shared[group].storage, share.item(first + place))
                .solve(has_item);
        }
}

} // namespace bsv

cudaError_t bsv_launch_graded_eigh(const bsv_eigh_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    constexpr int64_t MOST_BLOCKS = 4096; // enough to fill any GPU
    return with_type(batch->a.type, [&](auto zero) {
        using T = decltype(zero);
        return with_jacobi_layout<Wide<T>>(batch->a.n, [&](auto layout) {
            using L = decltype(layout);
            const int64_t warps = (batch->a.count + L::items_per_warp - 1) / L::items_per_warp;
            return launch(solve_graded<T, L>, std::min(warps, MOST_BLOCKS), WARP, stream, *batch);
        });
    });
}
