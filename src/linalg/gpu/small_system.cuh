// How the fused kernels of solve and inv read one item.
#pragma once

#include "cuda/device/stored.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "linalg/gpu/system_kernels.h"

namespace bsv {

BSV_INLINE bool is_hermitian(const bsv_solve_batch &batch) {
    return batch.assume == BSV_ASSUME_SPD || batch.a.uplo != BSV_UPLO_BOTH;
}

BSV_INLINE bool is_read(bsv_assumption assume, int i, int j) {
    return assume == BSV_ASSUME_LOWER ? i >= j : (assume != BSV_ASSUME_UPPER || i <= j);
}

// Writes this lane's rows of A to `a`, through the tile. Returns the outcome of screening a
// Hermitian matrix, and BSV_OK for any other. The whole warp must call it.
template <class L, class Storage>
BSV_INLINE bsv_status load_rows(const Place<L, Storage> &place, const TileMap &map,
                                const bsv_solve_batch &batch, typename L::Rows &a) {
    if (is_hermitian(batch))
        return load_hermitian<false>(place, map, batch.a, a).status;
    load_tiles(place, map, batch.a.data);
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size; j++)
            a[r][j] = is_read(batch.assume, L::row(r), j) ? place.storage().tile[L::row(r)][j]
                                                          : make<typename L::T>(0);
    return BSV_OK;
}

// One item's operands as they are stored.
template <class T>
struct System {
    const bsv_solve_batch &batch;
    Stored<const T> stored_a, stored_b;
    Stored<T> x;

    BSV_INLINE System(const bsv_solve_batch &batch, int64_t item)
        : batch(batch), stored_a(item_of<const T>(batch.a.data, item, batch.a.n, batch.a.n,
                                                  batch.a.column_major)),
          stored_b(static_cast<const T *>(batch.b) + item * batch.b_stride, batch.a.n,
                   batch.rhs_count, batch.a.column_major),
          x(item_of<T>(batch.x, item, batch.a.n, batch.rhs_count, batch.a.column_major)) {}

    BSV_INLINE T a(int i, int j) const {
        if (is_hermitian(batch))
            return hermitian_entry(stored_a, batch.a.uplo, i, j);
        return is_read(batch.assume, i, j) ? stored_a(i, j) : make<T>(0);
    }
    BSV_INLINE T b(int i, int rhs) const {
        return batch.b ? stored_b(i, rhs) : make<T>(i == rhs ? 1 : 0);
    }
};

} // namespace bsv
