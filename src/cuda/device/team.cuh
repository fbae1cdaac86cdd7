// A block serves several items of one pattern at once. Neighbouring threads are `lanes` different
// items doing the same thing, so their indices are one broadcast and their values one cache line.
// The threads of one item are its workers.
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

// One array serves every kind of reduction, so that more blocks fit a multiprocessor.
BSV_INLINE auto &partial_results() {
    __shared__ double partial[WARP][WARP];
    return partial;
}

struct Team {
    int lanes, worker, workers;
    int64_t index; // it has workspace even beyond the batch, so spare lanes need no branches
    int64_t count;

    BSV_INLINE Team(int lanes, int64_t count)
        : lanes(lanes), worker(int(threadIdx.x) / lanes), workers(int(blockDim.x) / lanes),
          index(int64_t(blockIdx.x) * lanes + threadIdx.x % lanes), count(count) {}

    BSV_INLINE bool in_batch() const { return index < count; }
    // Whose input to read: a spare lane repeats the last.
    BSV_INLINE int64_t source() const { return min(index, count - 1); }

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

    // Over an item's workers, in a fixed order. Also a barrier for the block.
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

    // Σ size(i) to nine digits, as a sum of whole numbers: the same bits with any number of
    // workers.
    template <class Size>
    BSV_INLINE double norm1(int length, Size size) const {
        double largest = 0, sum = 0;
        share(length, [&](int i) { largest = worse(largest, size(i)); });
        const double unit = 0x1p-30 * reduce(largest, Worst()), per_unit = unit > 0 ? 1 / unit : 0;
        share(length, [&](int i) { sum += rint(size(i) * per_unit); });
        return unit * reduce(sum, Sum());
    }

    // √Σ size(i)², without overflow or underflow.
    template <class Size>
    BSV_INLINE double norm2(int length, Size size) const {
        double largest = 0, sum = 0;
        share(length, [&](int i) { largest = worse(largest, size(i)); });
        largest = reduce(largest, Worst());
        share(length, [&](int i) { sum += abs2(relative(size(i), largest)); });
        return largest * sqrt(reduce(sum, Sum()));
    }
};

template <class... Parameters>
cudaError_t launch_teams(void (*kernel)(Parameters...), int lanes, int threads, int64_t count,
                         cudaStream_t stream, typename Identity<Parameters>::type... arguments) {
    return launch(kernel, (count + lanes - 1) / lanes, threads, stream, arguments...);
}

} // namespace bsv
