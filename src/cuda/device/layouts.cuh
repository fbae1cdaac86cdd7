// Chooses the Layout (see tile.cuh) with which a fused kernel serves items of size n.
#pragma once

#include "cuda/device/tile.cuh"

namespace bsv {

// The layouts for items of up to SIZE rows. S, D, C and Z are the numbers of lanes that serve one
// item in float32, float64, complex64 and complex128.
template <int SIZE, int S, int D, int C, int Z>
struct Tier {
    static constexpr int lanes[2][2] = {{S, D}, {C, Z}};
    template <class T>
    using For = Layout<T, SIZE, lanes[Scalar<T>::is_complex][sizeof(RealOf<T>) == sizeof(double)]>;
};

// Calls `launcher` with a value of the Layout of the first listed Tier that is large enough for n.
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

// Calls `launcher` with a Layout in which each lane holds few rows, which suits kernels with little
// scalar work. The number of lanes always divides the size.
template <class T, class Launcher>
cudaError_t with_row_layout(int n, Launcher launcher) {
    return with_layout<T, Tier<4, 1, 1, 2, 2>, Tier<8, 4, 4, 4, 8>, Tier<16, 8, 8, 8, 16>,
                       Tier<32, 16, 32, 32, 32>>(n, launcher);
}

} // namespace bsv
