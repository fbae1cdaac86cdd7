// Reductions over a thread block, or over a group, which is LANES neighbouring lanes of a warp.
// Every thread of the thread block or of the warp must take part, and all members of a reduction
// get exactly the same result.
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFFU;

// Sum, Max, Worst and Min are the ways to combine two values.
struct Sum {
    template <class V>
    BSV_INLINE V operator()(V a, V b) const {
        return a + b;
    }
};
struct Max {
    template <class V>
    BSV_INLINE V operator()(V a, V b) const {
        return max(a, b);
    }
};

// A maximum that keeps NaN.
struct Worst {
    template <class V>
    BSV_INLINE V operator()(V a, V b) const {
        return worse(a, b);
    }
};
struct Min {
    template <class V>
    BSV_INLINE V operator()(V a, V b) const {
        return min(a, b);
    }
};

// Returns the `value` of the lane whose number differs from this one's in the bits `distance`.
template <class T>
BSV_INLINE T exchange(T value, int distance) {
    if constexpr (Scalar<T>::is_complex)
        return {exchange(value.re, distance), exchange(value.im, distance)};
    else
        return __shfl_xor_sync(ALL_LANES, value, distance);
}

// Combines `value` over this lane's group. LANES must be a power of two.
template <int LANES, class V, class Combine>
BSV_INLINE V group_reduce(V value, Combine combine) {
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value = combine(value, exchange(value, distance));
    return value;
}

// Returns the largest `value` in the warp.
BSV_INLINE int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    return group_reduce<WARP>(value, Max());
#endif
}

// Returns the `value` of the lane that has the position `lane` in this group.
template <int LANES, class T>
BSV_INLINE T group_broadcast(T value, int lane) {
    if constexpr (LANES == 1)
        return value;
    else if constexpr (Scalar<T>::is_complex)
        return {group_broadcast<LANES>(value.re, lane), group_broadcast<LANES>(value.im, lane)};
    else
        return __shfl_sync(ALL_LANES, value, lane, LANES);
}

// Makes the writes of a group's lanes to shared memory visible to each other.
template <int LANES>
BSV_INLINE void group_sync() {
    if constexpr (LANES > 1)
        __syncwarp();
}

// Combines `value` over the thread block, whose size must be a multiple of the warp's. It is also a
// barrier.
template <class V, class Combine>
BSV_INLINE V block_reduce(V value, Combine combine) {
    __shared__ V partial[WARP];
    value = group_reduce<WARP>(value, combine);
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        partial[threadIdx.x / WARP] = value;
    __syncthreads();
    value = partial[0];
    for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
        value = combine(value, partial[warp]);
    return value;
}

} // namespace bsv
