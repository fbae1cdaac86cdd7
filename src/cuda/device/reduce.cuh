// Reductions over a group of neighbouring lanes, or over a block. Every thread of the warp or block
// takes part, and all members get the same bits.
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFFU;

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

template <int LANES, class V, class Combine>
BSV_INLINE V group_reduce(V value, Combine combine) {
    if constexpr (Scalar<V>::is_complex) {
        return {group_reduce<LANES>(value.re, combine), group_reduce<LANES>(value.im, combine)};
    } else {
#pragma unroll
        for (int distance = LANES / 2; distance > 0; distance /= 2)
            value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
        return value;
    }
}

BSV_INLINE int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    return group_reduce<WARP>(value, Max());
#endif
}

template <int LANES, class T>
BSV_INLINE T group_broadcast(T value, int lane) {
    if constexpr (LANES == 1)
        return value;
    else if constexpr (Scalar<T>::is_complex)
        return {group_broadcast<LANES>(value.re, lane), group_broadcast<LANES>(value.im, lane)};
    else
        return __shfl_sync(ALL_LANES, value, lane, LANES);
}

// Orders shared memory among the lanes of a group.
template <int LANES>
BSV_INLINE void group_sync() {
    if constexpr (LANES > 1)
        __syncwarp();
}

// Also a barrier for the block, whose size must be a multiple of the warp's.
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
