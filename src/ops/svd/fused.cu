// The method `fused` of svd, for m, n ≤ 32, by one-sided Jacobi. From W = A and V = I, pairs of
// columns of both are rotated until the columns of W are orthogonal. Then
//
//     W = A V = U S,   where S holds the norms of W's columns.
//
// Source: Hestenes, "Inversion of matrices by biorthogonalization and related results", J. SIAM 6,
// 1958.
//
// A wide item is decomposed as Aᵀ. A row of a tile holds one column of W or V, and a lane of the
// warp serves one pair of columns at a time.
#include "cuda/device/grading.cuh"
#include "cuda/device/layouts.cuh"
#include "cuda/device/stored.cuh"
#include "linalg/gpu/jacobi.cuh"
#include "linalg/gpu/phase.cuh"
#include "ops/svd/kernels.h"

namespace bsv {

template <class L>
struct SvdStorage {
    typename L::Tile tile, v;        // W and V
    typename L::Real norms[L::size]; // of W's columns: the scaled singular values, unsorted
};
template <class L>
using SvdPlace = Place<L, SvdStorage<L>>;

template <class L>
BSV_INLINE typename L::Real length2(const typename L::T *column) {
    typename L::Real sum = 0;
#pragma unroll
    for (int i = 0; i < L::size; i++)
        sum = dot_add(column[i], column[i], sum);
    return sum;
}

template <class L>
BSV_INLINE void rotate(const Rotation<typename L::T> &rotation, typename L::Tile &tile, int p,
                       int q) {
#pragma unroll
    for (int i = 0; i < L::size; i++)
        rotation.apply(tile[p][i], tile[q][i]);
}

// Rotates columns p and q of W so that they are orthogonal, and with `vectors` rotates those of V
// alike. Returns whether the pair needed a rotation.
template <class L>
BSV_INLINE bool orthogonalize(SvdStorage<L> &svd, int p, int q, bool vectors) {
    using T = typename L::T;
    using Real = typename L::Real;
    const Real alpha = length2<L>(svd.tile[p]), beta = length2<L>(svd.tile[q]);
    T gamma = make<T>(0);
#pragma unroll
    for (int i = 0; i < L::size; i++)
        gamma = mul_add(conj(svd.tile[p][i]), svd.tile[q][i], gamma);
    const Rotation<T> rotation(L::size, alpha, beta, gamma);
    if (!rotation.is_needed)
        return false;
    rotate<L>(rotation, svd.tile, p, q);
    if (vectors)
        rotate<L>(rotation, svd.v, p, q);
    return true;
}

// Runs Jacobi cycles, each over all pairs of columns, until one needs no rotation. Returns whether
// that happened within MAX_JACOBI_CYCLES. The whole warp must call it.
template <class L>
BSV_INLINE bool cycle_until_orthogonal(SvdStorage<L> &svd, int columns, bool vectors) {
    const Tournament tournament(columns);
    bool active = true;
    for (int cycle = 0; cycle < MAX_JACOBI_CYCLES && __any_sync(ALL_LANES, active); cycle++) {
        bool rotated = false;
        for (int round = 0; round < tournament.rounds; round++) {
#pragma unroll 1
            for (int pair = L::lane(); active && pair < tournament.pairs(); pair += L::lanes)
                rotated |= orthogonalize(svd, tournament.first(round, pair),
                                         tournament.second(round, pair), vectors);
            group_sync<L::lanes>();
        }
        active = group_reduce<L::lanes>(int(rotated), Max());
    }
    return !active;
}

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

// Scales W, or clears it if it is not finite, and sets V = I. Returns the scale.
template <class L>
BSV_INLINE Scale<typename L::Real> start(SvdStorage<L> &svd) {
    using T = typename L::T;
    int bits = 0;
    for (int j = L::lane(); j < L::size; j += L::lanes)
        for (int i = 0; i < L::size; i++)
            bits = max(bits, magnitude_bits(svd.tile[j][i]));
    const Scale<typename L::Real> scale(group_reduce<L::lanes>(bits, Max()));
    for (int j = L::lane(); j < L::size; j += L::lanes)
        for (int i = 0; i < L::size; i++) {
            svd.tile[j][i] = scale.finite ? svd.tile[j][i] * scale.factor : make<T>(0);
            svd.v[j][i] = make<T>(i == j ? 1 : 0);
        }
    group_sync<L::lanes>();
    return scale;
}

// Divides each column of W by its norm, which it keeps in svd.norms. Returns the largest norm.
template <class L>
BSV_INLINE typename L::Real normalize(SvdStorage<L> &svd, int columns) {
    using Real = typename L::Real;
    Real largest = 0;
    for (int j = L::lane(); j < columns; j += L::lanes) {
        const Real norm2 = length2<L>(svd.tile[j]);
        const Real normalizer = column_normalizer(norm2);
        largest = max(largest, svd.norms[j] = norm2 * normalizer);
        for (int i = 0; i < L::size; i++)
            svd.tile[j][i] = svd.tile[j][i] * normalizer;
    }
    group_sync<L::lanes>();
    return group_reduce<L::lanes>(largest, Max());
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
    const Scale<Real> scale = start(svd);
    const bool converged = cycle_until_orthogonal(svd, columns, batch.u != nullptr);
    const Real largest = normalize(svd, columns);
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

// Returns ‖XᴴX − I‖ / √count for `count` vectors, where vector(p, i) is entry i of vector p.
template <class T, class Entry>
BSV_INLINE double skew_of(int length, int count, Entry vector) {
    return frobenius_norm(count, count,
                          [&](int p, int q) {
                              T sum = make<T>(p == q ? -1 : 0);
                              for (int i = 0; i < length; i++)
                                  sum = mul_add(conj(vector(p, i)), vector(q, i), sum);
                              return sum;
                          }) /
           sqrt(double(count));
}

// A warp computes the residual of one item, from its results as they are stored. docs/operations.md
// gives the formulas.
template <class T>
__global__ void svd_check(bsv_svd_batch batch) {
    using Real = RealOf<T>;
    const int64_t item = checked_item();
    if (item >= batch.count)
        return;
    const int m = batch.m, n = batch.n, least = min(m, n);
    const auto a = item_of<const T>(batch.a, item, m, n, batch.column_major);
    const Real *values = static_cast<const Real *>(batch.values) + item * least;
    const Real scale = scale_of<T>(m, n, a).factor;
    const double norm = frobenius_norm(m, n, [&](int i, int j) { return a(i, j) * scale; });
    double residual = relative(
        fabs(frobenius_norm(1, least, [&](int, int k) { return values[k] * scale; }) - norm), norm);
    if (batch.u) {
        const auto u = item_of<const T>(batch.u, item, m, least, batch.column_major);
        const auto vh = item_of<const T>(batch.vh, item, least, n, batch.column_major);
        const double error = frobenius_norm(m, n, [&](int i, int j) {
            T sum = a(i, j) * -scale;
            for (int k = 0; k < least; k++)
                sum = mul_add(u(i, k) * (values[k] * scale), vh(k, j), sum);
            return sum;
        });
        residual = worse(relative(error, norm),
                         worse(skew_of<T>(m, least, [&](int k, int i) { return u(i, k); }),
                               skew_of<T>(n, least, vh)));
    }
    if (threadIdx.x % WARP == 0)
        record_residual(batch.outcomes, item, residual);
}

} // namespace bsv

cudaError_t bsv_launch_svd(const bsv_svd_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const bool wide = batch->m < batch->n;
    const int rows = wide ? batch->n : batch->m, columns = wide ? batch->m : batch->n;
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        // An item gets a lane for each pair of columns, or a whole warp where the tiles of two
        // items would not fit in a thread block's shared memory.
        const cudaError_t status =
            with_layout<T, Tier<4, 2, 2, 2, 2>, Tier<8, 4, 4, 4, 4>, Tier<16, 8, 8, 8, 8>,
                        Tier<32, 16, 16, 16, 32>>(rows, [&](auto layout) {
                using L = decltype(layout);
                return launch(svd_jacobi<L>, SvdPlace<L>::blocks(batch->count),
                              SvdPlace<L>::threads, stream, *batch,
                              TileMap(columns, rows, batch->column_major == wide));
            });
        return status != cudaSuccess ? status
                                     : launch_check(svd_check<T>, *batch, batch->count, stream);
    });
}
