// One front of one matrix, as a kernel sees it (see sparse/front_tree.h and frontal.h).
#pragma once

#include "cuda/device/launch.cuh"
#include "linalg/gpu/frontal.h"

namespace bsv {

// Returns the offset from which column j of a packed triangle is indexed by its rows. The size of
// the factors keeps the product below 2³².
BSV_INLINE unsigned packed_column(int size, int j) {
    return unsigned(j) * unsigned(2 * size - j - 1) / 2;
}

template <class T>
struct Front : bsv_front {
    const bsv_frontal_batch &batch;
    int halves;
    T *factors, *updates; // of the first half, as if each held the whole triangle

    BSV_INLINE Front(const bsv_frontal_batch &batch, int64_t matrix, int index)
        : bsv_front(batch.tree.fronts[index]), batch(batch), halves(batch.halves),
          factors(static_cast<T *>(batch.factors) + matrix * halves * batch.tree.half_slots + slot),
          updates(static_cast<T *>(batch.updates) + matrix * halves * batch.tree.half_updates +
                  update - packed_column(size, pivots) - pivots) {}

    // Returns column j of a half, whose entries from j on exist.
    BSV_INLINE T *column(int half, int j) const {
        return (j < pivots ? factors + half * batch.tree.half_slots
                           : updates + half * batch.tree.half_updates) +
               packed_column(size, j);
    }

    // Takes an entry of the half `halves` − 1 − h as one of the half that is not h.
    BSV_INLINE T as_other(T entry) const { return halves == 1 ? conj(entry) : entry; }
};

} // namespace bsv
