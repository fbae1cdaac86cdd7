// eigh for n ≤ 32 in one kernel: screen, scale, tridiagonalize, iterate, transform back, sort,
// turn.
#pragma once

#include "eigh.h"
#include "hermitian.cuh"
#include "phase.cuh"
#include "tridiagonal_qr.cuh"

namespace bsv {

// The tile is in use at the start and the end, the rest in between.
template <class L>
union EighStorage {
    typename L::Tile tile;
    struct {
        Reflectors<L> reflectors;
        typename L::Real values[L::size];
        union {
            struct {
                Band<L> bands[2][L::size];
                typename L::T scratch[L::size];
            } iteration;
            typename L::Real z[L::size][L::stride];
        };
    } work;
};

template <class L>
using EighPlace = Place<L, EighStorage<L>>;

// Slot r of a lane stands for the eigenpair with the unsorted index L::row(r). Finds its place in
// ascending order, stores the values, and returns the item's status.
template <class L>
BSV_INLINE bsv_status store_values(const EighPlace<L> &place, const bsv_eigh_batch &batch,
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
    for (int j = 0; j < n; j++)
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            ranks[r] += j < L::row(r) ? values[j] <= own[r] : values[j] < own[r];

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
        batch.status[place.item()] = status;
    return status;
}

// From rows of Z to columns, through shared memory.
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

// Puts each vector, turned by the phase rule, in its column of the tile.
template <class L>
BSV_INLINE void place_vectors(const typename L::Rows &v, const int (&columns)[L::rows],
                              bsv_phase rule, bool solved, typename L::Tile &tile) {
    using T = typename L::T;
#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        if (columns[r] < 0)
            continue;
        const Phase<T> phase = find_phase(rule, v[r]);
        const T turn = solved ? phase.turn : not_a_number<T>();
#pragma unroll
        for (int i = 0; i < L::size; i++)
            tile[i][columns[r]] = v[r][i] * turn;
        if (solved)
            tile[phase.pivot][columns[r]] = make<T>(phase.magnitude);
    }
}

template <class L>
__global__ void __launch_bounds__(EighPlace<L>::threads, 1)
    eigh_fused(bsv_eigh_batch batch, TileMap input, TileMap output) {
    const EighPlace<L> place(batch.a.count);
    if (place.warp_items == 0)
        return;
    auto &work = place.storage().work;
    const int n = batch.a.n;

    typename L::Rows a;
    auto [scale, status] = load_hermitian(place, input, batch.a, a);
    tridiagonalize<L>(n, a, work.reflectors, work.iteration.scratch, work.iteration.bands[0]);

    RealRows<L> z;
    int columns[L::rows];
    const auto conclude = [&, scale = scale, status = status](bool converged) {
        const bsv_status so_far = status == BSV_OK && !converged ? BSV_NO_CONVERGENCE : status;
        return store_values(place, batch, scale, so_far, columns) == BSV_OK;
    };
    if (!batch.vectors) {
        conclude(diagonalize<L, false>(n, work.iteration.bands, work.values, z));
        return;
    }
    const bool solved = conclude(diagonalize<L, true>(n, work.iteration.bands, work.values, z));

    typename L::Rows v;
    transpose<L>(z, work.z, v);
    back_transform<L>(n, work.reflectors, v);
    group_sync<L::lanes>();
    place_vectors<L>(v, columns, batch.phase, solved, place.storage().tile);
    store_tiles(place, output, batch.vectors);
}

template <class L>
cudaError_t launch_eigh_fused(const bsv_eigh_batch &batch, cudaStream_t stream) {
    return launch(eigh_fused<L>, EighPlace<L>::blocks(batch.a.count), EighPlace<L>::threads, stream,
                  batch, hermitian_map(batch.a), TileMap(batch.a.n, batch.k, batch.a.column_major));
}

} // namespace bsv
