// The method `fused` of eigh, for small n. Householder reflectors reduce A to a real tridiagonal
// matrix T, and QR iterations make T diagonal:
//
//     T = Qᴴ A Q,   T = Z Λ Zᵀ,   V = Q Z.
//
// Source: Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 8.3.
//
// One kernel screens and scales A, takes these steps, sorts the eigenpairs and applies the phase
// rule. A group of lanes of one warp serves an item, in the layout L of cuda/device/tile.cuh. With
// PENCIL, reduction.cuh first turns A v = λ B v into a standard problem.
#pragma once

#include "cuda/device/layouts.cuh"
#include "linalg/gpu/phase.cuh"
#include "linalg/gpu/tridiagonal_qr.cuh"
#include "ops/eigh/check.cuh"
#include "ops/eigh/reduction.cuh"

namespace bsv {

// An item's shared memory while it is being solved. `values` holds the unsorted eigenvalues. Once
// the iteration has ended, `z` takes its place, to transpose Z.
template <class L>
struct EighWork {
    Reflectors<L> reflectors;
    typename L::Real values[L::size];
    union {
        struct {
            Band<L> bands[2][L::size];
            typename L::T scratch[L::size];
        } iteration;
        typename L::Real z[L::size][L::stride];
    };
};

// An item's shared memory. The tile is in use while the item is loaded and stored, and `work` in
// between.
template <class L, bool PENCIL>
struct EighStorage {
    union {
        typename L::Tile tile;
        EighWork<L> work;
    };
};
// A generalized problem also keeps the factor of B.
template <class L>
struct EighStorage<L, true> : EighStorage<L, false> {
    Triangle<L> factor;
};

// A thread's place in the kernel: its item, and that item's shared memory.
template <class L, bool PENCIL>
using EighPlace = Place<L, EighStorage<L, PENCIL>>;

// Whether an item with a small eigenvalue is graded or has an ill-conditioned B, so that it needs
// the retry: see core/retry_limits.h. The whole warp must call it. Each lane passes whether one of
// its own eigenvalues is small, and gets the answer for its own rows.
template <class L, bool PENCIL>
BSV_INLINE bool may_have_lost_a_value(const EighPlace<L, PENCIL> &place,
                                      const bsv_eigh_batch &batch, Scale<typename L::Real> scale,
                                      bool has_small_value) {
    if (!__any_sync(ALL_LANES, has_small_value))
        return false;
    if (!group_reduce<L::lanes>(int(has_small_value), Max()) || !place.in_batch())
        return false;
    const typename L::Real *balance = nullptr;
    int top = top_exponent(scale.factor);
    bool is_so = false;
    if constexpr (PENCIL) {
        balance = place.storage().factor.balance;
        top = place.storage().factor.a_exponent;
        is_so = place.storage().factor.is_harmful;
    }
#pragma unroll 1
    for (int i = L::lane(); i < batch.a.n; i += L::lanes)
        is_so |= is_graded_row<typename L::T>(batch.a, place.item(), i, balance, top);
    return is_so;
}

// Stores the eigenvalues in ascending order, and stores and returns the item's status. `status` is
// the status so far, and `scale` is that of the matrix. Slot r of a lane stands for the eigenpair
// with the unsorted index L::row(r). The function sets columns[r] to the column of that eigenpair
// in the results, or to −1 if it is not stored.
template <class L, bool PENCIL>
BSV_INLINE bsv_status store_values(const EighPlace<L, PENCIL> &place, const bsv_eigh_batch &batch,
                                   Scale<typename L::Real> scale, bsv_status status,
                                   int (&columns)[L::rows]) {
    using Real = typename L::Real;
    const Real *values = place.storage().work.values;
    const int n = batch.a.n;
    Real own[L::rows];
    int ranks[L::rows] = {};
#pragma unroll
    for (int r = 0; r < L::rows; r++)
        own[r] = values[min(L::row(r), n - 1)];
    Real largest = 0;
    for (int j = 0; j < n; j++) {
        largest = max(largest, fabs(values[j]));
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            ranks[r] += j < L::row(r) ? values[j] <= own[r] : values[j] < own[r];
    }

    const auto column_of = [&](int r, int rank) {
        const int column = rank - batch.first;
        return L::row(r) < n && column >= 0 && column < batch.k ? column : -1;
    };
    int fault = BSV_OK;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
        if (!isfinite(own[r]))
            fault = BSV_NO_CONVERGENCE;
        else if (column_of(r, ranks[r]) >= 0 && !isfinite(own[r] * scale.inverse))
            fault = max(fault, int(BSV_NONFINITE));
    bool has_small_value = false;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
        has_small_value |= column_of(r, ranks[r]) >= 0 &&
                           fabs(own[r]) < Real(bsv_small_value(IS_DOUBLE<Real>)) * largest;
    if (may_have_lost_a_value<L, PENCIL>(place, batch, scale, has_small_value))
        fault = BSV_INACCURATE;
    fault = group_reduce<L::lanes>(fault, Max());
    status = status == BSV_OK ? bsv_status(fault) : status;

#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        const int rank = status == BSV_OK ? ranks[r] : L::row(r); // NaN has no order
        columns[r] = place.in_batch() ? column_of(r, rank) : -1;
        if (columns[r] >= 0)
            static_cast<Real *>(batch.values)[place.item() * batch.k + columns[r]] =
                status == BSV_OK ? own[r] * scale.inverse : not_a_number<Real>();
        if (batch.spectrum && place.in_batch() && L::row(r) < n)
            static_cast<Real *>(batch.spectrum)[place.item() * n + rank] = own[r];
    }
    if (place.in_batch() && L::lane() == 0)
        batch.outcomes.status[place.item()] = status;
    return status;
}

