// The method `fused` of svd, for m, n ≤ 32, by one-sided Jacobi. From W = A and V = I, pairs of
// columns of both are rotated until the columns of W are orthogonal. Then
//
//     W = A V = U S,   where S holds the norms of W's columns.
//
// Source: Hestenes, "Inversion of matrices by biorthogonalization and related results", J. SIAM 6,
// 1958.
//
// A wide item is decomposed as Aᵀ. linalg/gpu/tile_jacobi.cuh has the iteration.
#include "cuda/device/grading.cuh"
#include "cuda/device/stored.cuh"
#include "linalg/gpu/phase.cuh"
#include "linalg/gpu/tile_jacobi.cuh"
#include "ops/svd/kernels.h"

namespace bsv {

// A zero singular value leaves a zero column in U. This replaces each such column by the coordinate
// vector that the other columns cover least, made orthogonal to them and normalized. One lane calls
// it.
template <class L>
BSV_INLINE void complete_basis(SvdStorage<L> &svd, int rows, int columns) {
    using T = typename L::T;
    using Real = typename L::Real;
    for (int j = 0; j < columns; j++) {
        if (svd.norms[j] != 0)
            continue;
        int freest = 0;
        Real least = 2;
        for (int i = 0; i < rows; i++) {
            Real covered = 0;
            for (int k = 0; k < columns; k++)
                covered += abs2(svd.tile[k][i]);
            freest = covered < least ? i : freest;
            least = min(least, covered);
        }
        T *column = svd.tile[j];
        column[freest] = make<T>(1);
        for (int pass = 0; pass < 2 * columns; pass++) { // Gram–Schmidt; twice is enough
            const T *other = svd.tile[pass % columns];
            T overlap = make<T>(0);
            for (int i = 0; other != column && i < rows; i++)
                overlap = mul_add(conj(other[i]), column[i], overlap);
            for (int i = 0; i < rows; i++)
                column[i] = mul_add(-overlap, other[i], column[i]);
        }
        const Real normalizer = inverse_sqrt(length2<L>(column));
        for (int i = 0; i < rows; i++)
            column[i] = column[i] * normalizer;
    }
}

// Stores the singular vectors with index j as column `rank` of U and row `rank` of Vh, or NaN if
// the item is not `solved`. With W normalized, a tall A is W S Vᴴ. For a wide one Aᵀ = W S Vᴴ, and
// so A = conj(V) S Wᵀ.
template <class L>
BSV_INLINE void store_pair(const bsv_svd_batch &batch, int64_t item, const SvdStorage<L> &svd,
                           int j, int rank, bool solved) {
    using T = typename L::T;
    const bool wide = batch.m < batch.n;
    const int least = min(batch.m, batch.n);
    const auto u = item_of<T>(batch.u, item, batch.m, least, batch.column_major);
    const auto vh = item_of<T>(batch.vh, item, least, batch.n, batch.column_major);
    T left[L::size];
#pragma unroll
    for (int i = 0; i < L::size; i++)
        left[i] = wide ? conj(svd.v[j][i]) : svd.tile[j][i];
    const Phase<T> phase = find_phase(batch.phase, left);
    const T turn = solved ? phase.turn : not_a_number<T>();
#pragma unroll
    for (int i = 0; i < L::size; i++) {
        if (i < batch.m)
            u(i, rank) = solved && i == phase.pivot ? make<T>(phase.magnitude) : left[i] * turn;
        if (i < batch.n)
            vh(rank, i) = (wide ? svd.tile[j][i] : conj(svd.v[j][i])) * conj(turn);
    }
}

// Whether the item is graded and has a small singular value, so that it needs the retry: see
// core/retry_limits.h. The whole warp must call it.
template <class L>
BSV_INLINE bool may_have_lost_a_value(const SvdPlace<L> &place, const bsv_svd_batch &batch,
                                      Scale<typename L::Real> scale, typename L::Real largest) {
    using T = typename L::T;
    constexpr bool is_double = IS_DOUBLE<typename L::Real>;
    int has_small = 0, is_graded = 0;
    for (int j = L::lane(); place.in_batch() && j < min(batch.m, batch.n); j += L::lanes)
        has_small |=
            place.storage().norms[j] < typename L::Real(bsv_small_value(is_double)) * largest;
    if (!__any_sync(ALL_LANES, has_small))
        return false;
    has_small = group_reduce<L::lanes>(has_small, Max());
    const auto a = item_of<const T>(batch.a, place.item(), batch.m, batch.n, batch.column_major);
    const int least = top_exponent(scale.factor) - bsv_graded_bits(is_double);
    for (int line = L::lane(); has_small && line < batch.m + batch.n; line += L::lanes)
        is_graded |= is_light_line(a, batch.m, batch.n, line, least);
    return group_reduce<L::lanes>(is_graded, Max());
}

template <class L>
__global__ void __launch_bounds__(SvdPlace<L>::threads)
    svd_jacobi(bsv_svd_batch batch, TileMap input) {
    using Real = typename L::Real;
    const SvdPlace<L> place(batch.count);
    if (place.warp_items == 0)
        return;
    SvdStorage<L> &svd = place.storage();
    const int rows = max(batch.m, batch.n), columns = min(batch.m, batch.n);
    load_tiles(place, input, batch.a);
    const Scale<Real> scale = start_svd(svd);
    const bool converged = cycle_until_orthogonal<L>(svd.tile, batch.u ? &svd.v : nullptr, columns);
    const Real largest = normalize<L>(svd.tile, columns, svd.norms);
    bsv_status status = converged ? BSV_OK : BSV_NO_CONVERGENCE;
    if (may_have_lost_a_value(place, batch, scale, largest))
        status = BSV_INACCURATE;
    if (!isfinite(largest * scale.inverse) || !scale.finite)
        status = BSV_NONFINITE;
    if (batch.u && place.in_batch() && status == BSV_OK && L::lane() == 0)
        complete_basis(svd, rows, columns);
    group_sync<L::lanes>();
    if (!place.in_batch())
        return;
    for (int j = L::lane(); j < columns; j += L::lanes) {
        int rank = 0;
        for (int k = 0; k < columns; k++)
            rank += k < j ? svd.norms[k] >= svd.norms[j] : svd.norms[k] > svd.norms[j];
        static_cast<Real *>(batch.values)[place.item() * columns + rank] =
            status == BSV_OK ? svd.norms[j] * scale.inverse : not_a_number<Real>();
        if (batch.u)
            store_pair(batch, place.item(), svd, j, rank, status == BSV_OK);
    }
    if (L::lane() == 0)
        batch.outcomes.status[place.item()] = status;
}

} // namespace bsv

cudaError_t bsv_launch_svd(const bsv_svd_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const bool wide = batch->m < batch->n;
    const int rows = wide ? batch->n : batch->m, columns = wide ? batch->m : batch->n;
    return with_type(batch->type, [&](auto zero) {
        return with_jacobi_layout<decltype(zero)>(rows, [&](auto layout) {
            using L = decltype(layout);
            return launch(svd_jacobi<L>, SvdPlace<L>::blocks(batch->count), SvdPlace<L>::threads,
                          stream, *batch, TileMap(columns, rows, batch->column_major == wide));
        });
    });
}
