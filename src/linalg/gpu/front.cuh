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
    int halves;
    T *factors, *updates;             // of the first half, as if each held the whole triangle
    int64_t factor_step, update_step; // from one half to the next

    BSV_INLINE Front(const bsv_frontal_batch &batch, int64_t matrix, int index)
        : bsv_front(batch.tree.fronts[index]), halves(batch.halves),
          factors(static_cast<T *>(batch.factors) + matrix * halves * batch.tree.half_factors +
                  offset),
          updates(static_cast<T *>(batch.updates) + matrix * halves * batch.tree.half_updates +
                  update - start_of(pivots)),
          factor_step(batch.tree.half_factors), update_step(batch.tree.half_updates) {}

    // Makes this the front whose whole halves follow each other in `memory`.
    BSV_INLINE void move_to(T *memory) {
        factors = updates = memory;
        factor_step = update_step = start_of(size);
    }

    // Returns the offset of column j's first entry in the triangle.
    BSV_INLINE unsigned start_of(int j) const { return packed_column(size, j) + j; }

    // Returns the packed triangle of a half, as far as it lies together with column j.
    BSV_INLINE T *triangle(int half, int j) const {
        return j < pivots ? factors + half * factor_step : updates + half * update_step;
    }

    // Returns column j of a half, whose entries from j on exist.
    BSV_INLINE T *column(int half, int j) const {
        return triangle(half, j) + packed_column(size, j);
    }

    // Takes an entry of the half `halves` − 1 − h as one of the half that is not h.
    BSV_INLINE T as_other(T entry) const { return halves == 1 ? conj(entry) : entry; }
};

} // namespace bsv