// Turns the lanes' rows of Z, in `z`, into its columns, in `v`, by way of `shared`.
template <class L>
BSV_INLINE void transpose(const RealRows<L> &z, typename L::Real (&shared)[L::size][L::stride],
                          typename L::Rows &v) {
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++)
            if (L::holds(r))
                shared[L::row(r)][j] = z[r][j];
    group_sync<L::lanes>();
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int i = 0; i < L::size; i++)
            v[r][i] = make<typename L::T>(L::holds(r) ? shared[i][L::row(r)] : 0);
}

// Applies the phase rule to `v`, and writes it, times `scale`, to a column of the tile. Writes NaN
// if the item is not `solved`.
template <class L>
BSV_INLINE void place_vector(const typename L::T (&v)[L::size], int column, bsv_phase rule,
                             bool solved, typename L::Real scale, typename L::Tile &tile) {
    using T = typename L::T;
    const Phase<T> phase = find_phase(rule, v);
    const T turn = solved ? phase.turn * scale : not_a_number<T>();
#pragma unroll
    for (int i = 0; i < L::size; i++)
        tile[i][column] = v[i] * turn;
    if (solved)
        tile[phase.pivot][column] = make<T>(phase.magnitude * scale);
}

// Turns the eigenvectors of the reduced matrix, in `reduced`, into those of the generalized
// problem, and leaves them in the tile. `columns` comes from store_values, and `scale` is the least
// entry of D. Returns whether all the item's vectors stayed in the range of the type.
template <class L, class Storage>
BSV_INLINE bool place_pencil_vectors(const typename L::Rows &reduced, const int (&columns)[L::rows],
                                     const bsv_eigh_batch &batch, bool solved,
                                     Scale<typename L::Real> scale, Storage &storage) {
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int i = 0; i < L::size; i++)
            if (columns[r] >= 0)
                storage.tile[i][columns[r]] = reduced[r][i];
    group_sync<L::lanes>();
    int in_range = 1;
    for_own_rows<L>([&](int column) {
        if (column >= batch.k)
            return;
        typename L::T v[L::size];
#pragma unroll
        for (int i = 0; i < L::size; i++)
            v[i] = storage.tile[i][column];
        in_range &= restore_vector(storage.factor, scale.inverse, v);
        place_vector<L>(v, column, batch.phase, solved, scale.factor, storage.tile);
    });
    return group_reduce<L::lanes>(in_range, Min());
}

