// One item of kernels_for_modes.h, as a thread block sees it. W is double or Complex<double>.
#pragma once

#include "cuda/device/block.cuh"
#include "ops/eigh/kernels_for_modes.h"

namespace bsv {

constexpr int BLOCK = BSV_MODE_BLOCK;

template <class W>
struct ModeItem {
    const bsv_mode_batch &batch;
    int64_t item;
    int n, wanted;
    // This thread's copy. All threads change theirs in the same way, and `save` stores one.
    bsv_mode_search search;

    BSV_INLINE ModeItem(const bsv_mode_batch &batch, int64_t item)
        : batch(batch), item(item), n(batch.n), wanted(int(batch.options.subset.stop)),
          search(batch.searches[item]) {}

    // Returns this item's part of an array that has `length` elements for each item.
    template <class V = W>
    BSV_INLINE V *part(void *array, int64_t length) const {
        return static_cast<V *>(array) + item * length;
    }
    BSV_INLINE W *a() const { return part(batch.a, batch.entry_pitch); }
    BSV_INLINE W *b() const { return part(batch.b, batch.entry_pitch); }
    BSV_INLINE double *mass() const { return part<double>(batch.mass, n); }
    BSV_INLINE double *stiffness() const { return part<double>(batch.stiffness, n); }
    BSV_INLINE double *scale() const { return part<double>(batch.scale, n); }
    BSV_INLINE W *vector_in(void *array, int k) const {
        return part(array, (batch.most_size + BLOCK) * batch.pitch) + k * batch.pitch;
    }
    BSV_INLINE W *vector(int k) const { return vector_in(batch.basis, k); }
    BSV_INLINE W *weighted(int k) const { return vector_in(batch.weighted, k); }
    BSV_INLINE W *work(int k) const {
        return part(batch.work, BLOCK * batch.work_pitch) + k * batch.work_pitch;
    }
    BSV_INLINE W *parts(int k) const {
        return part(batch.parts, BLOCK * batch.most_size) + k * batch.most_size;
    }
    BSV_INLINE W *h(int j) const {
        return part(batch.h, int64_t(batch.most_size) * batch.most_size) +
               int64_t(j) * batch.most_size;
    }
    BSV_INLINE W *e(int j) const { return part(batch.e, BLOCK * BLOCK) + j * BLOCK; }
    BSV_INLINE double *thetas() const { return part<double>(batch.thetas, batch.most_size); }
    BSV_INLINE int place(int i) const { return batch.frontal.tree.row_place[i]; }

    // Calls visit(j, index of the entry) for each entry of row i.
    template <class Visit>
    BSV_INLINE void along_row(int i, Visit visit) const {
        for (int at = batch.row_start[i], end = batch.row_start[i + 1]; at < end; at++)
            visit(batch.column[at], at);
    }
    BSV_INLINE W b_entry(int i, int j, int at) const {
        return batch.b ? b()[at] : make<W>(i == j ? 1 : 0);
    }

    // Asks for the factors of the shift that `base` and `offset` give.
    BSV_INLINE void take_shift() {
        search.shift = search.base - search.offset * max(fabs(search.base), 1.0);
        search.purpose = BSV_TO_ITERATE;
        save(BSV_FACTOR_MATRIX);
    }

    // Asks for the next count in the gap.
    BSV_INLINE void count_in_gap() {
        search.shift = search.gap_start + bsv_share_of_gap(search.count_tries++) * search.gap;
        search.purpose = BSV_TO_COUNT;
        save(BSV_FACTOR_MATRIX);
    }

    // Ends a kernel's work on the item. It is a barrier. An item is left to the retry unless its
    // search ends by `succeed`.
    BSV_INLINE void save(bsv_mode_task next) {
        search.task = next;
        __syncthreads();
        if (threadIdx.x == 0)
            batch.searches[item] = search;
    }
    BSV_INLINE void give_up() { save(BSV_SEARCH_ENDED); }
    BSV_INLINE void succeed() {
        if (threadIdx.x == 0)
            batch.outcomes.status[item] = BSV_OK;
        save(BSV_SEARCH_ENDED);
    }
};

// Returns xᴴ y to each lane of a warp.
template <class W>
BSV_INLINE W warp_dot(int n, const W *x, const W *y) {
    W sum = make<W>(0);
#pragma unroll 4
    for (int i = int(threadIdx.x % WARP); i < n; i += WARP)
        sum = mul_add(conj(x[i]), y[i], sum);
    return group_reduce<WARP>(sum, Sum());
}

// Calls visit(k) for this warp's share of [0, count).
template <class Visit>
BSV_INLINE void for_each_in_warps(int count, Visit visit) {
    for (int k = int(threadIdx.x / WARP); k < count; k += int(blockDim.x / WARP))
        visit(k);
}

template <class W>
BSV_INLINE W times_power_of_two(W x, int power) {
    return make<W>(ldexp(real(x), power), ldexp(imag(x), power));
}

// The type that has the parts of W in single precision.
template <class W>
using Narrow = std::conditional_t<Scalar<W>::is_complex, Complex<float>, float>;

BSV_INLINE bool is_single(const bsv_matrices &matrices) {
    return matrices.type == BSV_FLOAT32 || matrices.type == BSV_COMPLEX64;
}

// Launches kernel(W{}) with `per_item` thread blocks for each item. Unless `threads` is given, they
// depend on n alone, and so then do the sums of a thread block.
template <class Pick, class... Arguments>
cudaError_t launch_modes(const bsv_mode_batch &batch, Pick kernel, int per_item, int threads,
                         cudaStream_t stream, Arguments... arguments) {
    const bsv_type type = batch.stored_a.type;
    const auto queue = [&](auto zero) {
        return launch(kernel(zero), batch.count * per_item,
                      threads > 0 ? threads : threads_for_vector(batch.n), stream, batch,
                      arguments...);
    };
    return type == BSV_FLOAT32 || type == BSV_FLOAT64 ? queue(double{}) : queue(Complex<double>{});
}

} // namespace bsv
