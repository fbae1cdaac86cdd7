// Helpers for kernels in which a thread block serves several items of one sparse pattern at once.
// Each run of `lanes` neighbouring threads does the same step for `lanes` different items. The
// items' arrays are interleaved, so those threads read an index in one broadcast, and their values
// from one cache line.
//
// The threads that serve one item are its workers, and together they are its team. With `lanes` =
// 1, the team is the whole thread block.
#pragma once

#include <cstdint>

#include "cuda/device/launch.cuh"

namespace bsv {

// One item's elements of an interleaved array.
template <class T>
struct Strided {
    T *first;
    int stride;

    BSV_INLINE T &operator[](int i) const { return first[int64_t(i) * stride]; }
};

// Returns the shared memory of Team::reduce. One array serves every kind of reduction, so that more
// thread blocks fit on a multiprocessor.
BSV_INLINE auto &partial_results() {
    __shared__ double partial[WARP][WARP];
    return partial;
}

// A thread's place in its team.
struct Team {
    int lanes, worker, workers; // this thread is number `worker` of its item's `workers`
    // The team's item. An index beyond the batch has workspace too, so spare lanes need no
    // branches.
    int64_t index;
    int64_t count; // the items of the batch

    BSV_INLINE Team(int lanes, int64_t count) : Team(lanes, count, blockIdx.x) {}
    // For a kernel in which this thread block is number `block` of those that serve the items.
    BSV_INLINE Team(int lanes, int64_t count, int64_t block)
        : lanes(lanes), worker(int(threadIdx.x) / lanes), workers(int(blockDim.x) / lanes),
          index(block * lanes + threadIdx.x % lanes), count(count) {}

    // False for a spare lane, which must not write results.
    BSV_INLINE bool in_batch() const { return index < count; }

    // Returns the item whose input to read. A spare lane repeats the last item.
    BSV_INLINE int64_t source() const { return min(index, count - 1); }

    // Returns the elements of item `of` in an interleaved array that has `length` elements for each
    // item.
    template <class T>
    BSV_INLINE Strided<T> part(void *array, int64_t length, int64_t of) const {
        return {static_cast<T *>(array) + of / lanes * length * lanes + of % lanes, lanes};
    }

    // Calls visit(i) for this worker's share of [0, length).
    template <class Visit>
    BSV_INLINE void share(int length, Visit visit) const {
        for (int i = worker; i < length; i += workers)
            visit(i);
    }

    // Combines `value` over an item's workers, in a fixed order. It is also a barrier for the
    // thread block.
    template <class Combine>
    BSV_INLINE double reduce(double value, Combine combine) const {
        auto &partial = partial_results();
        for (int distance = WARP / 2; distance >= lanes; distance /= 2)
            value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
        __syncthreads();
        if (int(threadIdx.x % WARP) < lanes)
            partial[threadIdx.x / WARP][threadIdx.x % WARP] = value;
        __syncthreads();
        value = partial[0][threadIdx.x % lanes];
        for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
            value = combine(value, partial[warp][threadIdx.x % lanes]);
        return value;
    }

    // Returns Σ size(i) over [0, length), with each term rounded to about nine digits of the
    // largest. The terms are summed as whole numbers, so the result is exactly the same with any
    // number of workers.
    template <class Size>
    BSV_INLINE double norm1(int length, Size size) const {
        double largest = 0, sum = 0;
        share(length, [&](int i) { largest = worse(largest, size(i)); });
        const double unit = 0x1p-30 * reduce(largest, Worst()), per_unit = unit > 0 ? 1 / unit : 0;
        share(length, [&](int i) { sum += rint(size(i) * per_unit); });
        return unit * reduce(sum, Sum());
    }

    // Returns √Σ size(i)² over [0, length), with no overflow or underflow on the way.
    template <class Size>
    BSV_INLINE double norm2(int length, Size size) const {
        double largest = 0, sum = 0;
        share(length, [&](int i) { largest = worse(largest, size(i)); });
        largest = reduce(largest, Worst());
        share(length, [&](int i) { sum += abs2(relative(size(i), largest)); });
        return largest * sqrt(reduce(sum, Sum()));
    }
};

// Launches `kernel` for `count` items, with `lanes` items and `threads` threads in each thread
// block.
template <class... Parameters>
cudaError_t launch_teams(void (*kernel)(Parameters...), int lanes, int threads, int64_t count,
                         cudaStream_t stream, typename Identity<Parameters>::type... arguments) {
    return launch(kernel, (count + lanes - 1) / lanes, threads, stream, arguments...);
}

} // namespace bsv