// Records the residual of a generalized problem for values only. The check is part of this kernel
// because the reduced matrix is never stored. `sums` holds this lane's share of the trace and norm
// of that matrix.
template <class L, class Storage>
BSV_INLINE void check_pencil_values(const Place<L, Storage> &place, const bsv_eigh_batch &batch,
                                    Scale<typename L::Real> scale, const int (&columns)[L::rows],
                                    Sums sums) {
#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        if (L::row(r) >= batch.a.n)
            continue;
        const typename L::Real value = place.storage().work.values[L::row(r)];
        sums.add_value(columns[r] >= 0 ? value * scale.inverse * scale.factor : value);
    }
    const Sums total = sums.of_group<L::lanes>();
    if (place.in_batch() && L::lane() == 0)
        judge(batch, place.item(), total);
}

// The kernel. `input` maps A and B to tiles, and `output` maps tiles to the stored eigenvectors.
template <class L, bool PENCIL>
__global__ void __launch_bounds__(EighPlace<L, PENCIL>::threads, 1)
    eigh_fused(bsv_eigh_batch batch, TileMap input, TileMap output) {
    using Real = typename L::Real;
    const EighPlace<L, PENCIL> place(batch.a.count);
    if (place.is_idle(batch.gate))
        return;
    EighWork<L> &work = place.storage().work;
    const int n = batch.a.n;

    typename L::Rows a;
    const Reduced<Real> start = [&] {
        if constexpr (PENCIL) {
            return reduce_pencil(place, input, batch.a, batch.b, batch.outcomes.least_rcond, a);
        } else {
            const Screened<Real> screened = load_hermitian(place, input, batch.a, a);
            return Reduced<Real>{screened.status, screened.scale,
                                 Scale<Real>(magnitude_bits(Real(1)))};
        }
    }();
    Sums sums;
    if (PENCIL && !batch.vectors && batch.outcomes.residual)
        sums.add_rows<L>(a);
    tridiagonalize<L>(n, a, work.reflectors, work.iteration.scratch, work.iteration.bands[0]);

    RealRows<L> z;
    int columns[L::rows];
    const auto conclude = [&](bool converged) {
        const bsv_status so_far =
            start.status == BSV_OK && !converged ? BSV_NO_CONVERGENCE : start.status;
        return store_values<L, PENCIL>(place, batch, start.scale, so_far, columns) == BSV_OK;
    };
    if (!batch.vectors) {
        conclude(diagonalize<L, false>(n, work.iteration.bands, work.values, z));
        if (PENCIL && batch.outcomes.residual)
            check_pencil_values(place, batch, start.scale, columns, sums);
        return;
    }
    const bool solved = conclude(diagonalize<L, true>(n, work.iteration.bands, work.values, z));

    typename L::Rows v;
    transpose<L>(z, work.z, v);
    back_transform<L>(n, work.reflectors, v);
    group_sync<L::lanes>();
    if constexpr (PENCIL) {
        if (!place_pencil_vectors<L>(v, columns, batch, solved, start.vector_scale,
                                     place.storage()) &&
            solved && place.in_batch() && L::lane() == 0)
            batch.outcomes.status[place.item()] = BSV_INACCURATE;
    } else {
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            if (columns[r] >= 0)
                place_vector<L>(v[r], columns[r], batch.phase, solved, 1, place.storage().tile);
    }
    store_tiles(place, output, batch.vectors);
}

template <int SIZE, int LANES>
using Float32Tier = Tier<SIZE, LANES, 0, 0, 0>;

// Launches the kernel for the type T, in the layout of the first of the `Tiers` that is large
// enough. Returns the error of the launch.
template <class T, bool PENCIL, class... Tiers>
cudaError_t launch_eigh_fused(const bsv_eigh_batch &batch, cudaStream_t stream) {
    const auto launcher = [&](auto layout) {
        using L = decltype(layout);
        using Where = EighPlace<L, PENCIL>;
        return launch(eigh_fused<L, PENCIL>, Where::blocks(batch.a.count), Where::threads, stream,
                      batch, hermitian_map(batch.a),
                      TileMap(batch.a.n, batch.k, batch.a.column_major));
    };
    return with_layout<T, Tiers...>(batch.a.n, launcher);
}

} // namespace bsv
