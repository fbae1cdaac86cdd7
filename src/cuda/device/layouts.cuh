// Which layout serves an item of size n.
#pragma once

#include "cuda/device/tile.cuh"

namespace bsv {

// A size, and the lanes that serve it in float32, float64, complex64 and complex128.
template <int SIZE, int S, int D, int C, int Z>
struct Tier {
    static constexpr int lanes[2][2] = {{S, D}, {C, Z}};
    template <class T>
    using For = Layout<T, SIZE, lanes[Scalar<T>::is_complex][sizeof(RealOf<T>) == sizeof(double)]>;
};

// Calls `launcher` with a value of the first layout that is large enough.
template <class T, class First, class... Rest, class Launcher>
cudaError_t with_layout(int n, Launcher launcher) {
    using L = typename First::template For<T>;
    if (n <= L::size)
        return launcher(L{});
    if constexpr (sizeof...(Rest) > 0)
        return with_layout<T, Rest...>(n, launcher);
    else
        return cudaErrorInvalidValue;
}

// For kernels with little scalar work, whose lanes hold few rows. The lanes divide the size.
template <class T, class Launcher>
cudaError_t with_row_layout(int n, Launcher launcher) {
    return with_layout<T, Tier<4, 1, 1, 2, 2>, Tier<8, 4, 4, 4, 8>, Tier<16, 8, 8, 8, 16>,
                       Tier<32, 16, 32, 32, 32>>(n, launcher);
}

} // namespace bsv
